/* time_functions.c: the clock, UUIDs, conversions between kinds of time, and floor(). */
#include "query/functions/family.h"
#include "runtime/clock.h"
#include "runtime/random.h"
#include "types/calendar.h"
#include "types/literal.h"
#include "types/timeuuid.h"

#define BIGINT type_native(TYPE_BIGINT)
#define DATE type_native(TYPE_DATE)
#define DURATION type_native(TYPE_DURATION)
#define TIME type_native(TYPE_TIME)
#define TIMESTAMP type_native(TYPE_TIMESTAMP)
#define TIMEUUID type_native(TYPE_TIMEUUID)

enum {
	CLOCK = FUNCTION_VOLATILE | FUNCTION_HAS_OLD_NAME,
	CONVERSION = FUNCTION_MONOTONIC | FUNCTION_HAS_OLD_NAME,
};

int64_t
instant_millis(const struct type *type, struct slice value)
{
	if (type->kind == TYPE_TIMEUUID)
		return timeuuid_millis(uuid_of_slice(value));
	if (type->kind == TYPE_DATE)
		return (load_be32(value.ptr) - DATE_EPOCH) * MILLIS_PER_DAY;
	return value_as_integer(value);
}

struct slice
instant_value(struct arena *arena, const struct type *type, int64_t millis)
{
	if (type->kind == TYPE_DATE)
		return value_of_integer(arena, calendar_day_of(millis) + DATE_EPOCH, 4);
	return value_of_bigint(arena, millis);
}

static int64_t
argument_millis(const struct call *call, size_t index)
{
	return instant_millis(call->function->parameters[index], call->arguments[index]);
}

static struct slice
uuid_value(struct arena *arena, struct uuid uuid)
{
	return arena_copy(arena, uuid_slice(&uuid));
}

static struct error *
make_random_uuid(const struct call *call, struct slice *result)
{
	*result = uuid_value(call->arena, random_uuid());
	return NULL;
}

static struct error *
make_time_uuid(const struct call *call, struct slice *result)
{
	uint64_t random;
	random_bytes(&random, sizeof(random));
	struct uuid uuid = timeuuid_from_micros(clock_wall_us(), random);
	uint64_t *last = call->function->site->last_uuid_ticks;
	*last = MAX(timeuuid_ticks(uuid), *last + 1);
	*result = uuid_value(call->arena, timeuuid_from_ticks(*last, load_be64(uuid.bytes + 8)));
	return NULL;
}

static struct error *
read_clock(const struct call *call, struct slice *result)
{
	int64_t micros = clock_wall_us();
	if (call->function->result->kind == TYPE_TIME)
		*result = value_of_bigint(call->arena, micros % (NANOS_PER_DAY / 1000) * 1000);
	else
		*result = instant_value(call->arena, call->function->result, micros / 1000);
	return NULL;
}

static struct error *
bound_time_uuid(const struct call *call, struct slice *result)
{
	int64_t millis = argument_millis(call, 0);
	*result = uuid_value(call->arena, call->function->variant < 0 ? timeuuid_min(millis)
								      : timeuuid_max(millis));
	return NULL;
}

struct error *
convert_instant(const struct call *call, struct slice *result)
{
	*result = instant_value(call->arena, call->function->result, argument_millis(call, 0));
	return NULL;
}

/* The last of @start, @start + @step, @start + 2 @step ... that is not after @millis. */
static int64_t
floor_millis(int64_t millis, struct duration step, int64_t start)
{
	uint64_t span = (uint64_t)millis - (uint64_t)start;
	uint64_t fixed =
		(uint64_t)calendar_add(0, (struct duration){0, step.days, step.nanoseconds}, 1);
	if (step.months == 0)
		return fixed == 0 ? millis : (int64_t)((uint64_t)millis - span % fixed);

	/* Months have 28 to 31 days, which brackets the number of steps. */
	uint64_t months = (uint64_t)step.months;
	uint64_t fits = span / (months * 31 * MILLIS_PER_DAY + fixed);
	uint64_t too_many = span / (months * 28 * MILLIS_PER_DAY + fixed) + 2;
	while (too_many - fits > 1) {
		uint64_t middle = fits + (too_many - fits) / 2;
		if (calendar_add(start, step, (int64_t)middle) <= millis)
			fits = middle;
		else
			too_many = middle;
	}
	return calendar_add(start, step, (int64_t)fits);
}

