/* hex_digit.h: reading hexadecimal digits, in either case. */
#pragma once
#include "base/base.h"

/** The byte that the two characters at @digits spell; over UINT8_MAX if either is no digit. */
static inline unsigned
hex_pair_value(const uint8_t *digits)
{
	/* One more than each digit's value, so that any other character wraps round. */
	static const uint8_t values[UINT8_MAX + 1] = {
		['0'] = 1, 2,  3,  4,  5,  6,	       7,  8,  9,  10, ['A'] = 11,
		12,	   13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
	};
	return (values[digits[0]] - 1U) << 4 | (values[digits[1]] - 1U);
}
