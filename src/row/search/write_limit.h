/* write_limit.h: each index entry repeats its row's key, so a small write could fill the memory. */
#pragma once
#include "row/mutation.h"

#define REPEATED_KEY_BYTES_MAX (128 * MIB)

/** Refuse @mutation if its entries would have more bytes of keys than that. */
MUST_USE struct error *entries_check_mutation(struct arena *arena, const struct table *table,
					      const struct mutation *mutation);
