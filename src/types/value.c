/* value.c: numbers as values. */
#include "types/value.h"

const uint8_t value_unset_marker[1];

double
value_as_double(struct slice value)
{
	if (value.len == sizeof(float)) {
		uint32_t bits = load_be32(value.ptr);
		float number;
		memcpy(&number, &bits, sizeof(number));
		return number;
	}
	uint64_t bits = value.len == sizeof(double) ? load_be64(value.ptr) : 0;
	double number;
	memcpy(&number, &bits, sizeof(number));
	return number;
}

struct slice
value_of_integer(struct arena *arena, int64_t number, size_t size)
{
	uint8_t *bytes = arena_alloc(arena, 8);
	store_be64(bytes, (uint64_t)number);
	return slice_of(bytes + 8 - size, size);
}

/* Processors differ in the NaN that arithmetic makes, so all become the one that Java writes. */
struct slice
value_of_float(struct arena *arena, float number)
{
	int32_t bits = 0x7fc00000;
	if (!__builtin_isnan(number))
		memcpy(&bits, &number, sizeof(bits));
	return value_of_int(arena, bits);
}

struct slice
value_of_double(struct arena *arena, double number)
{
	int64_t bits = 0x7ff8000000000000;
	if (!__builtin_isnan(number))
		memcpy(&bits, &number, sizeof(bits));
	return value_of_bigint(arena, bits);
}
