#include "query/functions/aggregate.h"

#include <math.h>

#include "query/functions/decimal_arithmetic.h"
#include "query/functions/family.h"
#include "query/functions/numeric.h"

#define SUM_SCALE 0x1p-64

struct aggregate
aggregate_of(struct arena *arena, enum aggregate_kind kind, const struct type *type)
{
	return (struct aggregate){.kind = kind, .type = type, .kept = buffer_in(arena)};
}

static void
keep(struct aggregate *aggregate, struct slice value)
{
	buffer_set(&aggregate->kept, value);
	aggregate->has_kept = true;
}

static void
add_real(struct aggregate *aggregate, double number)
{
	double corrected = number + aggregate->lost;
	double sum = aggregate->sum + corrected;
	aggregate->lost = corrected - (sum - aggregate->sum);
	aggregate->sum = sum;
	aggregate->scaled_sum += number * SUM_SCALE;
}

/* As in Cassandra, a decimal mean moves toward each value in turn, at the scale of the values. */
static struct error *
add_big_number(struct aggregate *aggregate, struct arena *arena, struct slice value)
{
	const struct type *type = aggregate->type;
	SCOPED(decimal_clear)
	struct decimal total = numeric_to_exact(type, buffer_slice(&aggregate->kept));
	SCOPED(decimal_clear) struct decimal number = numeric_to_exact(type, value);
	TRY(decimal_align(arena, &total, &number));
	if (aggregate->kind == AGGREGATE_AVG && type->kind == TYPE_DECIMAL) {
		SCOPED(decimal_clear) struct decimal count = decimal_of_integer(aggregate->count);
		mpz_sub(number.unscaled, number.unscaled, total.unscaled);
		integer_divide(number.unscaled, count.unscaled, ROUND_HALF_EVEN);
	}
	mpz_add(total.unscaled, total.unscaled, number.unscaled);
	aggregate->kept.len = 0;
	numeric_put_exact(&aggregate->kept, type, &total);
	return NULL;
}

static struct error *
add_number(struct aggregate *aggregate, struct arena *arena, struct slice value)
{
	aggregate->count++;
	if (numeric_is_big(aggregate->type))
		return add_big_number(aggregate, arena, value);
	if (numeric_is_real(aggregate->type))
		add_real(aggregate, value_as_double(value));
	else
		aggregate->integer_sum += value_as_integer(value);
	return NULL;
}

struct error *
aggregate_add(struct aggregate *aggregate, struct arena *arena, struct slice value)
{
	switch (aggregate->kind) {
	case AGGREGATE_FIRST:
		if (aggregate->count++ == 0 && !slice_is_null(value))
			keep(aggregate, value);
		return NULL;
	case AGGREGATE_COUNT:
		aggregate->count += !slice_is_null(value);
		return NULL;
	case AGGREGATE_MIN:
	case AGGREGATE_MAX: {
		if (slice_is_null(value))
			return NULL;
		int order = value_compare(aggregate->type, value, buffer_slice(&aggregate->kept));
		if (!aggregate->has_kept ||
		    (aggregate->kind == AGGREGATE_MIN ? order < 0 : order > 0))
			keep(aggregate, value);
		return NULL;
	}
	default:
		return value.len > 0 ? add_number(aggregate, arena, value) : NULL;
	}
}

static struct slice
finish_number(const struct aggregate *aggregate, struct arena *arena)
{
	const struct type *type = aggregate->type;
	int64_t divisor = aggregate->kind == AGGREGATE_AVG ? MAX(aggregate->count, 1) : 1;
	if (numeric_is_real(type)) {
		/* Cassandra corrects this way round, and the last digit must agree. */
		double sum = aggregate->sum - aggregate->lost;
		double result = isfinite(sum) ? sum / (double)divisor
					      : aggregate->scaled_sum / (double)divisor / SUM_SCALE;
		return numeric_of_real(arena, type, result);
	}
	if (!numeric_is_big(type))
		return value_of_integer(arena, (int64_t)(aggregate->integer_sum / divisor),
					type_integer_size(type));

	SCOPED(decimal_clear)
	struct decimal total = numeric_to_exact(type, buffer_slice(&aggregate->kept));
	if (type->kind == TYPE_VARINT)
		mpz_tdiv_q_ui(total.unscaled, total.unscaled, (unsigned long)divisor);
	struct buffer out = buffer_in(arena);
	numeric_put_exact(&out, type, &total);
	return buffer_slice(&out);
}

struct slice
aggregate_finish(struct aggregate *aggregate, struct arena *arena)
{
	struct slice result;
	if (aggregate->kind == AGGREGATE_COUNT)
		result = value_of_bigint(arena, aggregate->count);
	else if (aggregate->kind == AGGREGATE_SUM || aggregate->kind == AGGREGATE_AVG)
		result = finish_number(aggregate, arena);
	else
		result = aggregate->has_kept ? buffer_slice(&aggregate->kept) : SLICE_NULL;
	*aggregate = (struct aggregate){
		.kind = aggregate->kind, .type = aggregate->type, .kept = aggregate->kept};
	aggregate->kept.len = 0;
	return result;
}

static const struct function functions[] = {
	{"count_rows", FUNCTION_AGGREGATE, AGGREGATE_COUNT, NULL, type_native(TYPE_BIGINT)},
	{"countRows", FUNCTION_AGGREGATE, AGGREGATE_COUNT, NULL, type_native(TYPE_BIGINT)},
	{"count", FUNCTION_AGGREGATE, AGGREGATE_COUNT, NULL, type_native(TYPE_BIGINT),
	 PARAMETERS(type_native(TYPE_BLOB))},
	{"min", FUNCTION_AGGREGATE, AGGREGATE_MIN, RULES(PARAMETER_ANY_OR_RECEIVER),
	 .specialize = returns_first_parameter},
	{"max", FUNCTION_AGGREGATE, AGGREGATE_MAX, RULES(PARAMETER_ANY_OR_RECEIVER),
	 .specialize = returns_first_parameter},
};

void
offer_aggregates(struct overloads *overloads)
{
	overloads_offer(overloads, functions, ARRAY_SIZE(functions));
	offer_for_each_number(overloads,
			      (struct function){"sum", FUNCTION_AGGREGATE, AGGREGATE_SUM});
	offer_for_each_number(overloads,
			      (struct function){"avg", FUNCTION_AGGREGATE, AGGREGATE_AVG});
}
