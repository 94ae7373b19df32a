/* masks.h: the function behind a column's MASKED WITH. */
#pragma once
#include "query/functions/function.h"

bool function_is_mask(const struct function *function);
/** It takes the column's value and then the mask's arguments. @column has a mask. */
const struct function *column_mask_function(struct arena *arena, const struct column *column);
/** Replace *@value by what the mask shows of it. */
MUST_USE struct error *column_mask_apply(struct arena *arena, const struct column *column,
					 struct slice *value);
