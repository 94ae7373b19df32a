/* windows.h: where TimeWindow puts a row or a run. */
#pragma once
#include "storage/sstable/run.h"

struct placing {
	int64_t window; /* Counted from the epoch. That of the latest timestamp. */
	enum lane lane;
};

static inline int
placing_compare(struct placing a, struct placing b)
{
	return COMPARE(a.window, b.window) ?: COMPARE(a.lane, b.lane);
}

int64_t window_of_second(struct time_window_options options, int64_t second);
struct placing placing_of_tombstone(struct time_window_options options, struct tombstone tombstone);
struct placing placing_of_row(struct time_window_options options, struct slice body);
struct placing placing_of_run(struct time_window_options options, const struct run *run);
