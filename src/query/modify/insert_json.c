#include "query/modify/insert_json.h"

#include "schema/compact.h"
#include "types/value.h"
#include "types/value_json.h"

enum {
	QUOTED_TEXT_MAX = 1000
};

static struct error *
parse_object(struct arena *arena, struct slice text, const struct json **object)
{
	if (value_is_unset(text))
		return error_invalid(arena, "Invalid unset value for INSERT JSON");
	struct error *error = slice_is_null(text) ? NULL : json_parse(arena, text, object);
	if (slice_is_null(text) || (error == NULL && (*object)->kind == JSON_NULL))
		return error_invalid(arena, "Got null for INSERT JSON values");
	if (error == NULL && (*object)->kind == JSON_OBJECT)
		return NULL;
	const char *why = error ? error->message : "it is not an object";
	if (text.len > QUOTED_TEXT_MAX)
		return error_invalid(arena, "Could not decode JSON string as a map: %s.", why);
	return error_invalid(arena, "Could not decode JSON string as a map: %s. (String was: %.*s)",
			     why, SLICE_PRINT(text));
}

struct error *
row_from_json(struct arena *arena, const struct table *table, struct slice text, bool default_unset,
	      struct slice **values)
{
	const struct json *object;
	TRY(parse_object(arena, text, &object));
	*values = arena_array(arena, struct slice, table->column_count);
	for (size_t i = 0; default_unset && i < table->column_count; i++)
		(*values)[i] = VALUE_UNSET;

	json_for_each(member, object) {
		const char *name = json_key_identifier(arena, member->key);
		const struct column *column = table_column(table, name);
		if (column == NULL || table_hides_column(table, column))
			return error_invalid(
				arena, "JSON values map contains unrecognized column: %s", name);
		struct slice *value = &(*values)[column->index];
		*value = SLICE_NULL;
		struct error *error = member->kind == JSON_NULL
					      ? NULL
					      : value_from_json(arena, column->type, member, value);
		if (error != NULL)
			return error_prefix(arena, error, "Error decoding JSON value for %s", name);
	}
	return NULL;
}
