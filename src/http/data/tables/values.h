/* values.h: CQL values as the Data API spells them in a row. */
#pragma once
#include "http/data/errors.h"
#include "types/json.h"
#include "types/type.h"

/** JSON's null gives null. An error has @code, and names @column. */
MUST_USE struct error *row_value_read(struct arena *arena, const char *column,
				      const struct type *type, const struct json *json,
				      enum data_error_code code, struct slice *value);
/** The same, but null is an error. */
MUST_USE struct error *row_value_require(struct arena *arena, const char *column,
					 const struct type *type, const struct json *json,
					 enum data_error_code code, struct slice *value);

/** Append @value, which is valid and may be null. */
void row_value_put(struct buffer *out, const struct type *type, struct slice value);
/** Append the member of an open object, unless @value is null. */
void row_member_put(struct buffer *out, const char *name, const struct type *type,
		    struct slice value);
