/* meter.h: what a transfer shows on standard error. */
#pragma once
#include "base/slice.h"
#include "runtime/sync.h"

/** A progress bar, if there is a terminal. Only core 0 touches it. */
struct meter {
	const char *label;
	uint64_t rows;
	double fraction; /* Negative if the end is not known. */

	uint64_t first_rows;
	double first_fraction;
	uint64_t started_ns;
	struct event stopped;
	struct wait_group drawing;
};

/** Set the first three beforehand, and keep them up to date. */
void meter_start(struct meter *meter);
/** Returns the seconds since the start. Yields. */
double meter_stop(struct meter *meter);

/** Print a line above the bar, without its control characters. From any thread. */
PRINTF(1, 2) void say(const char *format, ...);
/** "s" unless @count is 1. */
const char *plural(uint64_t count);
