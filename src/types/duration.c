#include "types/duration.h"

#include <inttypes.h>

#include "types/scanner.h"
#include "types/vint.h"

enum part {
	PART_MONTHS,
	PART_DAYS,
	PART_NANOSECONDS,
	PART_COUNT
};

/* From the largest to the smallest, the order in which they must be written. */
enum unit {
	YEARS,
	MONTHS,
	WEEKS,
	DAYS,
	HOURS,
	MINUTES,
	SECONDS,
	MILLIS,
	MICROS,
	NANOS,
	UNIT_COUNT
};

static const struct {
	const char *symbol;
	const char *name;
	enum part part;
	uint64_t size;
} units[] = {
	[YEARS] = {"y", "years", PART_MONTHS, 12},
	[MONTHS] = {"mo", "months", PART_MONTHS, 1},
	[WEEKS] = {"w", "weeks", PART_DAYS, 7},
	[DAYS] = {"d", "days", PART_DAYS, 1},
	[HOURS] = {"h", "hours", PART_NANOSECONDS, 3600000000000},
	[MINUTES] = {"m", "minutes", PART_NANOSECONDS, 60000000000},
	[SECONDS] = {"s", "seconds", PART_NANOSECONDS, 1000000000},
	[MILLIS] = {"ms", "milliseconds", PART_NANOSECONDS, 1000000},
	[MICROS] = {"us", "microseconds", PART_NANOSECONDS, 1000},
	[NANOS] = {"ns", "nanoseconds", PART_NANOSECONDS, 1},
};

struct parser {
	struct arena *arena;
	struct reader text;
	uint64_t parts[PART_COUNT];
	enum unit next_unit; /* The largest that may still come. */
};

static struct error *
add(struct parser *parser, uint64_t count, enum unit unit)
{
	static const char *const part_names[] = {"months", "days", "nanoseconds"};
	if (unit + 1 == parser->next_unit)
		return error_invalid(parser->arena,
				     "Invalid duration. The %s are specified multiple times",
				     units[unit].name);
	if (unit < parser->next_unit)
		return error_invalid(parser->arena, "Invalid duration. The %s should be after %s",
				     units[parser->next_unit - 1].name, units[unit].name);
	enum part part = units[unit].part;
	uint64_t limit = part == PART_NANOSECONDS ? INT64_MAX : INT32_MAX;
	if (count > (limit - parser->parts[part]) / units[unit].size)
		return error_invalid(parser->arena,
				     "Invalid duration. The total number of %s must be less or "
				     "equal to %" PRIu64,
				     part_names[part], limit);
	parser->parts[part] += count * units[unit].size;
	parser->next_unit = unit + 1;
	return NULL;
}

/* 1h30m */
static struct error *
parse_with_symbols(struct parser *parser)
{
	struct reader *text = &parser->text;
	do {
		uint64_t count = scan_number(text, 1, SIZE_MAX);
		const uint8_t *start = text->at;
		while (reader_left(text) > 0 && !isdigit(scan_peek(text)))
			text->at++;
		struct slice symbol = slice_of(start, (size_t)(text->at - start));
		if (text_is_word(symbol, "µs"))
			symbol = SLICE_LITERAL("us");
		enum unit unit = YEARS;
		while (unit < UNIT_COUNT && !text_is_word(symbol, units[unit].symbol))
			unit++;
		if (unit == UNIT_COUNT)
			reader_fail(text);
		else
			TRY(add(parser, count, unit));
	} while (reader_left(text) > 0);
	return NULL;
}

/* Add the next number if @designator follows it. */
static struct error *
add_designated(struct parser *parser, char designator, enum unit unit)
{
	struct reader ahead = parser->text;
	uint64_t count = scan_number(&ahead, 1, SIZE_MAX);
	if (!scan_accept(&ahead, designator))
		return NULL;
	parser->text = ahead;
	return add(parser, count, unit);
}

/* 2W or 1Y2M3DT4H5M6S */
static struct error *
parse_with_designators(struct parser *parser)
{
	TRY(add_designated(parser, 'W', WEEKS));
	if (parser->next_unit > WEEKS)
		return NULL;
	TRY(add_designated(parser, 'Y', YEARS));
	TRY(add_designated(parser, 'M', MONTHS));
	TRY(add_designated(parser, 'D', DAYS));
	if (!scan_accept(&parser->text, 'T'))
		return NULL;
	TRY(add_designated(parser, 'H', HOURS));
	TRY(add_designated(parser, 'M', MINUTES));
	return add_designated(parser, 'S', SECONDS);
}

