/*
 * ordered_form.h: the bytes of the order-preserving form, shared by its encoder and decoder.
 *
 *   null, empty     one byte
 *   integers        ORDERED_ZERO + n, or ORDERED_ZERO - 1 - n if negative, then the n bytes that
 *                   do more than repeat the sign. Past eight bytes n is ORDERED_LONG, and the
 *                   length follows in four bytes, inverted if negative
 *   date            as an integer, in days since 1970
 *   time            as an unsigned integer
 *   boolean         as the integer 0 or 1
 *   float, double   ORDERED_VALUE, then the bits: all inverted if negative, else the sign
 *   decimal         ORDERED_ZERO, or ORDERED_ZERO + 1 and for 0.d * 10^e: e as an integer, 1 + each
 *                   pair of digits d, and 0. If negative, ORDERED_ZERO - 1 and all that inverted
 *   uuid, timeuuid  ORDERED_VALUE + version, then 16 bytes, in version 1 the time first
 *   other natives   ORDERED_VALUE, the bytes with 0 as 1 1 and 1 as 1 2, then 0
 *   composites      ORDERED_VALUE, the items, then ORDERED_END. Last fields that are null are left
 *                   out, so keys do not change when a UDT gains a field
 */
#pragma once
#include "base/base.h"

enum {
	ORDERED_END = 0x2f,
	ORDERED_NULL = 0x30,
	ORDERED_EMPTY = 0x31,
	ORDERED_VALUE = 0x40,
	ORDERED_ZERO = 0x80,
	ORDERED_LONG = 9,
	ORDERED_ESCAPE = 1,
};

static inline void
ordered_invert(uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		bytes[i] ^= 0xff;
}
