#include "http/data/tables/projection.h"

#include "http/data/tables/columns.h"
#include "http/data/tables/descriptors.h"
#include "http/data/tables/values.h"
#include "schema/compact.h"
#include "types/composite.h"
#include "types/type_name.h"

/** What the projection says of one column. */
struct mention {
	bool is_whole;
	bool *fields; /* NULL unless it names some. */
};

static struct error *
invalid(struct arena *arena, const char *reason)
{
	return data_error(arena, DATA_UNSUPPORTED_PROJECTION_PARAM, "%s", reason);
}

/* A column, or failing that COLUMN.FIELD. */
static struct error *
mention(struct data_call *call, struct slice path, struct mention *mentions)
{
	const struct column *column;
	struct error *error = column_named(call, path, &column);
	if (error == NULL) {
		mentions[column->index].is_whole = true;
		return NULL;
	}
	const uint8_t *dot = path.len > 0 ? memchr(path.ptr, '.', path.len) : NULL;
	size_t length = dot != NULL ? (size_t)(dot - path.ptr) : 0;
	if (dot == NULL || column_named(call, slice_of(path.ptr, length), &column) != NULL ||
	    column->type->kind != TYPE_UDT)
		return error;
	int field = field_named(column->type, slice_skip(path, length + 1));
	if (field < 0)
		return error;
	struct mention *said = &mentions[column->index];
	if (said->fields == NULL)
		said->fields = arena_array(call->arena, bool, column->type->parameter_count);
	said->fields[field] = true;
	return NULL;
}

/* Unless it sets @includes, the mentions are what is left out. */
static struct error *
read_mentions(struct data_call *call, const struct json *json, struct mention *mentions,
	      bool *includes)
{
	json_for_each(member, json) {
		int64_t number = json_is_true(member);
		if (member->kind != JSON_BOOLEAN && !json_to_integer(member, &number))
			return invalid(call->arena,
				       "A table's projection takes 1, 0, true or false");
		if (json_key_is(member, "*")) {
			*includes = number == 0;
			return json->count == 1 ? NULL
						: invalid(call->arena, "\"*\" must stand alone");
		}
		if (member != json->first && *includes != (number != 0))
			return invalid(call->arena,
				       "A projection either includes or excludes, not both");
		*includes = number != 0;
		TRY(mention(call, member->key, mentions));
	}
	return NULL;
}

/* NULL if no field is left. */
static const struct type *
narrow(struct arena *arena, const struct type *udt, const bool *is_named, bool includes)
{
	VEC(const char *) names = {0};
	VEC(const struct type *) types = {0};
	for (size_t i = 0; i < udt->parameter_count; i++) {
		if (is_named[i] == includes) {
			vec_push(arena, &names, udt->field_names[i]);
			vec_push(arena, &types, udt->parameters[i]);
		}
	}
	return names.count == 0 ? NULL
				: type_udt(arena, udt->keyspace, udt->name, names.items,
					   types.items, names.count, udt->frozen);
}

struct error *
table_projection_read(struct data_call *call, table_projection *projection)
{
	struct arena *arena = call->arena;
	const struct table *table = call->table;
	const struct json *json = NULL;
	struct mention *mentions = arena_array(arena, struct mention, table->column_count);
	bool includes = false;
	TRY(data_get(arena, call->arguments, "projection", JSON_OBJECT, &json));
	if (json != NULL)
		TRY(read_mentions(call, json, mentions, &includes));
	for (uint32_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		struct projected projected = {column, *column};
		if (!mentions[i].is_whole && mentions[i].fields != NULL)
			projected.shown.type =
				narrow(arena, column->type, mentions[i].fields, includes);
		else if (mentions[i].is_whole != includes || table_hides_column(table, column))
			continue;
		if (projected.shown.type == NULL)
			continue;
		if (!includes && !type_has_descriptor(projected.shown.type))
			return data_error(arena, DATA_UNSUPPORTED_COLUMN_TYPES,
					  "Clients have no type for %s, a %s. Name it in the "
					  "projection to get its plain JSON, or leave it out",
					  column_quoted(arena, column),
					  type_name(arena, column->type));
		vec_push(arena, projection, projected);
	}
	return NULL;
}

void
table_projection_put_schema(struct data_call *call, const table_projection *projection)
{
	json_open(&call->status, "projectionSchema", '{');
	vec_for_each(projected, projection)
		descriptor_put(call->arena, &call->status, call->table, &projected->shown);
	json_close(&call->status, '}');
}

static struct slice
narrow_value(struct arena *arena, const struct projected *projected, struct slice value)
{
	const struct type *whole = projected->column->type, *shown = projected->shown.type;
	if (shown == whole || value.len == 0)
		return value;
	size_t count, kept = 0;
	struct slice *fields = composite_items(arena, whole, value, &count);
	for (size_t i = 0; i < count && kept < shown->parameter_count; i++)
		if (strcmp(whole->field_names[i], shown->field_names[kept]) == 0)
			fields[kept++] = fields[i];
	return composite_build(arena, shown, fields, kept);
}

void
table_projection_put_row(struct arena *scratch, struct buffer *out,
			 const table_projection *projection, const struct slice *values)
{
	vec_for_each(projected, projection)
		row_member_put(out, projected->shown.name, projected->shown.type,
			       narrow_value(scratch, projected, *values++));
}
