#include "http/data/tables/descriptors.h"

#include "http/data/tables/columns.h"
#include "http/data/tables/services.h"
#include "http/data/tables/values.h"
#include "types/type_name.h"

static struct error *read_type(struct arena *arena, const struct json *json, bool is_nested,
			       struct ast_type **type);

static struct ast_type *
syntax_of(struct arena *arena, enum ast_type_kind kind, const char *name)
{
	struct ast_type *type = arena_new(arena, struct ast_type);
	*type = (struct ast_type){kind, {NULL, name}};
	return type;
}

struct ast_type *
type_syntax_frozen(struct arena *arena, struct ast_type *type)
{
	if (type->kind == AST_TYPE_NATIVE || type->kind == AST_TYPE_VECTOR)
		return type;
	struct ast_type *frozen = syntax_of(arena, AST_TYPE_FROZEN, NULL);
	vec_push(arena, &frozen->parameters, type);
	return frozen;
}

static struct error *
read_parameter(struct arena *arena, const struct json *json, const char *key, struct ast_type *type)
{
	const struct json *member = data_member(json, key);
	if (member == NULL)
		return data_error(arena, DATA_UNKNOWN_DATA_TYPE, "\"%s\" is missing", key);
	struct ast_type *parameter;
	TRY(read_type(arena, member, true, &parameter));
	vec_push(arena, &type->parameters, type_syntax_frozen(arena, parameter));
	return NULL;
}

static struct error *
read_collection(struct arena *arena, const struct json *json, enum ast_type_kind kind,
		struct ast_type **type)
{
	*type = syntax_of(arena, kind, NULL);
	TRY(data_check_members(arena, json, "a collection's type",
			       kind == AST_TYPE_MAP ? "type keyType valueType" : "type valueType"));
	if (kind == AST_TYPE_MAP)
		TRY(read_parameter(arena, json, "keyType", *type));
	return read_parameter(arena, json, "valueType", *type);
}

static struct error *
read_vector(struct arena *arena, const struct json *json, bool is_nested, struct ast_type **type)
{
	int64_t dimension = 0;
	TRY(data_check_members(arena, json, "a vector's type",
			       is_nested ? "type dimension" : "type dimension service"));
	TRY(data_get_integer(arena, json, "dimension", 1, INT32_MAX, &dimension));
	if (dimension == 0)
		return data_error(arena, DATA_MISSING_DIMENSION_IN_VECTOR_COLUMN,
				  "A vector needs a \"dimension\"");
	*type = syntax_of(arena, AST_TYPE_VECTOR, NULL);
	(*type)->dimension = (int32_t)dimension;
	vec_push(arena, &(*type)->parameters, syntax_of(arena, AST_TYPE_NATIVE, "float"));
	return NULL;
}

/* A name alone stands for an object that has only "type". */
static struct error *
read_type(struct arena *arena, const struct json *json, bool is_nested, struct ast_type **type)
{
	const struct json *object = json->kind == JSON_OBJECT ? json : NULL;
	const struct json *kind = object != NULL ? data_member(object, "type") : json;
	if (kind == NULL || kind->kind != JSON_STRING)
		return data_error(arena, DATA_UNKNOWN_DATA_TYPE,
				  "A type is a name, or an object with a \"type\"");
	const char *name = arena_string(arena, kind->text);
	name = strlen(name) == kind->text.len ? name : "";
	if (strcmp(name, "list") == 0)
		return read_collection(arena, object, AST_TYPE_LIST, type);
	if (strcmp(name, "set") == 0)
		return read_collection(arena, object, AST_TYPE_SET, type);
	if (strcmp(name, "map") == 0)
		return read_collection(arena, object, AST_TYPE_MAP, type);
	if (strcmp(name, "vector") == 0)
		return read_vector(arena, object, is_nested, type);
	if (strcmp(name, "userDefined") == 0) {
		*type = syntax_of(arena, AST_TYPE_USER, NULL);
		TRY(data_check_members(arena, object, "a user type", "type udtName definition"));
		return data_require_name(arena, object, "udtName", &(*type)->name.name);
	}
	const struct type *native = type_native_named(name);
	if (native == NULL || native->kind == TYPE_EMPTY)
		return data_error(arena, DATA_UNKNOWN_DATA_TYPE,
				  "%s is not a type. There are CQL's native types, such as text, "
				  "and list, set, map, vector and userDefined",
				  data_quote(arena, kind->text));
	*type = syntax_of(arena, AST_TYPE_NATIVE, name);
	return data_check_members(arena, object, "a native type", "type");
}

