#include "types/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "types/scanner.h"

struct slice
varint_significant_bytes(struct slice varint)
{
	uint8_t sign = varint.ptr[0] >= 0x80 ? 0xff : 0;
	size_t skipped = 0;
	while (skipped < varint.len && varint.ptr[skipped] == sign)
		skipped++;
	return slice_skip(varint, skipped);
}

struct decimal
decimal_of_integer(int64_t number)
{
	struct decimal decimal = {.scale = 0};
	mpz_init_set_si(decimal.unscaled, number);
	return decimal;
}

struct decimal
decimal_of_varint(struct slice varint)
{
	struct decimal decimal = decimal_of_integer(0);
	if (varint.len == 0)
		return decimal;
	mpz_import(decimal.unscaled, varint.len, 1, 1, 1, 0, varint.ptr);
	/* Rounding the quotient up leaves the remainder that two's complement means. */
	if (varint.ptr[0] >= 0x80)
		mpz_cdiv_r_2exp(decimal.unscaled, decimal.unscaled, varint.len * 8);
	return decimal;
}

struct decimal
decimal_of_value(struct slice value)
{
	if (value.len < 4)
		return decimal_of_integer(0);
	struct decimal decimal = decimal_of_varint(slice_skip(value, 4));
	decimal.scale = (int32_t)load_be32(value.ptr);
	return decimal;
}

void
decimal_clear(struct decimal *decimal)
{
	mpz_clear(decimal->unscaled);
}

void
decimal_put_varint(struct buffer *out, const struct decimal *decimal)
{
	bool negative = mpz_sgn(decimal->unscaled) < 0;
	mpz_t bits;
	mpz_init_set(bits, decimal->unscaled);
	if (negative)
		mpz_com(bits, bits);
	size_t bit_count = mpz_sizeinbase(bits, 2);
	size_t size = bit_count / 8 + 1;
	uint8_t *bytes = memset(buffer_extend(out, size), 0, size);
	mpz_export(bytes + size - (bit_count + 7) / 8, NULL, 1, 1, 1, 0, bits);
	mpz_clear(bits);
	for (size_t i = 0; negative && i < size; i++)
		bytes[i] ^= 0xff;
}

void
decimal_put_value(struct buffer *out, const struct decimal *decimal)
{
	ASSERT(decimal->scale == (int32_t)decimal->scale);
	buffer_put_be32(out, (uint32_t)decimal->scale);
	decimal_put_varint(out, decimal);
}

int64_t
decimal_precision(const struct decimal *decimal)
{
	/* GMP's count may be one too many. */
	size_t digits = mpz_sizeinbase(decimal->unscaled, 10);
	mpz_t smallest;
	mpz_init(smallest);
	mpz_ui_pow_ui(smallest, 10, digits - 1);
	if (digits > 1 && mpz_cmpabs(decimal->unscaled, smallest) < 0)
		digits--;
	mpz_clear(smallest);
	return (int64_t)digits;
}

void
decimal_pad(struct decimal *decimal, int64_t count)
{
	decimal->scale += count;
	if (mpz_sgn(decimal->unscaled) == 0)
		return;
	mpz_t power;
	mpz_init(power);
	mpz_ui_pow_ui(power, 10, (unsigned long)count);
	mpz_mul(decimal->unscaled, decimal->unscaled, power);
	mpz_clear(power);
}

int
decimal_compare(const struct decimal *a, const struct decimal *b)
{
	int sign = mpz_sgn(a->unscaled);
	if (sign != mpz_sgn(b->unscaled) || sign == 0)
		return sign - mpz_sgn(b->unscaled);
	if (a->scale == b->scale)
		return mpz_cmp(a->unscaled, b->unscaled);
	if (a->scale > b->scale)
		return -decimal_compare(b, a);

	/* Magnitudes first, so that padding never makes more digits than the other number has. */
	int64_t magnitudes = (decimal_precision(a) - a->scale) - (decimal_precision(b) - b->scale);
	if (magnitudes != 0)
		return magnitudes < 0 ? -sign : sign;
	SCOPED(decimal_clear) struct decimal padded = decimal_of_integer(0);
	mpz_set(padded.unscaled, a->unscaled);
	decimal_pad(&padded, b->scale - a->scale);
	return mpz_cmp(padded.unscaled, b->unscaled);
}

