/* time_read.c: stricter than CQL's literals, which take 30 February, and 01-02-24 for year 1. */
#include "cli/transfer/text/time_read.h"

#include "types/calendar.h"
#include "types/scanner.h"
#include "types/time_zone.h"
#include "types/value.h"

#define NANOS_PER_SECOND INT64_C(1000000000)
#define NANOS_PER_MILLI INT64_C(1000000)
/* Thirteen digits, from 2001 to 2286, are no seconds, no microseconds and no 202401311345. */
#define PLAIN_MILLIS_MIN INT64_C(1000000000000)
#define PLAIN_MILLIS_END INT64_C(10000000000000)

#define NOT_A_DATE "is not a date; write it as 2024-01-31"
#define NOT_A_ZONE                                                                                 \
	"does not end with an offset such as +01:00 or a known time zone such as Europe/Paris"
#define NOT_A_TIMESTAMP "is not a timestamp; write it as 2024-01-31 13:45:00+01:00"

enum {
	SECONDS_PER_HOUR = 3600
};

/** A third of a date. */
struct date_part {
	int64_t number;
	size_t digits; /* 0 for a month's name. */
};

static int
scan_month_name(struct reader *text)
{
	static const char *const names[] = {"january",	 "february", "march",	 "april",
					    "may",	 "june",     "july",	 "august",
					    "september", "october",  "november", "december"};
	const uint8_t *start = text->at;
	while (isalpha(scan_peek(text)))
		text->at++;
	size_t length = (size_t)(text->at - start);
	for (int month = 0; length >= 3 && month < 12; month++)
		if (length <= strlen(names[month]) &&
		    strncasecmp((const char *)start, names[month], length) == 0)
			return month + 1;
	reader_fail(text);
	return 1;
}

static struct date_part
scan_date_part(struct reader *text)
{
	if (isalpha(scan_peek(text)))
		return (struct date_part){scan_month_name(text), 0};
	const uint8_t *start = text->at;
	int64_t number = (int64_t)scan_number(text, 1, 10);
	return (struct date_part){number, (size_t)(text->at - start)};
}

static void
scan_date_mark(struct reader *text)
{
	int mark = scan_peek(text);
	if (mark != '-' && mark != '/' && mark != '.' && mark != ',' && mark != ' ')
		reader_fail(text);
	reader_u8(text);
	scan_accept(text, ' ');
}

/* Gives a complaint, or NULL. A date that is malformed fails @text instead. */
static const char *
scan_day(struct reader *text, enum date_order order, int64_t *day)
{
	bool is_before_zero = scan_sign(text);
	struct date_part first = scan_date_part(text);
	scan_date_mark(text);
	struct date_part second = scan_date_part(text);
	scan_date_mark(text);
	struct date_part year = scan_date_part(text), month = first, date = second;
	*day = 0;
	if (text->failed || year.digits == 0 || (is_before_zero && first.digits < 4)) {
		reader_fail(text);
		return NULL;
	}
	if (first.digits >= 4) {
		date = year;
		year = first;
		month = second;
	} else if (year.digits < 4) {
		return "has a short year; write all four digits";
	} else if (first.digits > 0) {
		if (order == DATES_UNSAID && second.digits > 0 && first.number <= 12 &&
		    second.number <= 12 && first.number != second.number)
			return "may have the day or the month first; give --date-order DMY or MDY";
		if (second.digits == 0 || order == DATES_DAY_FIRST ||
		    (order == DATES_UNSAID && second.number <= 12)) {
			month = second;
			date = first;
		}
	}
	if (date.digits == 0 || month.number < 1 || month.number > 12 || date.number < 1 ||
	    date.number > 31)
		return "is no day of the calendar";
	struct civil_date civil = {is_before_zero ? -year.number : year.number, (int)month.number,
				   (int)date.number};
	*day = calendar_day_of_date(civil);
	if (civil.day > 28 && calendar_date_of_day(*day).day != civil.day)
		return "is no day of the calendar";
	return NULL;
}

/* An optional point and digits, of which nine count. */
static int64_t
scan_nanos(struct reader *text)
{
	if (!scan_accept(text, '.') && !scan_accept(text, ','))
		return 0;
	struct slice digits = scan_digits(text);
	int64_t nanos = 0;
	for (size_t i = 0; i < 9; i++)
		nanos = nanos * 10 + (i < digits.len ? digits.ptr[i] - '0' : 0);
	return nanos;
}

/* What follows the hour, in nanoseconds: minutes, and optionally seconds. */
static int64_t
scan_minutes(struct reader *text)
{
	scan_expect(text, ':');
	uint64_t minutes = scan_number(text, 2, 2);
	bool has_seconds = scan_accept(text, ':');
	uint64_t seconds = has_seconds ? scan_number(text, 2, 2) : 0;
	if (minutes > 59 || seconds > 59)
		reader_fail(text);
	return (int64_t)(minutes * 60 + seconds) * NANOS_PER_SECOND +
	       (has_seconds ? scan_nanos(text) : 0);
}

