/* value_from_json.c: values from JSON. Any value may also be given as a string that spells it. */
#include "runtime/clock.h"
#include "types/composite.h"
#include "types/literal.h"
#include "types/scanner.h"
#include "types/type_name.h"
#include "types/value.h"
#include "types/value_json.h"

static const char *const expectations[] = {
	[TYPE_ASCII] = "an ascii string",
	[TYPE_BIGINT] = "a bigint value",
	[TYPE_BLOB] = "a string representation of a blob",
	[TYPE_BOOLEAN] = "a boolean value",
	[TYPE_COUNTER] = "a bigint value",
	[TYPE_DATE] = "a string representation of a date value",
	[TYPE_DECIMAL] = "a decimal value",
	[TYPE_DOUBLE] = "a double value",
	[TYPE_DURATION] = "a string representation of a duration",
	[TYPE_EMPTY] = "an empty string",
	[TYPE_FLOAT] = "a float value",
	[TYPE_INET] = "a string representation of an inet value",
	[TYPE_INT] = "an int value",
	[TYPE_SMALLINT] = "a short value",
	[TYPE_TEXT] = "a UTF-8 string",
	[TYPE_TIME] = "a string representation of a time value",
	[TYPE_TIMESTAMP] = "a long or a datestring representation of a timestamp value",
	[TYPE_TIMEUUID] = "a string representation of a timeuuid",
	[TYPE_TINYINT] = "a byte value",
	[TYPE_UUID] = "a string representation of a uuid",
	[TYPE_VARINT] = "a varint value",
	[TYPE_LIST] = "a list",
	[TYPE_SET] = "a list (representing a set)",
	[TYPE_MAP] = "a map",
	[TYPE_TUPLE] = "a list representation of a tuple",
	[TYPE_UDT] = "a map",
	[TYPE_VECTOR] = "a list",
};

static const char *
spelled(struct arena *arena, const struct json *json)
{
	struct buffer out = buffer_in(arena);
	if (json->kind == JSON_STRING)
		buffer_put(&out, json->text);
	else
		json_put(&out, json);
	return buffer_string(&out);
}

/* The Java classes that Cassandra's messages name. */
static const char *
class_of(const struct json *json)
{
	static const char *const classes[] = {
		[JSON_NULL] = "null",	    [JSON_BOOLEAN] = "Boolean",
		[JSON_NUMBER] = "Double",   [JSON_STRING] = "String",
		[JSON_ARRAY] = "ArrayList", [JSON_OBJECT] = "LinkedHashMap"};
	int64_t number;
	if (json->kind == JSON_NUMBER && text_to_integer(json->text, &number))
		return number == (int32_t)number ? "Integer" : "Long";
	return classes[json->kind];
}

static struct error *
mismatch(struct arena *arena, const struct type *type, const struct json *json)
{
	return error_invalid(arena, "Expected %s, but got a %s: %s", expectations[type->kind],
			     class_of(json), spelled(arena, json));
}

static bool
takes(const struct type *type, const struct json *json)
{
	if (json->kind != JSON_NUMBER)
		return json->kind == JSON_STRING ||
		       (json->kind == JSON_BOOLEAN && type->kind == TYPE_BOOLEAN);
	int64_t number;
	switch (type->kind) {
	case TYPE_INT:
		return text_to_integer(json->text, &number) && number == (int32_t)number;
	case TYPE_BIGINT:
	case TYPE_COUNTER:
	case TYPE_TIMESTAMP:
		return text_to_integer(json->text, &number);
	default:
		return type_is_number(type);
	}
}

static struct error *
native_from_json(struct arena *arena, const struct type *type, const struct json *json,
		 struct slice *value)
{
	if (type->kind == TYPE_TIMESTAMP && json->kind == JSON_STRING &&
	    text_is_word(json->text, "now")) {
		*value = value_of_bigint(arena, clock_wall_us() / 1000);
		return NULL;
	}
	struct error *error;
	if (!takes(type, json) || (type->kind == TYPE_VARINT && json->text.len == 0))
		error = mismatch(arena, type, json);
	else if (type->kind == TYPE_BLOB && !slice_starts_with(json->text, SLICE_LITERAL("0x")))
		error = error_invalid(arena,
				      "String representation of blob is missing 0x prefix: %s",
				      spelled(arena, json));
	else
		error = value_parse(arena, type, json->text, value);
	if (error == NULL)
		return NULL;
	error->name = type_kind_name(type->kind);
	if (type->kind == TYPE_BLOB)
		return error_prefix(arena, error, "Value '%s' is not a valid blob representation",
				    spelled(arena, json));
	if (type->kind == TYPE_DECIMAL || type->kind == TYPE_VARINT)
		return error_invalid(
			arena, "Value '%s' is not a valid representation of a %s value",
			spelled(arena, json), type->kind == TYPE_DECIMAL ? "decimal" : "varint");
	return error;
}

