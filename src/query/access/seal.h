/* seal.h: a paging state that a client can neither read nor forge, and any node can open. */
#pragma once
#include "base/error.h"
#include "schema/schema.h"

struct slice seal_close(struct arena *arena, const struct protection *protection,
			struct slice state);
MUST_USE struct error *seal_open(struct arena *arena, const struct protection *protection,
				 struct slice sealed, struct slice *state);
