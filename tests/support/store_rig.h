/* store_rig.h: a store with one table of numbered rows, and a second table beside it. */
#pragma once
#include "storage/compaction/control.h"
#include "storage/integrity/integrity.h"
#include "support/files_fixture.h"

#define ALL_PARTITIONS UINT32_MAX

/** Make it with rig_init(), change the options or the config, then open it. */
struct store_rig {
	struct arena arena;
	struct table *table;
	struct table *other;
	struct store_config config;
	struct store *store;
};

/** @options are as in "class=Leveled fanout_size=2". No grace, no compression, an empty disk. */
void rig_init(struct store_rig *rig, const char *options);
void rig_set_compression(struct store_rig *rig, const char *options);
/** As on a node without peers, anything may be purged. */
void rig_open(struct store_rig *rig);
/** What is not flushed is replayed from the log. */
void rig_restart(struct store_rig *rig);
void rig_free(struct store_rig *rig);

/** Rows @first to @first + @count of one partition. */
struct rig_rows {
	uint32_t partition;
	uint32_t first;
	uint32_t count;
};

#define ROWS(...) ((struct rig_rows){__VA_ARGS__})

/* A timestamp of 0 stands for the present. */
void rig_put(struct store_rig *rig, struct rig_rows rows, int64_t timestamp, uint32_t ttl,
	     size_t value_bytes);
void rig_delete_each(struct store_rig *rig, struct rig_rows rows, int64_t timestamp);
void rig_delete_range(struct store_rig *rig, struct rig_rows rows, int64_t timestamp);
void rig_delete_partition(struct store_rig *rig, uint32_t partition, int64_t timestamp);

enum {
	RIG_SPREAD_PARTITIONS = 40
};

/** Put row 0 in every @step-th of those partitions, within @keys. Five such rows fill a block. */
MUST_USE struct error *rig_spread(struct store_rig *rig, struct key_range keys, uint32_t step,
				  int64_t timestamp);

/** The live rows of a partition or of ALL_PARTITIONS. It lasts as long as @arena. */
struct read_result rig_read(struct store_rig *rig, struct arena *arena, uint32_t partition,
			    bool reversed);
uint32_t rig_count(struct store_rig *rig, uint32_t partition);
void rig_flush(struct store_rig *rig);
struct table_shape rig_shape(struct store_rig *rig);
struct table_statistics rig_statistics(struct store_rig *rig);
struct inspection rig_verify(struct store_rig *rig);
/** Those in @directory, which may be missing, whose names have this part. */
disk_listing rig_paths(struct store_rig *rig, const char *directory, const char *part_of_name);

static inline uint64_t
rig_counter(const char *name)
{
	return counters_get(core_counters(), name);
}