const char *
json_key_identifier(struct arena *arena, struct slice key)
{
	if (key.len >= 2 && key.ptr[0] == '"' && key.ptr[key.len - 1] == '"')
		return arena_string(arena, slice_of(key.ptr + 1, key.len - 2));
	return arena_lower_case(arena, key);
}

static struct error *
udt_from_json(struct arena *arena, const struct type *type, const struct json *json,
	      struct slice *value)
{
	struct slice *fields = arena_array(arena, struct slice, type->parameter_count);
	json_for_each(member, json) {
		const char *name = json_key_identifier(arena, member->key);
		int index = type_field_index(type, name);
		if (index < 0)
			return error_invalid(arena,
					     "Unknown field '%s' in value of user defined type %s",
					     name, type->name);
		TRY(value_from_json(arena, type->parameters[index], member, &fields[index]));
	}
	*value = composite_build(arena, type, fields, type->parameter_count);
	return NULL;
}

static struct error *
map_from_json(struct arena *arena, const struct type *type, const struct json *json,
	      struct slice *value)
{
	struct slice *items = arena_array(arena, struct slice, 2 * json->count);
	size_t count = 0;
	json_for_each(member, json) {
		struct json key = {.kind = JSON_STRING, .text = member->key};
		TRY(value_from_json(arena, type->parameters[0], &key, &items[count++]));
		if (member->kind == JSON_NULL)
			return error_invalid(arena, "Invalid null value in map");
		TRY(value_from_json(arena, type->parameters[1], member, &items[count++]));
	}
	*value = composite_build(arena, type, items, count);
	return NULL;
}

static struct error *
sequence_from_json(struct arena *arena, const struct type *type, const struct json *json,
		   struct slice *value)
{
	if (type->kind == TYPE_TUPLE && json->count != type->parameter_count)
		return error_invalid(arena, "Tuple %s items (expected %zu): %s",
				     json->count > type->parameter_count ? "contains extra"
									 : "is missing",
				     type->parameter_count, spelled(arena, json));
	if (type->kind == TYPE_VECTOR && json->count != type->dimension)
		return error_invalid(arena,
				     "List had incorrect size: expected %zu but given %zu; %s",
				     type->dimension, json->count, spelled(arena, json));
	struct slice *items = arena_array(arena, struct slice, json->count);
	size_t count = 0;
	json_for_each(element, json) {
		if (element->kind == JSON_NULL && type->kind != TYPE_TUPLE)
			return error_invalid(arena, "Invalid null element in %s",
					     type->kind == TYPE_SET ? "set" : "list");
		TRY(value_from_json(arena, composite_item_type(type, count), element,
				    &items[count]));
		count++;
	}
	*value = composite_build(arena, type, items, count);
	/* An empty number leaves a vector short. */
	return type->kind == TYPE_VECTOR ? value_validate(arena, type, *value) : NULL;
}

struct error *
value_from_json(struct arena *arena, const struct type *type, const struct json *json,
		struct slice *value)
{
	*value = SLICE_NULL;
	if (json->kind == JSON_NULL)
		return NULL;
	if (type_is_native(type))
		return native_from_json(arena, type, json, value);
	if (json->kind == JSON_STRING) {
		struct error *error = json_parse(arena, json->text, &json);
		if (error != NULL)
			return error_prefix(arena, error, "Error decoding JSON string");
	}
	if (json->kind !=
	    (type->kind == TYPE_MAP || type->kind == TYPE_UDT ? JSON_OBJECT : JSON_ARRAY))
		return mismatch(arena, type, json);
	if (type->kind == TYPE_UDT)
		return udt_from_json(arena, type, json, value);
	if (type->kind == TYPE_MAP)
		return map_from_json(arena, type, json, value);
	return sequence_from_json(arena, type, json, value);
}
