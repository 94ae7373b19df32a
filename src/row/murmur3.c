#include "row/murmur3.h"

#include "base/bytes.h"

#define FIRST_MULTIPLIER 0x87c37b91114253d5
#define SECOND_MULTIPLIER 0x4cf5ad432745937f

static uint64_t
rotate_left(uint64_t value, unsigned bits)
{
	return value << bits | value >> (64 - bits);
}

static uint64_t
scramble_first(uint64_t word)
{
	return rotate_left(word * FIRST_MULTIPLIER, 31) * SECOND_MULTIPLIER;
}

static uint64_t
scramble_second(uint64_t word)
{
	return rotate_left(word * SECOND_MULTIPLIER, 33) * FIRST_MULTIPLIER;
}

static uint64_t
avalanche(uint64_t value)
{
	value = (value ^ value >> 33) * 0xff51afd7ed558ccd;
	value = (value ^ value >> 33) * 0xc4ceb9fe1a85ec53;
	return value ^ value >> 33;
}

static uint64_t
signed_tail(const uint8_t *bytes, size_t count)
{
	uint64_t word = 0;
	for (size_t i = 0; i < count; i++)
		word ^= (uint64_t)(int64_t)(int8_t)bytes[i] << (8 * i);
	return word;
}

int64_t
murmur3_hash(struct slice key)
{
	uint64_t first = 0, second = 0;
	const uint8_t *at = key.ptr;
	size_t left = key.len;
	for (; left >= 16; at += 16, left -= 16) {
		first ^= scramble_first(load_le64(at));
		first = (rotate_left(first, 27) + second) * 5 + 0x52dce729;
		second ^= scramble_second(load_le64(at + 8));
		second = (rotate_left(second, 31) + first) * 5 + 0x38495ab5;
	}
	if (left > 8)
		second ^= scramble_second(signed_tail(at + 8, left - 8));
	first ^= scramble_first(signed_tail(at, MIN(left, 8)));

	first ^= key.len;
	second ^= key.len;
	first += second;
	second += first;
	return (int64_t)(avalanche(first) + avalanche(second));
}