bool
decimal_parse(struct slice text, struct decimal *decimal)
{
	struct reader reader = reader_of(text);
	bool negative = scan_sign(&reader);
	struct slice whole = scan_digits(&reader);
	struct slice fraction = scan_accept(&reader, '.') ? scan_digits(&reader) : SLICE_EMPTY;
	int64_t exponent = 0;
	if (scan_accept_word(&reader, "e") &&
	    !text_to_integer(reader_bytes(&reader, reader_left(&reader)), &exponent))
		return false;
	int32_t scale;
	if (!reader_finished(&reader) || whole.len + fraction.len == 0 ||
	    __builtin_sub_overflow(fraction.len, exponent, &scale))
		return false;

	struct buffer digits = {0};
	buffer_put(&digits, whole);
	buffer_put(&digits, fraction);
	mpz_set_str(decimal->unscaled, buffer_string(&digits), 10);
	buffer_free(&digits);
	if (negative)
		mpz_neg(decimal->unscaled, decimal->unscaled);
	decimal->scale = scale;
	return true;
}

void
decimal_put_digits(struct buffer *out, const struct decimal *decimal)
{
	mpz_t magnitude;
	mpz_roinit_n(magnitude, mpz_limbs_read(decimal->unscaled),
		     (mp_size_t)mpz_size(decimal->unscaled));
	char *digits = (char *)buffer_reserve(out, mpz_sizeinbase(magnitude, 10) + 2);
	out->len += strlen(mpz_get_str(digits, 10, magnitude));
}

/* @digits with the point after the first @point of them, which may be none or fewer. */
static void
put_with_point(struct buffer *out, struct slice digits, int64_t point)
{
	size_t whole = point > 0 ? (size_t)point : 0;
	buffer_put(out, whole > 0 ? slice_of(digits.ptr, whole) : SLICE_LITERAL("0"));
	if (whole < digits.len)
		buffer_put_u8(out, '.');
	for (; point < 0; point++)
		buffer_put_u8(out, '0');
	buffer_put(out, slice_skip(digits, whole));
}

void
decimal_put_text(struct buffer *out, const struct decimal *decimal)
{
	struct buffer digits = {0};
	decimal_put_digits(&digits, decimal);
	if (mpz_sgn(decimal->unscaled) < 0)
		buffer_put_u8(out, '-');
	int64_t exponent = (int64_t)digits.len - 1 - decimal->scale;
	if (decimal->scale >= 0 && exponent >= -6) {
		put_with_point(out, buffer_slice(&digits), exponent + 1);
	} else {
		put_with_point(out, buffer_slice(&digits), 1);
		buffer_printf(out, "E%+" PRId64, exponent);
	}
	buffer_free(&digits);
}

/*
 * Java 17 prints a whole number of up to 63 bits with all the digits that are worth more than a
 * quarter of its last bit, which may be more than it takes to tell it from its neighbours.
 */
static void
whole_digits(char *digits, size_t size, double number, bool single, int *exponent)
{
	int spare_bits = ilogb(number) - (single ? FLT_MANT_DIG : DBL_MANT_DIG) - 1;
	uint64_t unit = 1;
	while (spare_bits > 0 && unit * 10 <= UINT64_C(1) << spare_bits)
		unit *= 10;
	*exponent =
		snprintf(digits, size, "%" PRIu64, ((uint64_t)number + unit / 2) / unit * unit) - 1;
}

/* The fewest digits, but at least two, that read back as the same number. */
static void
shortest_digits(char *digits, size_t size, double number, bool single, int *exponent)
{
	int count = 1;
	do {
		snprintf(digits, size, "%.*e", count++, number);
	} while (count < DBL_DECIMAL_DIG &&
		 (single ? strtof(digits, NULL) : strtod(digits, NULL)) != number);
	*exponent = (int)strtol(digits + count + 2, NULL, 10);
	memmove(digits + 1, digits + 2, (size_t)count - 1);
	digits[count] = '\0';
}

void
real_put_text(struct buffer *out, double number, bool single)
{
	if (signbit(number) && !isnan(number))
		buffer_put_u8(out, '-');
	number = fabs(number);
	if (!isfinite(number)) {
		buffer_put_string(out, isnan(number) ? "NaN" : "Infinity");
		return;
	}
	char digits[32];
	int exponent;
	bool whole = number >= 1 && number < 0x1p63 && number == floor(number);
	(whole ? whole_digits : shortest_digits)(digits, sizeof(digits), number, single, &exponent);
	int count = (int)strlen(digits);
	while (count > 1 && digits[count - 1] == '0')
		count--;

	bool plain = exponent >= -3 && exponent < 7;
	int point = plain ? exponent + 1 : 1;
	while (count <= point)
		digits[count++] = '0';
	put_with_point(out, slice_of(digits, (size_t)count), point);
	if (!plain)
		buffer_printf(out, "E%d", exponent);
}
