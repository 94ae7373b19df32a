/* math.c: functions from one number to another of the same type. */
#include <math.h>

#include "query/functions/decimal_arithmetic.h"
#include "query/functions/family.h"
#include "query/functions/numeric.h"

enum operation {
	NEGATE,
	ABS,
	ROUND,
	EXP,
	LOG,
	LOG10,
	OPERATION_COUNT
};

/* Halves go up, and the result is what an int (for a float) or a bigint can hold. */
static double
round_real(double real, bool single)
{
	if (isnan(real))
		return 0;
	double limit = single ? 0x1p31 : 0x1p63;
	double below = floor(real);
	return fmax(-limit, fmin(limit, below + (real - below >= 0.5)));
}

static double
apply_to_real(enum operation operation, double real, bool single)
{
	switch (operation) {
	case NEGATE:
		return -real;
	case ABS:
		return fabs(real);
	case ROUND:
		return round_real(real, single);
	case EXP:
		return exp(real);
	case LOG:
		return log(real);
	default:
		/* The double version can be off by one in the last place. */
		return (double)log10l(real);
	}
}

static struct error *
apply_to_exact(struct arena *arena, enum operation operation, struct decimal *number)
{
	switch (operation) {
	case NEGATE:
		mpz_neg(number->unscaled, number->unscaled);
		return NULL;
	case ABS:
		mpz_abs(number->unscaled, number->unscaled);
		return NULL;
	case ROUND:
		return decimal_rescale(arena, number, 0, ROUND_HALF_UP);
	case EXP:
		return decimal_exp(arena, number);
	default:
		if (mpz_sgn(number->unscaled) <= 0)
			return error_invalid(arena, "%s of number zero or less",
					     operation == LOG ? "Natural log" : "Log10");
		decimal_log(number, operation == LOG10);
		return NULL;
	}
}

static struct error *
apply(const struct call *call, struct slice *result)
{
	const struct type *type = call->function->result;
	enum operation operation = call->function->variant;
	struct slice value = call->arguments[0];
	if (numeric_is_real(type) || (!numeric_is_big(type) && operation >= EXP)) {
		double real = apply_to_real(operation, numeric_to_real(type, value, false),
					    type->kind == TYPE_FLOAT);
		*result = numeric_of_real(call->arena, type, real);
		return NULL;
	}
	SCOPED(decimal_clear) struct decimal number = numeric_to_exact(type, value);
	TRY(call_failure(call, apply_to_exact(call->arena, operation, &number)));
	return call_failure(call, numeric_of_exact(call->arena, type, &number, result));
}

void
offer_math(struct overloads *overloads)
{
	static const char *const names[] = {[NEGATE] = "_negate", [ABS] = "abs", [ROUND] = "round",
					    [EXP] = "exp",	  [LOG] = "log", [LOG10] = "log10"};
	for (int operation = 0; operation < OPERATION_COUNT; operation++)
		offer_for_each_number(overloads,
				      (struct function){names[operation], 0, operation, apply});
}
