/* shape.h: how a table's files are arranged, and the compactions under way. */
#pragma once
#include "base/uuid.h"
#include "base/vec.h"

enum {
	COMPACTION_LEVELS = 9
};

struct table_shape {
	uint64_t runs;
	uint64_t pending_compactions; /* Due but not begun; an estimate. */
	/* Unless the table is leveled, all are in level 0. */
	uint64_t level_files[COMPACTION_LEVELS];
	uint64_t level_bytes[COMPACTION_LEVELS];
	uint64_t windows;	      /* Under TimeWindow. Not a sum, but the most on any shard. */
	uint64_t fragments;	      /* Rows, bounds and partition tombstones. */
	uint64_t droppable_fragments; /* Of those, about how many are dead and past their grace. */
	uint64_t data_bytes;	      /* Uncompressed. */
};

struct compaction_report {
	struct uuid table;
	uint64_t id;	  /* Unique on its shard until a restart. */
	const char *kind; /* A literal. */
	uint64_t done_bytes;
	uint64_t total_bytes;
};

typedef VEC(struct compaction_report) compaction_reports;
