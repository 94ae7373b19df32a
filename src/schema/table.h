/* table.h: one version of a table's definition. Immutable once built. */
#pragma once
#include "base/arena.h"
#include "base/uuid.h"

struct type;

enum column_kind {
	COLUMN_PARTITION_KEY,
	COLUMN_CLUSTERING,
	COLUMN_STATIC,
	COLUMN_REGULAR,
};

struct column {
	const char *name;
	const struct type *type;
	enum column_kind kind;
	uint32_t id;	   /* What cells carry. Never reused within a table. */
	uint32_t index;	   /* In table->columns. */
	uint32_t position; /* Within the partition key or the clustering columns. */
	bool descending;
};

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_LZ4,
	COMPRESSION_ZSTD,
	COMPRESSION_SNAPPY,
	COMPRESSION_DEFLATE,
};

/** The options that layers below query/ act on, parsed. */
struct storage_options {
	int32_t gc_grace_seconds;
	int32_t default_time_to_live;
	double bloom_filter_fp_chance;
	enum compression compression;
	bool compaction_enabled;
	uint32_t min_threshold;
	uint32_t max_threshold;
	double bucket_low;
	double bucket_high;
	uint64_t min_sstable_size;
};

/** Belongs to one shard. Hold a reference across a yield. */
struct table {
	size_t references;
	struct arena arena; /* Holds all that is pointed to. */

	struct uuid id;
	/* The metadata log position of its CREATE or last TRUNCATE. Older data is void. */
	uint64_t generation;
	const char *keyspace;
	const char *name;

	/* In the order of SELECT *: partition key, clustering, static, regular. */
	struct column *columns;
	uint32_t column_count;
	uint32_t partition_key_count;
	uint32_t clustering_count;
	uint32_t static_count;
	/* Indexed by id, below next_column_id. NULL for a dropped column. */
	const struct column **columns_by_id;
	uint32_t next_column_id;
	bool is_counter;

	struct storage_options storage;
};

static inline const struct table *
table_ref(const struct table *table)
{
	((struct table *)table)->references++;
	return table;
}

void table_unref(const struct table *table);

/** NULL if the column was dropped, or is newer than this version. */
static inline const struct column *
table_column_by_id(const struct table *table, uint32_t id)
{
	return id < table->next_column_id ? table->columns_by_id[id] : NULL;
}

/** Whether cells of column @id are void. A column newer than this version is not. */
static inline bool
table_column_is_dropped(const struct table *table, uint32_t id)
{
	return id < table->next_column_id && table->columns_by_id[id] == NULL;
}
