/* computed.h: limits on what expressions make, since a short one can ask for any amount. */
#pragma once
#include "base/error.h"

enum {
	COMPUTED_VALUE_BYTES_MAX = 64 << 20,
	/* For all that one row's selectors, or one request's terms, hold at once. */
	COMPUTED_MEMORY_BYTES_MAX = 256 << 20,
};

static inline struct error *
computed_too_much(struct arena *arena)
{
	return error_invalid(
		arena,
		"The statement computes too much: a value may have %d MiB, and a row's "
		"or a write's values may take %d MiB of memory",
		COMPUTED_VALUE_BYTES_MAX >> 20, COMPUTED_MEMORY_BYTES_MAX >> 20);
}
