#include "types/calendar.h"

#include <inttypes.h>

#include "types/scanner.h"
#include "types/time_zone.h"

enum {
	DAYS_PER_400_YEARS = 146097,
	DAYS_BEFORE_1970 = 719528,
	NANOS_PER_SECOND = 1000000000,
	NANOS_PER_MILLI = 1000000,
	OFFSET_SECONDS_MAX = 18 * 3600,
};

static int64_t
divide_down(int64_t dividend, int64_t divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

static int
days_in_month(int64_t year, int month)
{
	static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
	bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
	return lengths[month - 1] + (month == 2 && leap);
}

/* Since 1970. */
static int64_t
first_day_of(int64_t year)
{
	int64_t leap_days = divide_down(year + 3, 4) - divide_down(year + 99, 100) +
			    divide_down(year + 399, 400);
	return year * 365 + leap_days - DAYS_BEFORE_1970;
}

int64_t
calendar_day_of_date(struct civil_date date)
{
	int64_t day = first_day_of(date.year);
	for (int month = 1; month < date.month; month++)
		day += days_in_month(date.year, month);
	return day + MIN(date.day, days_in_month(date.year, date.month)) - 1;
}

struct civil_date
calendar_date_of_day(int64_t day)
{
	/* The average year's length gives a guess that is at most one off. */
	struct civil_date date = {
		divide_down((day + DAYS_BEFORE_1970) * 400, DAYS_PER_400_YEARS) + 1, 1, 1};
	while (first_day_of(date.year) > day)
		date.year--;
	date.day += (int)(day - first_day_of(date.year));
	for (; date.day > days_in_month(date.year, date.month); date.month++)
		date.day -= days_in_month(date.year, date.month);
	return date;
}

int64_t
calendar_day_of(int64_t millis)
{
	return divide_down(millis, MILLIS_PER_DAY);
}

int64_t
calendar_add(int64_t millis, struct duration duration, int64_t times)
{
	uint64_t moved = (uint64_t)millis;
	if (duration.months != 0) {
		int64_t day = calendar_day_of(millis);
		struct civil_date date = calendar_date_of_day(day);
		int64_t months = date.year * 12 + date.month - 1 + duration.months * times;
		date.year = divide_down(months, 12);
		date.month = (int)(months - date.year * 12) + 1;
		moved += (uint64_t)(calendar_day_of_date(date) - day) * MILLIS_PER_DAY;
	}
	int64_t step = duration.days * MILLIS_PER_DAY + duration.nanoseconds / NANOS_PER_MILLI;
	return (int64_t)(moved + (uint64_t)step * (uint64_t)times);
}

static bool
is_raw_number(struct slice text)
{
	struct reader reader = reader_of(text);
	scan_accept(&reader, '-');
	return scan_digits(&reader).len > 0 && reader_finished(&reader);
}

static int
scan_bounded(struct reader *text, size_t fewest_digits, uint64_t lowest, uint64_t highest)
{
	uint64_t number =
		scan_number(text, fewest_digits, fewest_digits == 1 ? SIZE_MAX : fewest_digits);
	if (number >= lowest && number <= highest)
		return (int)number;
	reader_fail(text);
	return (int)lowest;
}

/* If @padded, as ISO 8601 has it: four digits of year, or a sign and more, then two and two. */
static struct civil_date
scan_date(struct reader *text, bool padded)
{
	bool has_sign = scan_peek(text) == '+' || scan_peek(text) == '-';
	bool negative = scan_sign(text);
	struct civil_date date = {
		.year = (int64_t)scan_number(text, padded ? 4 : 1, padded && !has_sign ? 4 : 10)};
	if (negative)
		date.year = -date.year;
	else if (has_sign && date.year <= 9999)
		reader_fail(text);
	scan_expect(text, '-');
	date.month = scan_bounded(text, padded ? 2 : 1, 1, 12);
	scan_expect(text, '-');
	date.day = scan_bounded(text, padded ? 2 : 1, 1, 31);
	return date;
}

/* An optional point and up to nine digits, as nanoseconds. */
static int64_t
scan_fraction(struct reader *text, size_t fewest_digits)
{
	if (!scan_accept(text, '.'))
		return 0;
	const uint8_t *start = text->at;
	int64_t nanos = (int64_t)scan_number(text, fewest_digits, 9);
	for (ptrdiff_t digits = text->at - start; digits < 9; digits++)
		nanos *= 10;
	return nanos;
}

/* In nanoseconds. A timestamp's may lack seconds, and may be 24:00. */
static int64_t
scan_time(struct reader *text, bool of_timestamp)
{
	int64_t seconds = (int64_t)scan_bounded(text, 1, 0, 24) * 3600;
	scan_expect(text, ':');
	seconds += (int64_t)scan_bounded(text, 1, 0, 59) * 60;
	int64_t nanos = seconds * NANOS_PER_SECOND;
	if (scan_accept(text, ':')) {
		nanos += (int64_t)scan_bounded(text, 1, 0, 59) * NANOS_PER_SECOND;
		nanos += scan_fraction(text, of_timestamp ? 0 : 1);
	} else if (!of_timestamp) {
		reader_fail(text);
	}
	if (nanos >= NANOS_PER_DAY + of_timestamp)
		reader_fail(text);
	return nanos;
}

/* In seconds east of UTC. */
static int
scan_offset(struct reader *text)
{
	if (scan_peek(text) != '+' && scan_peek(text) != '-')
		reader_fail(text);
	bool west = scan_sign(text);
	int seconds = scan_bounded(text, 2, 0, 18) * 3600;
	if (scan_accept(text, ':') || reader_left(text) > 0)
		seconds += scan_bounded(text, 2, 0, 59) * 60;
	if (scan_accept(text, ':'))
		seconds += scan_bounded(text, 2, 0, 59);
	if (seconds > OFFSET_SECONDS_MAX)
		reader_fail(text);
	return west ? -seconds : seconds;
}

/* The rest of a timestamp: nothing, an offset, or after a space a zone. @local is in seconds. */
static struct error *
scan_zone(struct arena *arena, struct reader *text, int64_t local, int *seconds_east)
{
	*seconds_east = 0;
	if (reader_left(text) == 0 || scan_accept(text, 'Z'))
		return NULL;
	if (scan_accept(text, ' ') && isalpha(scan_peek(text))) {
		struct reader ahead = *text;
		bool is_utc = scan_accept_word(&ahead, "UTC") || scan_accept_word(&ahead, "UT") ||
			      scan_accept_word(&ahead, "GMT") || scan_accept_word(&ahead, "Z");
		if (!is_utc || isalnum(scan_peek(&ahead)))
			return time_zone_offset(arena, reader_bytes(text, reader_left(text)), local,
						seconds_east);
		*text = ahead;
		if (reader_left(text) == 0)
			return NULL;
	}
	*seconds_east = scan_offset(text);
	return NULL;
}

struct error *
timestamp_parse(struct arena *arena, struct slice text, int64_t *millis)
{
	if (is_raw_number(text)) {
		if (text_to_integer(text, millis))
			return NULL;
		return error_invalid(arena, "Unable to make long (for date) from: '%.*s'",
				     SLICE_PRINT(text));
	}
	struct reader reader = reader_of(text);
	struct civil_date date = scan_date(&reader, false);
	int64_t nanos = 0;
	struct reader ahead = reader;
	if ((scan_accept(&ahead, 'T') || scan_accept(&ahead, ' ')) && isdigit(scan_peek(&ahead))) {
		reader = ahead;
		nanos = scan_time(&reader, true);
	} else {
		reader = reader_of(text);
		date = scan_date(&reader, true);
	}
	int64_t local = calendar_day_of_date(date) * SECONDS_PER_DAY + nanos / NANOS_PER_SECOND;
	int seconds_east;
	struct error *error = scan_zone(arena, &reader, local, &seconds_east);
	if (error != NULL)
		return error_prefix(arena, error, "Unable to parse a date/time from '%.*s'",
				    SLICE_PRINT(text));
	__int128 exact = (__int128)(local - seconds_east) * 1000 +
			 nanos % NANOS_PER_SECOND / NANOS_PER_MILLI;
	*millis = (int64_t)exact;
	if (reader_finished(&reader) && *millis == exact)
		return NULL;
	return error_invalid(arena,
			     "Unable to parse a date/time from '%.*s'. Write it as '2011-02-03 "
			     "04:05:06.007+0100', where the time and the offset are optional",
			     SLICE_PRINT(text));
}

struct error *
date_parse(struct arena *arena, struct slice text, uint32_t *date)
{
	int64_t day;
	if (is_raw_number(text)) {
		if (!text_to_integer(text, &day) || day < 0 || day > UINT32_MAX)
			return error_invalid(arena,
					     "Unable to make unsigned int (for date) from: '%.*s'",
					     SLICE_PRINT(text));
		*date = (uint32_t)day;
		return NULL;
	}
	struct reader reader = reader_of(text);
	struct civil_date civil = scan_date(&reader, true);
	if (!reader_finished(&reader) || civil.day > days_in_month(civil.year, civil.month))
		return error_invalid(arena,
				     "Unable to coerce '%.*s' to a formatted date (long). Write it "
				     "as '2011-02-03'",
				     SLICE_PRINT(text));
	day = calendar_day_of_date(civil) + DATE_EPOCH;
	if (day < 0)
		return error_invalid(
			arena, "Input date %.*s is less than min supported date -5877641-06-23",
			SLICE_PRINT(text));
	if (day > UINT32_MAX)
		return error_invalid(
			arena, "Input date %.*s is greater than max supported date +5881580-07-11",
			SLICE_PRINT(text));
	*date = (uint32_t)day;
	return NULL;
}

struct error *
time_parse(struct arena *arena, struct slice text, int64_t *nanos)
{
	if (is_raw_number(text)) {
		if (text_to_integer(text, nanos) && *nanos >= 0 && *nanos < NANOS_PER_DAY)
			return NULL;
		return error_invalid(arena, "Unable to make long (for time) from: '%.*s'",
				     SLICE_PRINT(text));
	}
	struct reader reader = reader_of(text);
	scan_blanks(&reader);
	*nanos = scan_time(&reader, false);
	scan_blanks(&reader);
	if (reader_finished(&reader))
		return NULL;
	return error_invalid(arena,
			     "(TimeType) Unable to coerce '%.*s' to a formatted time (long). Write "
			     "it as '04:05:06.007'",
			     SLICE_PRINT(text));
}

static void
put_day(struct buffer *out, int64_t day)
{
	struct civil_date date = calendar_date_of_day(day);
	const char *sign = date.year < 0 ? "-" : date.year > 9999 ? "+" : "";
	buffer_printf(out, "%s%04" PRId64 "-%02d-%02d", sign, imaxabs(date.year), date.month,
		      date.day);
}

static void
put_clock(struct buffer *out, int64_t seconds)
{
	buffer_printf(out, "%02" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
		      (int)(seconds % 60));
}

void
timestamp_put_text(struct buffer *out, int64_t millis, char separator)
{
	int64_t of_day = (millis % MILLIS_PER_DAY + MILLIS_PER_DAY) % MILLIS_PER_DAY;
	put_day(out, calendar_day_of(millis));
	buffer_put_u8(out, (uint8_t)separator);
	put_clock(out, of_day / 1000);
	buffer_printf(out, ".%03dZ", (int)(of_day % 1000));
}

void
date_put_text(struct buffer *out, uint32_t date)
{
	put_day(out, date - DATE_EPOCH);
}

void
time_put_text(struct buffer *out, int64_t nanos)
{
	put_clock(out, nanos / NANOS_PER_SECOND);
	buffer_printf(out, ".%09d", (int)(nanos % NANOS_PER_SECOND));
}
