/* table.h: one version of a table's definition. Immutable once built. */
#pragma once
#include "base/arena.h"
#include "base/uuid.h"
#include "schema/index.h"
#include "schema/storage_options.h"
#include "schema/view.h"

struct type;

enum {
	/* Ids are never reused, so this bounds how often columns can be added to one table. */
	COLUMN_IDS_MAX = 1 << 20
};

enum column_kind {
	COLUMN_PARTITION_KEY,
	COLUMN_CLUSTERING,
	COLUMN_STATIC,
	COLUMN_REGULAR,
};

/** MASKED WITH: a native function, and its arguments after the column. */
struct column_mask {
	const char *function; /* NULL if the column has no mask. */
	size_t argument_count;
	const struct type *const *argument_types;
	const struct slice *arguments;
};

struct column {
	const char *name;
	const struct type *type;
	enum column_kind kind;
	uint32_t id;	   /* What cells carry. No other column of the table ever gets it. */
	uint32_t index;	   /* In table->columns. */
	uint32_t position; /* Within the partition key or the clustering columns. */
	bool descending;
	struct column_mask mask;
};

/** What is remembered of a column after DROP. */
struct dropped_column {
	const char *name;
	const struct type *type;
	enum column_kind kind;
	int64_t dropped_at; /* Microseconds. */
	/* After DROP ... USING TIMESTAMP, newer cells show again if the column is added back. */
	bool keeps_newer_cells;
	uint32_t id;
};

/** The flags of system_schema.tables. A table without COMPACT STORAGE is just compound. */
enum table_flag {
	TABLE_COMPOUND = 1 << 0,
	TABLE_DENSE = 1 << 1,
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
	/* Likewise: cells up to this timestamp are void. NULL if no column was ever dropped. */
	const int64_t *void_through;
	bool is_counter;
	uint32_t index_count;
	const struct table_index *indexes; /* By id. */
	uint32_t last_index_id;
	const struct view_definition *view; /* NULL unless it is a materialized view. */

	struct storage_options storage;
	struct coordination_options coordination;
	struct table_options options;
	const struct dropped_column *dropped_columns; /* By name. */
	uint32_t dropped_count;
	unsigned flags;
	bool is_compact;
	bool is_system;		/* Its rows are produced on demand, by query/system. */
	uint32_t keyspace_slot; /* See struct keyspace. */
};

static inline bool
column_is_key(const struct column *column)
{
	return column->kind == COLUMN_PARTITION_KEY || column->kind == COLUMN_CLUSTERING;
}

static inline const struct table *
table_ref(const struct table *table)
{
	((struct table *)table)->references++;
	return table;
}

/** The columns of the primary key, which come first. */
static inline uint32_t
table_key_count(const struct table *table)
{
	return table->partition_key_count + table->clustering_count;
}

static inline bool
table_is_view_of(const struct table *table, const struct table *base)
{
	return table->view != NULL && uuid_equal(table->view->base, base->id);
}

/** NULL is ignored. */
void table_unref(const struct table *table);
/** For SCOPED. */
void table_release(const struct table **table);

/** NULL if there is none. */
const struct column *table_column(const struct table *table, const char *name);
const struct dropped_column *table_dropped_column(const struct table *table, const char *name);

/** NULL if the column was dropped, or is newer than this version. */
static inline const struct column *
table_column_by_id(const struct table *table, uint32_t id)
{
	return id < table->next_column_id ? table->columns_by_id[id] : NULL;
}

/** Whether a DROP has voided such a cell for good. */
static inline bool
table_cell_is_void(const struct table *table, uint32_t id, int64_t timestamp)
{
	return table->void_through != NULL && id < table->next_column_id &&
	       timestamp <= table->void_through[id];
}

/** Whether column @id is gone. A column newer than this version is not. */
static inline bool
table_column_is_dropped(const struct table *table, uint32_t id)
{
	return id < table->next_column_id && table->columns_by_id[id] == NULL;
}
