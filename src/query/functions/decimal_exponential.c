/*
 * decimal_exponential.c: powers of e and logarithms of decimals. They are worked out in GMP's
 * floats with digits to spare, apart from the power of ten, which stays an integer.
 */
#include <math.h>

#include "query/functions/decimal_arithmetic.h"

enum {
	SPARE_DIGITS = 30,
	EXP_WHOLE_DIGITS_MAX = 10, /* Beyond these the result's exponent cannot fit. */
};

struct real {
	mpf_t value;
};

static struct real
real_with_digits(int64_t digits)
{
	struct real real;
	mpf_init2(real.value, (mp_bitcnt_t)((digits + SPARE_DIGITS) * 10 / 3));
	return real;
}

static struct real
real_like(const mpf_t other)
{
	struct real real;
	mpf_init2(real.value, mpf_get_prec(other));
	return real;
}

static void
real_clear(struct real *real)
{
	mpf_clear(real->value);
}

static int64_t
result_precision(const struct decimal *argument)
{
	int64_t precision = decimal_precision(argument);
	return MIN(MAX(precision, DECIMAL_PRECISION_MIN), DECIMAL_PRECISION_MAX);
}

static void
shift_digits(mpf_t number, int64_t count)
{
	SCOPED(real_clear) struct real power = real_like(number);
	mpf_set_ui(power.value, 10);
	mpf_pow_ui(power.value, power.value, (unsigned long)labs(count));
	if (count < 0)
		mpf_div(number, number, power.value);
	else
		mpf_mul(number, number, power.value);
}

/* For a small number: Taylor's series of a fraction of it, squared back up. */
static void
exponentiate(mpf_t number)
{
	enum {
		HALVINGS = 32
	};
	SCOPED(real_clear) struct real term = real_like(number);
	SCOPED(real_clear) struct real sum = real_like(number);
	mpf_div_2exp(number, number, HALVINGS);
	mpf_set_ui(term.value, 1);
	long exponent = 0;
	for (unsigned long n = 1;
	     mpf_sgn(term.value) != 0 && exponent > -(long)mpf_get_prec(number); n++) {
		mpf_add(sum.value, sum.value, term.value);
		mpf_mul(term.value, term.value, number);
		mpf_div_ui(term.value, term.value, n);
		mpf_get_d_2exp(&exponent, term.value);
	}
	for (int i = 0; i < HALVINGS; i++)
		mpf_mul(sum.value, sum.value, sum.value);
	mpf_set(number, sum.value);
}

/* For a number near 1 to 10, by Newton's method: each step doubles the good bits. */
static void
take_logarithm(mpf_t number)
{
	SCOPED(real_clear) struct real guess = real_like(number);
	mpf_set_d(guess.value, log(mpf_get_d(number)));
	for (mp_bitcnt_t good = 48; good < mpf_get_prec(number); good *= 2) {
		SCOPED(real_clear) struct real step;
		mpf_init2(step.value, MIN(2 * good, mpf_get_prec(number)) + 64);
		mpf_neg(step.value, guess.value);
		exponentiate(step.value);
		mpf_mul(step.value, step.value, number);
		mpf_sub_ui(step.value, step.value, 1);
		mpf_add(guess.value, guess.value, step.value);
	}
	mpf_set(number, guess.value);
}

static struct real
log_of_ten(const mpf_t like)
{
	struct real real = real_like(like);
	mpf_set_ui(real.value, 10);
	take_logarithm(real.value);
	return real;
}

/* Spoils @number. */
static void
set_rounded(struct decimal *decimal, mpf_t number, int64_t precision)
{
	long binary_exponent;
	mpf_get_d_2exp(&binary_exponent, number);
	decimal->scale =
		precision + SPARE_DIGITS / 2 - (int64_t)((double)binary_exponent * log10(2));
	shift_digits(number, decimal->scale);
	mpz_set_f(decimal->unscaled, number);
	decimal_round(decimal, precision, ROUND_HALF_EVEN);
}

struct error *
decimal_exp(struct arena *arena, struct decimal *decimal)
{
	if (mpz_sgn(decimal->unscaled) == 0) {
		mpz_set_ui(decimal->unscaled, 1);
		decimal->scale = 0;
		return NULL;
	}
	if (decimal_precision(decimal) - decimal->scale > EXP_WHOLE_DIGITS_MAX)
		return error_invalid(arena, "Overflow: the exponent does not fit a decimal");

	/* e^x = 10^tens * e^(x - tens ln 10) */
	int64_t precision = result_precision(decimal);
	SCOPED(real_clear) struct real number = real_with_digits(precision + EXP_WHOLE_DIGITS_MAX);
	mpf_set_z(number.value, decimal->unscaled);
	shift_digits(number.value, -decimal->scale);
	long tens = lround(mpf_get_d(number.value) / M_LN10);
	SCOPED(real_clear) struct real taken = log_of_ten(number.value);
	mpf_mul_ui(taken.value, taken.value, (unsigned long)labs(tens));
	if (tens < 0)
		mpf_neg(taken.value, taken.value);
	mpf_sub(number.value, number.value, taken.value);
	exponentiate(number.value);
	set_rounded(decimal, number.value, precision);
	decimal->scale -= tens;
	return NULL;
}

/* Cassandra divides the rounded logarithms, and a quotient that comes out even has no fraction. */
static bool
divides_evenly(struct decimal *quotient, mpf_t dividend, mpf_t divisor, int64_t precision)
{
	SCOPED(decimal_clear) struct decimal by = decimal_of_integer(0);
	SCOPED(real_clear) struct real spoiled = real_like(dividend);
	mpf_set(spoiled.value, divisor);
	set_rounded(&by, spoiled.value, precision);
	mpf_set(spoiled.value, dividend);
	set_rounded(quotient, spoiled.value, precision);
	while (!mpz_divisible_p(quotient->unscaled, by.unscaled)) {
		if (quotient->scale >= by.scale)
			return false;
		mpz_mul_ui(quotient->unscaled, quotient->unscaled, 10);
		quotient->scale++;
	}
	mpz_divexact(quotient->unscaled, quotient->unscaled, by.unscaled);
	quotient->scale -= by.scale;
	return true;
}

void
decimal_log(struct decimal *decimal, bool base_ten)
{
	int64_t precision = result_precision(decimal);
	decimal_round(decimal, precision, ROUND_HALF_EVEN);
	SCOPED(decimal_clear) struct decimal one = decimal_of_integer(1);
	if (decimal_compare(decimal, &one) == 0) {
		mpz_set_ui(decimal->unscaled, 0);
		decimal->scale = base_ten ? -(precision + 1) : 0;
		return;
	}

	/* ln(m * 10^tens) = ln m + tens ln 10. Near 1, half of the digits cancel. */
	int64_t fraction_digits = decimal_precision(decimal) - 1;
	SCOPED(real_clear) struct real number = real_with_digits(2 * precision);
	mpf_set_z(number.value, decimal->unscaled);
	shift_digits(number.value, -fraction_digits);
	take_logarithm(number.value);
	SCOPED(real_clear) struct real ten = log_of_ten(number.value);
	SCOPED(real_clear) struct real whole = real_like(number.value);
	mpf_set_si(whole.value, fraction_digits - decimal->scale);
	mpf_mul(whole.value, whole.value, ten.value);
	mpf_add(number.value, number.value, whole.value);
	if (base_ten && divides_evenly(decimal, number.value, ten.value, precision + 2))
		return;
	if (base_ten)
		mpf_div(number.value, number.value, ten.value);
	set_rounded(decimal, number.value, precision);
}