static struct error *
check_step(const struct call *call, struct duration step)
{
	struct arena *arena = call->arena;
	enum type_kind kind = call->function->result->kind;
	if (kind == TYPE_DATE && step.nanoseconds != 0)
		return error_invalid(arena,
				     "The floor on date values cannot be computed for the %s "
				     "duration as precision is below 1 day",
				     value_literal(arena, DURATION, call->arguments[1]));
	if (kind == TYPE_TIMESTAMP && step.nanoseconds % 1000000 != 0)
		return error_invalid(arena,
				     "The floor cannot be computed for the %s duration as "
				     "precision is below 1 millisecond",
				     value_literal(arena, DURATION, call->arguments[1]));
	if (duration_is_negative(step))
		return error_invalid(arena,
				     "Negative durations are not supported by the floor function");
	if (kind == TYPE_TIME &&
	    (step.months != 0 || step.days != 0 || step.nanoseconds > NANOS_PER_DAY))
		return error_invalid(arena, "For time values, the floor can only be computed for "
					    "durations smaller that a day");
	return NULL;
}

static struct error *
floor_instant(const struct call *call, struct slice *result)
{
	struct duration step = value_as_duration(call->arguments[1]);
	TRY(check_step(call, step));
	int64_t millis = argument_millis(call, 0);
	int64_t start = call->function->parameter_count == 3 ? argument_millis(call, 2) : 0;
	if (start > millis)
		return error_invalid(
			call->arena,
			"The floor function starting time is greater than the provided time");
	*result = instant_value(call->arena, call->function->result,
				floor_millis(millis, step, start));
	return NULL;
}

static struct error *
floor_time(const struct call *call, struct slice *result)
{
	struct duration step = value_as_duration(call->arguments[1]);
	TRY(check_step(call, step));
	int64_t nanos = value_as_integer(call->arguments[0]);
	*result = value_of_bigint(call->arena,
				  step.nanoseconds ? nanos - nanos % step.nanoseconds : nanos);
	return NULL;
}

static const struct function functions[] = {
	{"uuid", FUNCTION_VOLATILE, 0, make_random_uuid, type_native(TYPE_UUID)},
	{"now", CLOCK, 0, make_time_uuid, TIMEUUID},
	{"current_timeuuid", CLOCK, 0, make_time_uuid, TIMEUUID},
	{"current_timestamp", CLOCK, 0, read_clock, TIMESTAMP},
	{"current_date", CLOCK, 0, read_clock, DATE},
	{"current_time", CLOCK, 0, read_clock, TIME},
	{"min_timeuuid", FUNCTION_HAS_OLD_NAME, -1, bound_time_uuid, TIMEUUID,
	 PARAMETERS(TIMESTAMP)},
	{"max_timeuuid", FUNCTION_HAS_OLD_NAME, 1, bound_time_uuid, TIMEUUID,
	 PARAMETERS(TIMESTAMP)},
	{"to_date", CONVERSION, 0, convert_instant, DATE, PARAMETERS(TIMEUUID)},
	{"to_date", CONVERSION, 0, convert_instant, DATE, PARAMETERS(TIMESTAMP)},
	{"to_timestamp", CONVERSION, 0, convert_instant, TIMESTAMP, PARAMETERS(TIMEUUID)},
	{"to_timestamp", CONVERSION, 0, convert_instant, TIMESTAMP, PARAMETERS(DATE)},
	{"to_unix_timestamp", CONVERSION, 0, convert_instant, BIGINT, PARAMETERS(TIMEUUID)},
	{"to_unix_timestamp", CONVERSION, 0, convert_instant, BIGINT, PARAMETERS(TIMESTAMP)},
	{"to_unix_timestamp", CONVERSION, 0, convert_instant, BIGINT, PARAMETERS(DATE)},
	{"floor", FUNCTION_MONOTONIC, 0, floor_instant, TIMESTAMP, PARAMETERS(TIMESTAMP, DURATION)},
	{"floor", FUNCTION_MONOTONIC, 0, floor_instant, TIMESTAMP,
	 PARAMETERS(TIMESTAMP, DURATION, TIMESTAMP)},
	{"floor", FUNCTION_MONOTONIC, 0, floor_instant, TIMESTAMP, PARAMETERS(TIMEUUID, DURATION)},
	{"floor", FUNCTION_MONOTONIC, 0, floor_instant, TIMESTAMP,
	 PARAMETERS(TIMEUUID, DURATION, TIMESTAMP)},
	{"floor", FUNCTION_MONOTONIC, 0, floor_instant, DATE, PARAMETERS(DATE, DURATION)},
	{"floor", FUNCTION_MONOTONIC, 0, floor_instant, DATE, PARAMETERS(DATE, DURATION, DATE)},
	{"floor", FUNCTION_MONOTONIC, 0, floor_time, TIME, PARAMETERS(TIME, DURATION)},
};

void
offer_time_functions(struct overloads *overloads)
{
	overloads_offer(overloads, functions, ARRAY_SIZE(functions));
}
