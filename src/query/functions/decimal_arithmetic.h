/*
 * decimal_arithmetic.h: arithmetic on decimals, to Cassandra's precision. The result replaces the
 * first operand, and the second may be spoiled.
 */
#pragma once
#include "base/error.h"
#include "types/number.h"

enum {
	DECIMAL_PRECISION_MIN = 32,    /* The digits of a quotient, power or logarithm. */
	DECIMAL_PRECISION_MAX = 10000, /* A sum or product is rounded to these. */
	/* The zeros that an exponent may be expanded to; what needs more is refused. */
	DECIMAL_EXPANSION_MAX = 100000,
};

enum rounding {
	ROUND_DOWN, /* Toward zero. */
	ROUND_HALF_UP,
	ROUND_HALF_EVEN,
};

void integer_divide(mpz_t dividend, const mpz_t divisor, enum rounding rounding);

MUST_USE struct error *decimal_rescale(struct arena *arena, struct decimal *decimal, int64_t scale,
				       enum rounding rounding);
/** Give both the larger of their scales. */
MUST_USE struct error *decimal_align(struct arena *arena, struct decimal *a, struct decimal *b);
/** Round to at most @precision digits. */
void decimal_round(struct decimal *decimal, int64_t precision, enum rounding rounding);

void decimal_add(struct decimal *a, struct decimal *b);
void decimal_multiply(struct decimal *a, const struct decimal *b);
/* @b is not zero. */
MUST_USE struct error *decimal_divide(struct arena *arena, struct decimal *a, struct decimal *b);
MUST_USE struct error *decimal_remainder(struct arena *arena, struct decimal *a, struct decimal *b);

MUST_USE struct error *decimal_exp(struct arena *arena, struct decimal *decimal);
/** Of a positive number: the natural logarithm, or if @base_ten the common one. */
void decimal_log(struct decimal *decimal, bool base_ten);
