/* activity.h: what a table's reads and writes cost on one shard, and which partitions they hit. */
#pragma once
#include "base/distribution.h"
#include "base/top_keys.h"
#include "storage/store.h"

/** Since the store was opened, or the table truncated. Reads are those of one partition. */
struct table_activity {
	uint64_t reads;
	uint64_t writes;
	/* From samples, each weighted by how many it stands for. */
	struct distribution read_nanoseconds;
	struct distribution write_nanoseconds;
	struct distribution files_per_read;
	/* These count everything. */
	struct distribution dead_rows_per_read;
	struct distribution partition_bytes; /* In each file that holds a part of it. */
	struct distribution partition_rows;
};

/** Add the table's figures to @sum. */
void store_add_activity(struct store *store, struct uuid table, struct table_activity *sum);

enum heat {
	HEAT_READS,
	HEAT_WRITES,
	HEAT_WRITE_BYTES,
	HEAT_COUNT,
};

/** Belongs to the store's core. Zero it, and set the capacities. */
struct partition_watch {
	struct top_keys top[HEAT_COUNT];
	struct list link;
};

/** Count the partition of every read and write in @watch, until it is ended. */
void store_watch_partitions(struct store *store, struct uuid table, struct partition_watch *watch);
/** Also frees the keys. */
void partition_watch_end(struct partition_watch *watch);
