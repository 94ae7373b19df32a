/*
 * time_zone.c: the files are TZif of version 2 or later. Each has a list of past transitions, once
 * with 32-bit times and once with 64, and then a POSIX TZ rule for the time after the last.
 */
#include "types/time_zone.h"

#include "runtime/time_zone_files.h"
#include "types/calendar.h"
#include "types/scanner.h"

enum {
	LOCAL_TYPE_BYTES = 6,
	SECONDS_PER_HOUR = 3600,
	THURSDAY = 4, /* 1970-01-01. */
};

/* As in Cassandra, a name stands for its region all year: PST in July is seven hours behind. */
static const struct {
	const char *region;
	const char *names[4];
} abbreviations[] = {
	{"America/St_Johns", {"NST", "NDT"}},
	{"America/Halifax", {"AST", "ADT"}},
	{"America/New_York", {"EST", "EDT", "ET"}},
	{"America/Chicago", {"CST", "CDT", "CT"}},
	{"America/Denver", {"MST", "MDT", "MT"}},
	{"America/Los_Angeles", {"PST", "PDT", "PT"}},
	{"America/Anchorage", {"AKST", "AKDT"}},
	{"Pacific/Honolulu", {"HST"}},
	{"America/Sao_Paulo", {"BRT"}},
	{"America/Argentina/Buenos_Aires", {"ART"}},
	{"America/Santiago", {"CLT", "CLST"}},
	{"America/Bogota", {"COT"}},
	{"America/Lima", {"PET"}},
	{"America/Caracas", {"VET"}},
	{"Atlantic/Canary", {"WET", "WEST"}},
	{"Europe/Paris", {"CET", "CEST", "MEST"}},
	{"Europe/Bucharest", {"EET", "EEST"}},
	{"Europe/Moscow", {"MSK"}},
	{"Europe/Istanbul", {"TRT"}},
	{"Africa/Lagos", {"WAT"}},
	{"Africa/Maputo", {"CAT"}},
	{"Africa/Nairobi", {"EAT"}},
	{"Africa/Johannesburg", {"SAST"}},
	{"Asia/Karachi", {"PKT"}},
	{"Asia/Kathmandu", {"NPT"}},
	{"Asia/Bangkok", {"ICT"}},
	{"Asia/Jakarta", {"WIB"}},
	{"Asia/Makassar", {"WITA"}},
	{"Asia/Jayapura", {"WIT"}},
	{"Asia/Kuala_Lumpur", {"MYT"}},
	{"Asia/Singapore", {"SGT"}},
	{"Asia/Hong_Kong", {"HKT"}},
	{"Asia/Seoul", {"KST"}},
	{"Asia/Tokyo", {"JST"}},
	{"Australia/Perth", {"AWST"}},
	{"Australia/Adelaide", {"ACDT"}},
	{"Australia/Sydney", {"AEST", "AEDT"}},
	{"Pacific/Guam", {"ChST"}},
	{"Pacific/Auckland", {"NZST", "NZDT"}},
};

/* Java picks one, and seldom the best known: its IST is Iceland, and its BST Bougainville. */
static const char *const ambiguous_names[] = {"ACST", "BST", "GST", "HDT", "IDT", "IST", "SST"};

/** A yearly change of the clocks. */
struct change {
	int month;
	int week;    /* From 1; 5 is the last. */
	int weekday; /* 0 is Sunday. */
	int time;    /* Seconds after midnight, on the clocks before the change. */
};

struct zone {
	struct slice transitions; /* Ascending 64-bit times. */
	struct slice type_indexes;
	struct slice types;

	bool has_rule;
	int standard_offset;
	int summer_offset;
	struct change to_summer; /* With month 0 if there is no summer time. */
	struct change to_standard;
};

static struct slice
region_of(struct slice name)
{
	for (size_t i = 0; i < ARRAY_SIZE(abbreviations); i++)
		for (const char *const *known = abbreviations[i].names; *known != NULL; known++)
			if (text_is_word(name, *known))
				return slice_of_string(abbreviations[i].region);
	return name;
}

static void
read_block(struct reader *in, size_t time_bytes, struct zone *zone)
{
	if (!slice_starts_with(reader_bytes(in, 20), SLICE_LITERAL("TZif")))
		reader_fail(in);
	size_t indicators = reader_be32(in);
	indicators += reader_be32(in);
	size_t leap_seconds = reader_be32(in);
	size_t transitions = reader_be32(in);
	size_t types = reader_be32(in);
	size_t name_bytes = reader_be32(in);
	zone->transitions = reader_bytes(in, transitions * time_bytes);
	zone->type_indexes = reader_bytes(in, transitions);
	zone->types = reader_bytes(in, types * LOCAL_TYPE_BYTES);
	reader_bytes(in, name_bytes + leap_seconds * (time_bytes + 4) + indicators);
	if (types == 0)
		reader_fail(in);
	for (size_t i = 0; i < zone->type_indexes.len; i++)
		if (zone->type_indexes.ptr[i] >= types)
			reader_fail(in);
}

static void
skip_rule_name(struct reader *rule)
{
	if (scan_accept(rule, '<'))
		while (!rule->failed && !scan_accept(rule, '>'))
			reader_u8(rule);
	else
		while (isalpha(scan_peek(rule)))
			reader_u8(rule);
}

