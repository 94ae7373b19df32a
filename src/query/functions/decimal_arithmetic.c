#include "query/functions/decimal_arithmetic.h"

enum {
	QUOTIENT_SCALE_MAX = 1000
};

void
integer_divide(mpz_t dividend, const mpz_t divisor, enum rounding rounding)
{
	bool negative = mpz_sgn(dividend) != mpz_sgn(divisor);
	mpz_t remainder;
	mpz_init(remainder);
	mpz_tdiv_qr(dividend, remainder, dividend, divisor);
	mpz_mul_2exp(remainder, remainder, 1);
	int past_half = mpz_cmpabs(remainder, divisor);
	mpz_clear(remainder);
	if (rounding == ROUND_DOWN || past_half < 0 ||
	    (past_half == 0 && rounding == ROUND_HALF_EVEN && mpz_even_p(dividend)))
		return;
	if (negative)
		mpz_sub_ui(dividend, dividend, 1);
	else
		mpz_add_ui(dividend, dividend, 1);
}

static bool
is_zero(const struct decimal *decimal)
{
	return mpz_sgn(decimal->unscaled) == 0;
}

/* The position of the first digit: 1 for units, 0 for tenths. */
static int64_t
magnitude(const struct decimal *decimal)
{
	return decimal_precision(decimal) - decimal->scale;
}

static void
drop_digits(struct decimal *decimal, int64_t count, enum rounding rounding)
{
	/* One past all the digits already leaves zero. */
	int64_t digits = decimal_precision(decimal);
	SCOPED(decimal_clear) struct decimal power = decimal_of_integer(1);
	decimal_pad(&power, MIN(count, digits + 1));
	integer_divide(decimal->unscaled, power.unscaled, rounding);
	decimal->scale -= count;
}

struct error *
decimal_rescale(struct arena *arena, struct decimal *decimal, int64_t scale, enum rounding rounding)
{
	if (scale - decimal->scale > DECIMAL_EXPANSION_MAX && !is_zero(decimal))
		return error_invalid(arena, "The result would have more than %d digits",
				     DECIMAL_EXPANSION_MAX);
	if (scale > decimal->scale)
		decimal_pad(decimal, scale - decimal->scale);
	else if (scale < decimal->scale)
		drop_digits(decimal, decimal->scale - scale, rounding);
	return NULL;
}

struct error *
decimal_align(struct arena *arena, struct decimal *a, struct decimal *b)
{
	int64_t scale = MAX(a->scale, b->scale);
	TRY(decimal_rescale(arena, a, scale, ROUND_DOWN));
	return decimal_rescale(arena, b, scale, ROUND_DOWN);
}

void
decimal_round(struct decimal *decimal, int64_t precision, enum rounding rounding)
{
	/* Again if rounding up carried into a new digit. */
	for (int64_t excess; (excess = decimal_precision(decimal) - precision) > 0;)
		drop_digits(decimal, excess, rounding);
}

/* Where @small lies wholly below the digits kept of @large, only its sign can affect the sum. */
static void
shrink_negligible(const struct decimal *large, struct decimal *small)
{
	int64_t last_scale = MAX(large->scale, DECIMAL_PRECISION_MAX - magnitude(large)) + 2;
	if (is_zero(large) || magnitude(small) > -last_scale)
		return;
	mpz_set_si(small->unscaled, mpz_sgn(small->unscaled));
	small->scale = last_scale + 1;
}

void
decimal_add(struct decimal *a, struct decimal *b)
{
	shrink_negligible(a, b);
	shrink_negligible(b, a);
	int64_t scale = MAX(a->scale, b->scale);
	decimal_pad(a, scale - a->scale);
	decimal_pad(b, scale - b->scale);
	mpz_add(a->unscaled, a->unscaled, b->unscaled);
	decimal_round(a, DECIMAL_PRECISION_MAX, ROUND_HALF_UP);
}

void
decimal_multiply(struct decimal *a, const struct decimal *b)
{
	mpz_mul(a->unscaled, a->unscaled, b->unscaled);
	a->scale += b->scale;
	decimal_round(a, DECIMAL_PRECISION_MAX, ROUND_HALF_UP);
}

/* Remove the trailing zeros of @integer, which is not zero, and count them. */
static int64_t
strip_zeros(mpz_t integer)
{
	SCOPED(decimal_clear) struct decimal ten = decimal_of_integer(10);
	return (int64_t)mpz_remove(integer, integer, ten.unscaled);
}

struct error *
decimal_divide(struct arena *arena, struct decimal *a, struct decimal *b)
{
	int64_t whole_digits = magnitude(a) - magnitude(b);
	int64_t scale = DECIMAL_PRECISION_MIN - MIN(whole_digits, 0);
	scale = MAX(scale, MAX(a->scale, b->scale));
	scale = MIN(scale, QUOTIENT_SCALE_MAX);
	if (whole_digits < -scale - 1) {
		mpz_set_ui(a->unscaled, 0);
	} else {
		a->scale -= scale;
		TRY(decimal_align(arena, a, b));
		integer_divide(a->unscaled, b->unscaled, ROUND_HALF_UP);
	}
	a->scale = is_zero(a) ? 0 : scale - strip_zeros(a->unscaled);
	return NULL;
}

struct error *
decimal_remainder(struct arena *arena, struct decimal *a, struct decimal *b)
{
	if (is_zero(a) || magnitude(a) < magnitude(b))
		return NULL;
	int64_t scale = a->scale;
	TRY(decimal_align(arena, a, b));
	SCOPED(decimal_clear) struct decimal quotient = decimal_of_integer(0);
	mpz_tdiv_qr(quotient.unscaled, a->unscaled, a->unscaled, b->unscaled);
	/* Java's result keeps the dividend's scale as far as the quotient's zeros allow. */
	if (!is_zero(&quotient)) {
		int64_t needed = a->scale - strip_zeros(quotient.unscaled);
		scale = MAX(scale, needed);
	}
	return decimal_rescale(arena, a, scale, ROUND_DOWN);
}