static int64_t
scan_clock(struct reader *text)
{
	int64_t hour = (int64_t)scan_number(text, 1, 2);
	int64_t nanos = scan_minutes(text);
	struct reader ahead = *text;
	scan_blanks(&ahead);
	bool is_afternoon = scan_accept_word(&ahead, "pm");
	if ((is_afternoon || scan_accept_word(&ahead, "am")) && !isalpha(scan_peek(&ahead))) {
		*text = ahead;
		if (hour < 1 || hour > 12)
			reader_fail(text);
		hour = hour % 12 + (is_afternoon ? 12 : 0);
	}
	if (hour > 23)
		reader_fail(text);
	return hour * 3600 * NANOS_PER_SECOND + nanos;
}

/* The time of day that may follow a date. */
static int64_t
scan_later_clock(struct reader *text)
{
	struct reader ahead = *text;
	scan_accept(&ahead, ',');
	if (!(scan_accept(&ahead, 'T') || scan_accept(&ahead, ' ')) || !isdigit(scan_peek(&ahead)))
		return 0;
	*text = ahead;
	return scan_clock(text);
}

/*
 * As a file means them, where CQL takes each for its region. Others, like CST, have two meanings.
 */
static bool
find_abbreviation(struct slice name, int *seconds_east)
{
	static const struct {
		const char *name;
		int hours_east;
	} zones[] = {{"Z", 0},	  {"UTC", 0},  {"GMT", 0},  {"WET", 0},	 {"WEST", 1},  {"CET", 1},
		     {"CEST", 2}, {"EET", 2},  {"EEST", 3}, {"JST", 9},	 {"AEST", 10}, {"AEDT", 11},
		     {"EST", -5}, {"EDT", -4}, {"MST", -7}, {"MDT", -6}, {"PST", -8},  {"PDT", -7}};
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++) {
		if (text_is_word(name, zones[i].name)) {
			*seconds_east = zones[i].hours_east * SECONDS_PER_HOUR;
			return true;
		}
	}
	return false;
}

/* A time that is skipped or repeated has the offset from before the change, and one as much later
 * as the clocks move has that from after it. */
static const char *
find_region(struct arena *arena, struct slice name, int64_t local, int *seconds_east)
{
	int later;
	if (time_zone_offset(arena, name, local, seconds_east) != NULL ||
	    time_zone_offset(arena, name, local + SECONDS_PER_DAY, &later) != NULL)
		return NOT_A_ZONE;
	if (later != *seconds_east &&
	    time_zone_offset(arena, name, local + abs(later - *seconds_east), &later) != NULL)
		return NOT_A_ZONE;
	return later == *seconds_east ? NULL
				      : "is skipped or repeated as the clocks change; add its "
					"offset, such as +01:00";
}

/* All that is left of @text. @local is in seconds. Gives a complaint, or NULL. */
static const char *
scan_zone(struct reading *reading, struct reader *text, int64_t local, int *seconds_east)
{
	*seconds_east = 0;
	scan_blanks(text);
	struct slice name = slice_of(text->at, reader_left(text));
	bool is_written = name.len > 0;
	if (!is_written && reading->spelling.time_zone != NULL)
		name = slice_of_string(reading->spelling.time_zone);
	if (name.len == 0 || name.ptr[0] == '+' || name.ptr[0] == '-') {
		struct reader offset = reader_of(name);
		bool is_west = scan_sign(&offset);
		for (int unit = SECONDS_PER_HOUR; unit > 0 && reader_left(&offset) > 0;
		     unit /= 60) {
			scan_accept(&offset, ':');
			int count = (int)scan_number(&offset, 2, 2);
			if (count > (unit == SECONDS_PER_HOUR ? 18 : 59))
				reader_fail(&offset);
			*seconds_east += (is_west ? -count : count) * unit;
		}
		return reader_finished(&offset) && name.len != 1 ? NULL : NOT_A_ZONE;
	}
	if (is_written && memchr(name.ptr, '/', name.len) == NULL)
		return find_abbreviation(name, seconds_east) ? NULL : NOT_A_ZONE;
	if (text_is_word(name, "Z") || text_is_word(name, "UTC") || text_is_word(name, "GMT"))
		return NULL;
	return find_region(reading->arena, name, local, seconds_east);
}

static struct error *
store_nanos(struct reading *reading, struct slice text, __int128 nanos, struct slice *value)
{
	/* Most fit in 64 bits, where dividing is quick. */
	__int128 millis = nanos == (int64_t)nanos ? (int64_t)nanos / NANOS_PER_MILLI
						  : nanos / NANOS_PER_MILLI;
	millis -= millis * NANOS_PER_MILLI > nanos;
	int64_t dropped = (int64_t)(nanos - millis * NANOS_PER_MILLI);
	if (millis != (int64_t)millis)
		return misspelled(reading->arena, text, "is beyond what a timestamp holds");
	if (dropped != 0)
		reading->dropped_ns = (uint32_t)dropped;
	*value = value_of_bigint(reading->arena, (int64_t)millis);
	return NULL;
}

