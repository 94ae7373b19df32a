/* composite_read.h: collections, tuples, user types and vectors. Private to value_read.c. */
#pragma once
#include "cli/transfer/text/value_read.h"

/** From JSON, a CQL literal, or a Postgres array or row. @text is not empty. */
MUST_USE struct error *composite_read(struct reading *reading, const struct type *type,
				      struct slice text, struct slice *value);
/** From an array or object. */
MUST_USE struct error *composite_read_json(struct reading *reading, const struct type *type,
					   const struct json *json, struct slice *value);
