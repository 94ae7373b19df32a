/* pattern.h: values that do not compress, and that a reader can check without a record of them. */
#pragma once
#include "base/slice.h"

enum {
	PATTERN_BYTES_MIN = 16
};

/** Fill @out with @stamp, then bytes that follow from it, @key and @size. */
void pattern_fill(uint8_t *out, size_t size, uint64_t key, uint64_t stamp);
/** Whether pattern_fill() gave @value for @key and some stamp, which goes to *@stamp. */
MUST_USE bool pattern_check(struct slice value, uint64_t key, uint64_t *stamp);
