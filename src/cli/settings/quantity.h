/* quantity.h: numbers with units, as settings spell them. */
#pragma once
#include "base/arena.h"

enum quantity_kind {
	QUANTITY_COUNT,
	QUANTITY_BYTES,	       /* 512MiB; also 512M and 512MB, which mean the same. */
	QUANTITY_MILLISECONDS, /* 250ms, 10s, 5m, 3h, 1d. */
};

/** False unless @text is a whole number with a unit of that @kind, and fits. */
MUST_USE bool quantity_parse(enum quantity_kind kind, const char *text, uint64_t *value);
/** In the largest unit that is exact. */
const char *quantity_format(struct arena *arena, enum quantity_kind kind, uint64_t value);
