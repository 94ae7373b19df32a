/* time_read.h: dates, times and intervals. Private to value_read.c; @text is trimmed, not empty. */
#pragma once
#include "cli/transfer/text/value_read.h"

MUST_USE struct error *timestamp_read(struct reading *reading, struct slice text,
				      struct slice *value);
MUST_USE struct error *date_read(struct reading *reading, struct slice text, struct slice *value);
MUST_USE struct error *time_read(struct arena *arena, struct slice text, struct slice *value);
/** A duration of CQL or ISO 8601, or an interval of Postgres: 1 year 2 mons 04:05:06.5. */
MUST_USE struct error *interval_read(struct arena *arena, struct slice text, struct slice *value);
