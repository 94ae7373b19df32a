/* columns.h: the columns and fields that commands name, and the indexes on them. */
#pragma once
#include "http/data/call.h"

/** The column of the call's table that has exactly this name. */
MUST_USE struct error *column_named(const struct data_call *call, struct slice name,
				    const struct column **column);
/** Likewise for a string, which @json must be. */
MUST_USE struct error *column_named_by(const struct data_call *call, const struct json *json,
				       const struct column **column);
/** The position of the field of @udt that has exactly this name, or -1. */
int field_named(const struct type *udt, struct slice name);
/** A name for a new column or field. */
MUST_USE struct error *member_name_read(struct arena *arena, struct slice text, const char **name);

/** How many of the table's first columns a row's primary key has. */
uint32_t primary_key_width(const struct table *table);
/** "cosine", "dot_product" or "euclidean"; NULL if @column has no vector index. */
const char *column_vector_metric(const struct table *table, const struct column *column);
/** Whether an index splits @column into words. */
bool column_has_text_index(const struct table *table, const struct column *column);

static inline const char *
column_quoted(struct arena *arena, const struct column *column)
{
	return data_quote(arena, slice_of_string(column->name));
}
