/* insert_json.h: the document of INSERT JSON as a row. */
#pragma once
#include "base/error.h"
#include "schema/table.h"

/** A value for each column, by its index. Those that @text leaves out are null, or unset. */
MUST_USE struct error *row_from_json(struct arena *arena, const struct table *table,
				     struct slice text, bool default_unset, struct slice **values);
