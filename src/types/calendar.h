/* calendar.h: dates, times and timestamps, on the proleptic Gregorian calendar in UTC. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "types/duration.h"

#define SECONDS_PER_DAY INT64_C(86400)
#define MILLIS_PER_DAY INT64_C(86400000)
#define NANOS_PER_DAY (MILLIS_PER_DAY * 1000000)
/** A date value counts days, with 1970-01-01 at this number. */
#define DATE_EPOCH (INT64_C(1) << 31)

struct civil_date {
	int64_t year;
	int month; /* From 1. */
	int day;   /* From 1. */
};

/** Days since 1970. A day past the month's end counts as its last. */
int64_t calendar_day_of_date(struct civil_date date);
struct civil_date calendar_date_of_day(int64_t day);

/** The day since 1970 in which @millis falls. */
int64_t calendar_day_of(int64_t millis);
/** @millis moved by @duration @times over; a short month takes its last day. Wraps at 64 bits. */
int64_t calendar_add(int64_t millis, struct duration duration, int64_t times);

/** Milliseconds since 1970, or a date with optional time and zone. */
MUST_USE struct error *timestamp_parse(struct arena *arena, struct slice text, int64_t *millis);
/** yyyy-mm-dd, or the raw number. */
MUST_USE struct error *date_parse(struct arena *arena, struct slice text, uint32_t *date);
/** hh:mm:ss[.fffffffff], or nanoseconds since midnight. */
MUST_USE struct error *time_parse(struct arena *arena, struct slice text, int64_t *nanos);

/** 2011-02-03T04:05:00.000Z, with @separator for the T. */
void timestamp_put_text(struct buffer *out, int64_t millis, char separator);
void date_put_text(struct buffer *out, uint32_t date);
void time_put_text(struct buffer *out, int64_t nanos);
