/* bytes.h: integers at unaligned addresses, in either byte order, and as varints. */
#pragma once
#include <endian.h>

#include "base/base.h"

/* Defines load_be16(), store_be16(), load_le16() and so on for 16, 32 and 64 bits. */
#define DEFINE_BYTE_ORDER(order, bits)                                                             \
	static inline uint##bits##_t load_##order##bits(const void *at)                            \
	{                                                                                          \
		uint##bits##_t value;                                                              \
		memcpy(&value, at, sizeof(value));                                                 \
		return order##bits##toh(value);                                                    \
	}                                                                                          \
	static inline void store_##order##bits(void *at, uint##bits##_t value)                     \
	{                                                                                          \
		value = hto##order##bits(value);                                                   \
		memcpy(at, &value, sizeof(value));                                                 \
	}

DEFINE_BYTE_ORDER(be, 16)
DEFINE_BYTE_ORDER(be, 32)
DEFINE_BYTE_ORDER(be, 64)
DEFINE_BYTE_ORDER(le, 16)
DEFINE_BYTE_ORDER(le, 32)
DEFINE_BYTE_ORDER(le, 64)

enum {
	VARINT_MAX_BYTES = 10
};

/** Store @value as LEB128 and return the address after it. */
static inline uint8_t *
store_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	return at;
}

static inline size_t
varint_size(uint64_t value)
{
	return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

/** Map small magnitudes of either sign to small numbers. */
static inline uint64_t
zigzag_encode(int64_t value)
{
	return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t
zigzag_decode(uint64_t value)
{
	return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}
