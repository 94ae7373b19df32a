/* token.h: what token() and a relation on the token have in common. */
#pragma once
#include "row/partitioner.h"
#include "types/type.h"

const struct type *token_type(enum partitioner partitioner);