/* [-]h[:mm[:ss]], in seconds. */
static int
scan_rule_time(struct reader *rule)
{
	bool negative = scan_sign(rule);
	int seconds = (int)scan_number(rule, 1, 3) * SECONDS_PER_HOUR;
	for (int unit = 60; unit > 0 && scan_accept(rule, ':'); unit /= 60)
		seconds += (int)scan_number(rule, 2, 2) * unit;
	return negative ? -seconds : seconds;
}

/* ,Mmonth.week.weekday[/time]. POSIX has Julian days too, which no zone uses. */
static struct change
scan_change(struct reader *rule)
{
	struct change change;
	scan_expect(rule, ',');
	scan_expect(rule, 'M');
	change.month = (int)scan_number(rule, 1, 2);
	scan_expect(rule, '.');
	change.week = (int)scan_number(rule, 1, 1);
	scan_expect(rule, '.');
	change.weekday = (int)scan_number(rule, 1, 1);
	change.time = scan_accept(rule, '/') ? scan_rule_time(rule) : 2 * SECONDS_PER_HOUR;
	if (change.month < 1 || change.month > 12)
		reader_fail(rule);
	return change;
}

/* Such as CET-1CEST,M3.5.0,M10.5.0/3, where offsets count westward. */
static void
scan_rule(struct reader *rule, struct zone *zone)
{
	skip_rule_name(rule);
	zone->standard_offset = -scan_rule_time(rule);
	if (scan_peek(rule) == '\n')
		return;
	skip_rule_name(rule);
	zone->summer_offset = scan_peek(rule) == ',' ? zone->standard_offset + SECONDS_PER_HOUR
						     : -scan_rule_time(rule);
	zone->to_summer = scan_change(rule);
	zone->to_standard = scan_change(rule);
}

static bool
zone_parse(struct slice file, struct zone *zone)
{
	struct reader in = reader_of(file);
	read_block(&in, sizeof(int32_t), zone);
	read_block(&in, sizeof(int64_t), zone);
	scan_expect(&in, '\n');
	zone->has_rule = scan_peek(&in) != '\n';
	if (zone->has_rule)
		scan_rule(&in, zone);
	scan_expect(&in, '\n');
	return !in.failed;
}

/* In seconds since 1970, on the clocks before it. */
static int64_t
change_in_year(struct change change, int64_t year)
{
	int64_t first = calendar_day_of_date((struct civil_date){year, change.month, 1});
	int64_t last = calendar_day_of_date((struct civil_date){year, change.month, 31});
	int64_t wait = ((change.weekday - THURSDAY - first) % 7 + 7) % 7;
	int64_t day = first + wait + (int64_t)(change.week - 1) * 7;
	return (day > last ? day - 7 : day) * SECONDS_PER_DAY + change.time;
}

static int
offset_by_rule(const struct zone *zone, int64_t instant)
{
	if (zone->to_summer.month == 0)
		return zone->standard_offset;
	int64_t year = calendar_date_of_day(instant / SECONDS_PER_DAY).year;
	int64_t starts = change_in_year(zone->to_summer, year) - zone->standard_offset;
	int64_t ends = change_in_year(zone->to_standard, year) - zone->summer_offset;
	bool is_summer = starts < ends ? instant >= starts && instant < ends
				       : instant >= starts || instant < ends;
	return is_summer ? zone->summer_offset : zone->standard_offset;
}

static int
offset_at(const struct zone *zone, int64_t instant)
{
	size_t passed = 0, count = zone->type_indexes.len;
	for (size_t end = count; passed < end;) {
		size_t middle = (passed + end) / 2;
		if ((int64_t)load_be64(zone->transitions.ptr + middle * sizeof(int64_t)) <= instant)
			passed = middle + 1;
		else
			end = middle;
	}
	if (passed == count && zone->has_rule)
		return offset_by_rule(zone, instant);
	size_t type = passed > 0 ? zone->type_indexes.ptr[passed - 1] : 0;
	return (int32_t)load_be32(zone->types.ptr + type * LOCAL_TYPE_BYTES);
}

struct error *
time_zone_offset(struct arena *arena, struct slice name, int64_t local, int *seconds_east)
{
	for (size_t i = 0; i < ARRAY_SIZE(ambiguous_names); i++)
		if (text_is_word(name, ambiguous_names[i]))
			return error_invalid(
				arena,
				"%s is the name of several zones. Write an offset such "
				"as +0100, or a region such as Europe/London",
				ambiguous_names[i]);
	struct slice region = region_of(name);
	struct slice file = time_zone_file(region);
	if (slice_is_null(file))
		return error_invalid(arena,
				     "this node's tzdata has no zone %.*s. Write an offset such as "
				     "+0100, or a region such as Europe/London",
				     SLICE_PRINT(region));
	struct zone zone = {0};
	if (!zone_parse(file, &zone))
		return error_invalid(arena, "this node's tzdata file for %.*s cannot be read",
				     SLICE_PRINT(region));
	int before = offset_at(&zone, local - SECONDS_PER_DAY);
	int after = offset_at(&zone, local + SECONDS_PER_DAY);
	bool has_changed = offset_at(&zone, local - before) != before &&
			   offset_at(&zone, local - after) == after;
	*seconds_east = has_changed ? after : before;
	return NULL;
}
