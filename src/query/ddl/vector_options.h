/* vector_options.h: the options of a storage-attached index on a vector. */
#pragma once
#include "schema/index.h"
#include "types/type.h"

/** Make @index a vector index if it is on a column of such a @type, and remove what that reads. */
MUST_USE struct error *vector_options_take(struct arena *arena, struct option_map *options,
					   const struct type *type, struct table_index *index);