struct error *
descriptors_read(struct arena *arena, const struct json *object, ast_columns *columns)
{
	if (object->count == 0)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID, "%s is empty",
				  data_quote(arena, object->key));
	json_for_each(member, object) {
		struct ast_column column = {0};
		TRY(member_name_read(arena, member->key, &column.name));
		struct error *error = read_type(arena, member, false, &column.type);
		if (error != NULL)
			return error_prefix(arena, error, "%s", data_quote(arena, member->key));
		vec_push(arena, columns, column);
	}
	return NULL;
}

bool
type_has_descriptor(const struct type *type)
{
	if (type->kind == TYPE_VECTOR || type->kind == TYPE_TUPLE)
		return type_is_float_vector(type);
	for (size_t i = 0; i < type->parameter_count; i++)
		if (!type_has_descriptor(type->parameters[i]) ||
		    (type_is_collection(type) && type_is_collection(type->parameters[i])))
			return false;
	return true;
}

static void put_members(struct buffer *out, const struct type *type);

static void
put_type(struct buffer *out, const char *key, const struct type *type)
{
	json_open(out, key, '{');
	put_members(out, type);
	json_close(out, '}');
}

/* Clients expect the bare name of a native type here. */
static void
put_parameter(struct buffer *out, const char *key, const struct type *type)
{
	if (type_is_native(type))
		json_add_string(out, key, type_kind_name(type->kind));
	else
		put_type(out, key, type);
}

void
descriptor_put_udt(struct buffer *out, const struct type *udt)
{
	json_add_string(out, "type", "userDefined");
	json_add_string(out, "udtName", udt->name);
	json_open(out, "definition", '{');
	json_open(out, "fields", '{');
	for (size_t i = 0; i < udt->parameter_count; i++)
		put_type(out, udt->field_names[i], udt->parameters[i]);
	json_close(out, '}');
	json_close(out, '}');
}

static void
put_members(struct buffer *out, const struct type *type)
{
	if (type->kind == TYPE_UDT) {
		descriptor_put_udt(out, type);
		return;
	}
	json_add_string(out, "type", type_kind_name(type->kind));
	if (type->kind == TYPE_VECTOR)
		json_add_count(out, "dimension", type->dimension);
	if (type->kind == TYPE_MAP)
		put_parameter(out, "keyType", type->parameters[0]);
	if (type_is_collection(type))
		put_parameter(out, "valueType", type->parameters[type->parameter_count - 1]);
}

void
descriptor_put_support(struct buffer *out, bool has_descriptor, const char *cql)
{
	if (!has_descriptor)
		json_add_string(out, "type", "UNSUPPORTED");
	json_open(out, "apiSupport", '{');
	json_add_boolean(out, "createTable", has_descriptor);
	json_add_boolean(out, "insert", true);
	json_add_boolean(out, "read", true);
	json_add_boolean(out, "filter", true);
	json_add_string(out, "cqlDefinition", cql);
	json_close(out, '}');
}

void
descriptor_put(struct arena *arena, struct buffer *out, const struct table *table,
	       const struct column *column)
{
	const struct type *type = column->type;
	json_open(out, column->name, '{');
	/* Programs expect the plain JSON of a static collection, which is what this gets them. */
	if (!type_has_descriptor(type) ||
	    (column->kind == COLUMN_STATIC && type_is_collection(type)))
		descriptor_put_support(out, false, type_name(arena, type));
	else
		put_members(out, type);
	if (type->kind == TYPE_VECTOR)
		service_put(arena, out, table, column);
	json_close(out, '}');
}
