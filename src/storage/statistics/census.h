/* census.h: measuring each of a table's partitions, by reading memtables and files as one. */
#pragma once
#include "storage/store.h"

struct partition_measure {
	struct slice partition;
	uint64_t bytes; /* Uncompressed, with what is dead. */
	uint64_t rows;	/* Likewise. */
	/* Rows that are deleted or expired, deleted ranges, and the partition's own deletion. */
	uint64_t tombstones;
};

/** Set the first three, and zero the rest. */
struct census {
	struct store *store;
	struct uuid table;
	void (*visit)(struct census *census, const struct partition_measure *measure);

	bool is_finished;
	struct buffer partition; /* Where it goes on. */
	struct buffer position;	 /* Within that, unless it is empty. */
	struct partition_measure measure;
};

/** Go on for a megabyte or so, and hold nothing of the store afterwards. Yields. */
MUST_USE struct error *census_step(struct census *census, struct arena *arena);
void census_free(struct census *census);