static bool
scan_epoch(struct reader text, int64_t *whole, int64_t *billionths)
{
	int sign = scan_sign(&text) ? -1 : 1;
	uint64_t magnitude = scan_number(&text, 1, 19);
	*whole = sign * (int64_t)MIN(magnitude, (uint64_t)INT64_MAX);
	*billionths = scan_peek(&text) == '.' ? sign * scan_nanos(&text) : 0;
	return reader_finished(&text) && magnitude <= INT64_MAX;
}

struct error *
timestamp_read(struct reading *reading, struct slice text, struct slice *value)
{
	struct arena *arena = reading->arena;
	struct reader reader = reader_of(text);
	int64_t whole, billionths, unit = reading->spelling.epoch_unit_ns;
	if (scan_epoch(reader, &whole, &billionths)) {
		if (unit == 0 && (whole < PLAIN_MILLIS_MIN || whole >= PLAIN_MILLIS_END))
			return misspelled(
				arena, text,
				"is a number; if it counts from 1970, give --epoch s, ms, "
				"us or ns, and if not, write it as a date");
		unit = unit ?: NANOS_PER_MILLI;
		return store_nanos(reading, text,
				   (__int128)whole * unit + billionths * unit / NANOS_PER_SECOND,
				   value);
	}
	int64_t day;
	const char *complaint = scan_day(&reader, reading->spelling.date_order, &day);
	int64_t clock = scan_later_clock(&reader);
	if (complaint != NULL || reader.failed)
		return misspelled(arena, text, complaint ?: NOT_A_TIMESTAMP);
	int seconds_east;
	complaint = scan_zone(reading, &reader, day * SECONDS_PER_DAY + clock / NANOS_PER_SECOND,
			      &seconds_east);
	if (complaint != NULL)
		return misspelled(arena, text, complaint);
	return store_nanos(
		reading, text,
		(__int128)(day * SECONDS_PER_DAY - seconds_east) * NANOS_PER_SECOND + clock, value);
}

struct error *
date_read(struct reading *reading, struct slice text, struct slice *value)
{
	struct reader reader = reader_of(text);
	int64_t day;
	const char *complaint = scan_day(&reader, reading->spelling.date_order, &day);
	if (complaint == NULL && scan_later_clock(&reader) != 0 && !reader.failed)
		complaint = "has a time of day, which a date cannot hold";
	if (complaint == NULL && !reader_finished(&reader))
		complaint = NOT_A_DATE;
	if (complaint == NULL && day != (int32_t)day)
		complaint = "is beyond what a date holds";
	*value = value_of_integer(reading->arena, day + DATE_EPOCH, 4);
	return complaint != NULL ? misspelled(reading->arena, text, complaint) : NULL;
}

struct error *
time_read(struct arena *arena, struct slice text, struct slice *value)
{
	struct reader reader = reader_of(text);
	*value = value_of_bigint(arena, scan_clock(&reader));
	if (reader_finished(&reader))
		return NULL;
	return misspelled(arena, text, "is not a time of day; write it as 13:45:00");
}

static bool
scan_interval(struct reader *text, struct duration *duration)
{
	__int128 months = 0, days = 0, nanos = 0;
	while (reader_left(text) > 0) {
		int sign = scan_sign(text) ? -1 : 1;
		__int128 count = (__int128)sign * scan_number(text, 1, 18);
		if (scan_peek(text) == ':')
			nanos += count * 3600 * NANOS_PER_SECOND + sign * scan_minutes(text);
		else if (scan_accept_word(text, " year"))
			months += 12 * count;
		else if (scan_accept_word(text, " month") || scan_accept_word(text, " mon"))
			months += count;
		else if (scan_accept_word(text, " day"))
			days += count;
		else
			return false;
		scan_accept(text, 's');
		scan_blanks(text);
	}
	*duration = (struct duration){(int32_t)months, (int32_t)days, (int64_t)nanos};
	return !text->failed && duration->months == months && duration->days == days &&
	       duration->nanoseconds == nanos;
}

struct error *
interval_read(struct arena *arena, struct slice text, struct slice *value)
{
	struct duration duration;
	struct reader reader = reader_of(text);
	if (!scan_interval(&reader, &duration) && duration_parse(arena, text, &duration) != NULL)
		return misspelled(arena, text, "is not a duration; write it as 1y2mo3d4h30m");
	if (duration_is_negative(duration) &&
	    (duration.months > 0 || duration.days > 0 || duration.nanoseconds > 0))
		return misspelled(arena, text, "has parts of both signs, which a duration cannot");
	*value = value_of_duration(arena, duration);
	return NULL;
}
