#include "http/data/tables/columns.h"

#include "http/data/vector_metric.h"
#include "row/search/nearest.h"
#include "schema/compact.h"

struct error *
column_named(const struct data_call *call, struct slice name, const struct column **column)
{
	const char *text = arena_string(call->arena, name);
	*column = strlen(text) == name.len ? table_column(call->table, text) : NULL;
	if (*column != NULL && !table_hides_column(call->table, *column))
		return NULL;
	return data_error(call->arena, DATA_UNKNOWN_TABLE_COLUMNS,
			  "The table \"%s\" has no column %s", call->table->name,
			  data_quote(call->arena, name));
}

struct error *
column_named_by(const struct data_call *call, const struct json *json, const struct column **column)
{
	if (json->kind != JSON_STRING)
		return data_error(call->arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "A column's name must be a string, not %s",
				  json_kind_name(json->kind));
	return column_named(call, json->text, column);
}

int
field_named(const struct type *udt, struct slice name)
{
	for (size_t i = 0; i < udt->parameter_count; i++)
		if (slice_equal(slice_of_string(udt->field_names[i]), name))
			return (int)i;
	return -1;
}

struct error *
member_name_read(struct arena *arena, struct slice text, const char **name)
{
	*name = arena_string(arena, text);
	if (text.len > 0 && strlen(*name) == text.len && text.ptr[0] != '$')
		return NULL;
	return data_error(arena, DATA_UNSUPPORTED_SCHEMA_NAME,
			  "%s cannot name a column or a field: it is empty, holds a NUL or begins "
			  "with $",
			  data_quote(arena, text));
}

uint32_t
primary_key_width(const struct table *table)
{
	return table->partition_key_count +
	       (table_is_static_compact(table) ? 0 : table->clustering_count);
}

const char *
column_vector_metric(const struct table *table, const struct column *column)
{
	const struct table_index *index = nearest_index_of(table, column);
	return index != NULL ? data_metric_name(index->vectors.similarity) : NULL;
}

bool
column_has_text_index(const struct table *table, const struct column *column)
{
	const struct table_index *index = term_source_choose(table, column, PART_WHOLE, true).index;
	return index != NULL && index_is_tokenized(index);
}
