#include "types/hex.h"

#include <ctype.h>

static unsigned
digit_value(uint8_t digit)
{
	return (digit & 0x0f) + 9 * (digit > '9');
}

bool
hex_parse(struct arena *arena, struct slice digits, struct slice *bytes)
{
	if (digits.len % 2 != 0)
		return false;
	uint8_t *out = arena_alloc(arena, digits.len / 2 + 1);
	for (size_t i = 0; i < digits.len; i += 2) {
		if (!isxdigit(digits.ptr[i]) || !isxdigit(digits.ptr[i + 1]))
			return false;
		out[i / 2] =
			(uint8_t)(digit_value(digits.ptr[i]) << 4 | digit_value(digits.ptr[i + 1]));
	}
	out[digits.len / 2] = 0;
	*bytes = slice_of(out, digits.len / 2);
	return true;
}
