#include "types/hex.h"

#include "base/hex_digit.h"

bool
hex_parse(struct arena *arena, struct slice digits, struct slice *bytes)
{
	if (digits.len % 2 != 0)
		return false;
	uint8_t *out = arena_alloc(arena, digits.len / 2 + 1);
	for (size_t i = 0; i < digits.len; i += 2) {
		unsigned byte = hex_pair_value(digits.ptr + i);
		if (byte > UINT8_MAX)
			return false;
		out[i / 2] = (uint8_t)byte;
	}
	out[digits.len / 2] = 0;
	*bytes = slice_of(out, digits.len / 2);
	return true;
}
