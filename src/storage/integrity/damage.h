/* damage.h: a stretch of a file that is damaged. */
#pragma once
#include "row/partitioner.h"

struct damage {
	const char *part; /* "block", "index page", "root" ... or why the file cannot be read. */
	uint64_t offset;
	uint64_t bytes;
	bool loses_data;

	/* The rest is about that data. The range may hold intact partitions too. */
	struct key_range keys;
	bool is_counted;
	uint64_t partitions; /* In whole or in part. */
	uint64_t fragments;
	bool may_hold_deletions;

	/* An inspection adds these. */
	bool uncovers_older;   /* Other files may hold values that it overwrote... */
	bool uncovers_deleted; /* ... or rows that it deleted. */
};
