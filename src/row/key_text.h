/* key_text.h: partition keys as the tools spell them: colons between parts, and \: for a colon. */
#pragma once
#include "row/key.h"

/** For keys of native types. */
MUST_USE struct error *partition_parse(struct arena *arena, enum partitioner partitioner,
				       const struct table *table, const char *text,
				       struct slice *partition);
/** NULL if @partition is malformed. */
const char *partition_text(struct arena *arena, enum partitioner partitioner,
			   const struct table *table, struct slice partition);