/* 0001-02-03T04:05:06 */
static struct error *
parse_as_timestamp(struct parser *parser)
{
	static const enum unit later_units[] = {MONTHS, DAYS, HOURS, MINUTES, SECONDS};
	TRY(add(parser, scan_number(&parser->text, 4, 4), YEARS));
	for (size_t i = 0; i < ARRAY_SIZE(later_units); i++) {
		scan_expect(&parser->text, "--T::"[i]);
		TRY(add(parser, scan_number(&parser->text, 2, 2), later_units[i]));
	}
	return NULL;
}

struct error *
duration_parse(struct arena *arena, struct slice text, struct duration *duration)
{
	struct parser parser = {.arena = arena, .text = reader_of(text)};
	bool negative = scan_accept(&parser.text, '-');
	if (!scan_accept(&parser.text, 'P'))
		TRY(parse_with_symbols(&parser));
	else if (memchr(parser.text.at, '-', reader_left(&parser.text)) != NULL)
		TRY(parse_as_timestamp(&parser));
	else
		TRY(parse_with_designators(&parser));
	if (!reader_finished(&parser.text))
		return error_invalid(arena, "Unable to convert '%.*s' to a duration",
				     SLICE_PRINT(slice_skip(text, negative)));
	int sign = negative ? -1 : 1;
	*duration = (struct duration){sign * (int32_t)parser.parts[PART_MONTHS],
				      sign * (int32_t)parser.parts[PART_DAYS],
				      sign * (int64_t)parser.parts[PART_NANOSECONDS]};
	return NULL;
}

void
duration_put_text(struct buffer *out, struct duration duration)
{
	bool negative = duration_is_negative(duration);
	uint64_t parts[] = {(uint64_t)duration.months, (uint64_t)duration.days,
			    (uint64_t)duration.nanoseconds};
	if ((parts[PART_MONTHS] | parts[PART_DAYS] | parts[PART_NANOSECONDS]) == 0)
		buffer_put_string(out, "0s");
	if (negative)
		buffer_put_u8(out, '-');
	for (size_t i = 0; negative && i < PART_COUNT; i++)
		parts[i] = -parts[i];
	for (enum unit unit = YEARS; unit < UNIT_COUNT; unit++) {
		uint64_t *left = &parts[units[unit].part];
		if (unit == WEEKS || *left < units[unit].size)
			continue;
		buffer_printf(out, "%" PRIu64 "%s", *left / units[unit].size, units[unit].symbol);
		*left %= units[unit].size;
	}
}

struct slice
value_of_duration(struct arena *arena, struct duration duration)
{
	struct buffer out = buffer_in(arena);
	vint_put(&out, zigzag_encode(duration.months));
	vint_put(&out, zigzag_encode(duration.days));
	vint_put(&out, zigzag_encode(duration.nanoseconds));
	return buffer_slice(&out);
}

struct error *
duration_validate(struct arena *arena, struct slice value)
{
	if (value.len < 3)
		return error_invalid(arena, "Expected at least 3 bytes for a duration (%zu)",
				     value.len);
	struct reader reader = reader_of(value);
	int64_t months = zigzag_decode(vint_read(&reader));
	int64_t days = zigzag_decode(vint_read(&reader));
	int64_t nanoseconds = zigzag_decode(vint_read(&reader));
	if (reader.failed)
		return error_invalid(arena, "Not enough bytes to read a duration");
	if (months != (int32_t)months)
		return error_invalid(
			arena, "The duration months must be a 32 bits integer but was: %" PRId64,
			months);
	if (days != (int32_t)days)
		return error_invalid(
			arena, "The duration days must be a 32 bits integer but was: %" PRId64,
			days);
	if ((months < 0 || days < 0 || nanoseconds < 0) &&
	    (months > 0 || days > 0 || nanoseconds > 0))
		return error_invalid(arena,
				     "The duration months, days and nanoseconds must be all of the "
				     "same sign (%" PRId64 ", %" PRId64 ", %" PRId64 ")",
				     months, days, nanoseconds);
	return NULL;
}

struct duration
value_as_duration(struct slice value)
{
	struct reader reader = reader_of(value);
	struct duration duration;
	duration.months = (int32_t)zigzag_decode(vint_read(&reader));
	duration.days = (int32_t)zigzag_decode(vint_read(&reader));
	duration.nanoseconds = zigzag_decode(vint_read(&reader));
	return duration;
}
