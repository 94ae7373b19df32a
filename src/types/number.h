/* number.h: varints and decimals as GMP numbers, and the spelling of all numbers. */
#pragma once
#include <gmp.h>

#include "base/buffer.h"

/** unscaled / 10^scale. A varint is a decimal of scale 0. Release with decimal_clear(). */
struct decimal {
	mpz_t unscaled;
	int64_t scale; /* Wider than a value's, so that arithmetic can see it overflow. */
};

struct decimal decimal_of_integer(int64_t number);
/** An empty value gives zero. */
struct decimal decimal_of_varint(struct slice varint);
struct decimal decimal_of_value(struct slice value);
void decimal_clear(struct decimal *decimal);

/** Append the unscaled part as a varint value. */
void decimal_put_varint(struct buffer *out, const struct decimal *decimal);
/** Append a decimal value. The scale fits 32 bits. */
void decimal_put_value(struct buffer *out, const struct decimal *decimal);

int decimal_compare(const struct decimal *a, const struct decimal *b);
/** The digits in the unscaled part; zero has one. */
int64_t decimal_precision(const struct decimal *decimal);
/** Add @count zeros to the unscaled part and @count to the scale. */
void decimal_pad(struct decimal *decimal, int64_t count);

/** Reads -1.5e3 and the like. False if malformed or if the scale does not fit 32 bits. */
bool decimal_parse(struct slice text, struct decimal *decimal);
/** Append the digits of the unscaled part, without a sign. */
void decimal_put_digits(struct buffer *out, const struct decimal *decimal);
/** As Java's BigDecimal prints: 12.50, 1E+3, 1.2E-7. */
void decimal_put_text(struct buffer *out, const struct decimal *decimal);
/** As Java prints a double, or if @single a float: 1.0, 1.0E10, NaN, -Infinity. */
void real_put_text(struct buffer *out, double number, bool single);

/** @varint, which is not empty, without the leading bytes that only repeat its sign. */
struct slice varint_significant_bytes(struct slice varint);
