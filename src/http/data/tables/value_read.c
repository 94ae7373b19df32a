/* value_read.c: a row's values from JSON. */
#include <math.h>

#include "http/base64.h"
#include "http/data/tables/columns.h"
#include "http/data/tables/values.h"
#include "types/composite.h"
#include "types/duration.h"
#include "types/literal.h"
#include "types/scanner.h"
#include "types/type_name.h"
#include "types/value.h"

enum {
	FRACTION_DIGITS = 9
};

static struct error *read_value(struct arena *arena, const struct type *type,
				const struct json *json, struct slice *value);

static struct error *
mismatch(struct arena *arena, const struct type *type, const char *wanted, const struct json *json)
{
	return error_invalid(arena, "%s takes %s, not %s", type_name(arena, type), wanted,
			     json->kind == JSON_STRING ? data_quote(arena, json->text)
						       : json_kind_name(json->kind));
}

static struct error *
read_binary(struct arena *arena, const struct type *type, const struct json *json,
	    struct slice *value)
{
	const struct json *text =
		json->kind == JSON_OBJECT && json->count == 1 ? json_member(json, "$binary") : NULL;
	if (text == NULL || text->kind != JSON_STRING)
		return mismatch(arena, type, "{\"$binary\": BASE64}", json);
	if (!base64_parse(arena, text->text, value))
		return error_invalid(arena, "%s is not base64", data_quote(arena, text->text));
	*value = value->len > 0 ? *value : SLICE_EMPTY;
	return NULL;
}

static struct error *
read_number(struct arena *arena, const struct type *type, const struct json *json,
	    struct slice *value)
{
	bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
	bool is_named = is_real && json->kind == JSON_STRING &&
			(slice_equal(json->text, SLICE_LITERAL("NaN")) ||
			 slice_equal(json->text, SLICE_LITERAL("Infinity")) ||
			 slice_equal(json->text, SLICE_LITERAL("-Infinity")));
	if (json->kind != JSON_NUMBER && !is_named)
		return mismatch(arena, type, "a number", json);
	int64_t whole;
	struct slice text = json->text;
	if (type_is_integer(type) && json_to_integer(json, &whole))
		text = slice_of_string(arena_printf(arena, "%lld", (long long)whole));
	if (value_parse(arena, type, text, value) != NULL ||
	    (is_real && !is_named && isinf(value_as_double(*value))))
		return error_invalid(arena, "%s cannot hold %s", type_name(arena, type),
				     data_quote(arena, json->text));
	return NULL;
}

/* ISO 8601's fraction of a second, which CQL lacks, is taken apart from the rest. */
static struct error *
read_duration(struct arena *arena, struct slice text, struct slice *value)
{
	const uint8_t *point = memchr(text.ptr, '.', text.len);
	struct buffer whole = buffer_in(arena);
	int64_t nanos = 0;
	if (point != NULL) {
		struct reader in = reader_of(slice_skip(text, (size_t)(point + 1 - text.ptr)));
		nanos = (int64_t)scan_number(&in, 1, FRACTION_DIGITS);
		for (ptrdiff_t digits = in.at - point - 1; digits < FRACTION_DIGITS; digits++)
			nanos *= 10;
		scan_expect(&in, 'S');
		if (!reader_finished(&in))
			return error_invalid(arena, "%s is not a duration",
					     data_quote(arena, text));
		buffer_put(&whole, slice_of(text.ptr, (size_t)(point - text.ptr)));
		buffer_put_u8(&whole, 'S');
	}
	struct duration duration;
	TRY(duration_parse(arena, point != NULL ? buffer_slice(&whole) : text, &duration));
	if (__builtin_add_overflow(duration.nanoseconds, text.ptr[0] == '-' ? -nanos : nanos,
				   &duration.nanoseconds))
		return error_invalid(arena, "The duration %s is too long", data_quote(arena, text));
	*value = value_of_duration(arena, duration);
	return NULL;
}

static struct error *
read_native(struct arena *arena, const struct type *type, const struct json *json,
	    struct slice *value)
{
	if (type_is_number(type))
		return read_number(arena, type, json, value);
	if (type->kind == TYPE_BLOB)
		return read_binary(arena, type, json, value);
	if (type->kind == TYPE_BOOLEAN)
		return json->kind == JSON_BOOLEAN ? value_parse(arena, type, json->text, value)
						  : mismatch(arena, type, "true or false", json);
	if (type->kind == TYPE_TIMESTAMP && json->kind == JSON_NUMBER)
		return read_number(arena, type_native(TYPE_BIGINT), json, value);
	struct slice text = json->text;
	if (json->kind != JSON_STRING || (text.len == 0 && !type_is_text(type)))
		return mismatch(arena, type, "a string that spells one", json);
	if (type->kind == TYPE_DURATION)
		return read_duration(arena, text, value);
	if (type->kind == TYPE_TIME && text.len == strlen("hh:mm") && text.ptr[2] == ':')
		text = slice_of_string(arena_printf(arena, "%.*s:00", SLICE_PRINT(text)));
	return value_parse(arena, type, text.len > 0 ? text : SLICE_EMPTY, value);
}

static struct error *
read_element(struct arena *arena, const struct type *type, const struct json *json,
	     struct slice *value)
{
	return json->kind == JSON_NULL ? error_invalid(arena, "null is not allowed here")
				       : read_value(arena, type, json, value);
}

static struct error *
read_udt(struct arena *arena, const struct type *type, const struct json *json, struct slice *value)
{
	if (json->kind != JSON_OBJECT)
		return mismatch(arena, type, "an object", json);
	struct slice *fields = arena_array(arena, struct slice, type->parameter_count);
	json_for_each(member, json) {
		int at = field_named(type, member->key);
		if (at < 0)
			return error_invalid(arena, "%s has no field %s", type_name(arena, type),
					     data_quote(arena, member->key));
		TRY(read_value(arena, type->parameters[at], member, &fields[at]));
	}
	*value = composite_build(arena, type, fields, type->parameter_count);
	return NULL;
}

static struct error *
read_map(struct arena *arena, const struct type *type, const struct json *json, struct slice *value)
{
	if (json->kind != JSON_OBJECT && json->kind != JSON_ARRAY)
		return mismatch(arena, type, "an object, or an array of [key, value]", json);
	struct slice *items = arena_array(arena, struct slice, 2 * json->count);
	size_t count = 0;
	json_for_each(entry, json) {
		bool is_pair = json->kind == JSON_ARRAY;
		if (is_pair && (entry->kind != JSON_ARRAY || entry->count != 2))
			return error_invalid(arena, "each entry of a map must be [key, value]");
		const struct json name = {JSON_STRING, entry->key};
		TRY(read_element(arena, type->parameters[0], is_pair ? entry->first : &name,
				 &items[count++]));
		TRY(read_element(arena, type->parameters[1], is_pair ? entry->first->next : entry,
				 &items[count++]));
	}
	*value = composite_build(arena, type, items, count);
	return NULL;
}

static struct error *
read_sequence(struct arena *arena, const struct type *type, const struct json *json,
	      struct slice *value)
{
	if (json->kind != JSON_ARRAY)
		return mismatch(arena, type, "an array", json);
	size_t due = type->kind == TYPE_TUPLE	 ? type->parameter_count
		     : type->kind == TYPE_VECTOR ? type->dimension
						 : json->count;
	if (json->count != due)
		return error_invalid(arena, "%s takes %zu values, not %zu", type_name(arena, type),
				     due, json->count);
	struct slice *items = arena_array(arena, struct slice, json->count);
	size_t count = 0;
	json_for_each(element, json) {
		TRY((type->kind == TYPE_TUPLE ? read_value : read_element)(
			arena, composite_item_type(type, count), element, &items[count]));
		count++;
	}
	*value = composite_build(arena, type, items, count);
	return NULL;
}

static struct error *
read_float_vector(struct arena *arena, const struct type *type, const struct json *json,
		  struct slice *value)
{
	if (json->kind == JSON_STRING)
		return data_error(
			arena, DATA_VECTORIZE_FEATURE_NOT_AVAILABLE,
			"the server calls no embedding service; send the vector, not text");
	if (json->kind != JSON_OBJECT)
		return read_sequence(arena, type, json, value);
	TRY(read_binary(arena, type, json, value));
	if (value->len != type->dimension * sizeof(float))
		return error_invalid(arena, "%s takes %zu bytes, not %zu", type_name(arena, type),
				     type->dimension * sizeof(float), value->len);
	return NULL;
}

static struct error *
read_value(struct arena *arena, const struct type *type, const struct json *json,
	   struct slice *value)
{
	*value = SLICE_NULL;
	if (json->kind == JSON_NULL)
		return NULL;
	if (type_is_native(type))
		return read_native(arena, type, json, value);
	if (type_is_float_vector(type))
		return read_float_vector(arena, type, json, value);
	if (type->kind == TYPE_UDT)
		return read_udt(arena, type, json, value);
	return (type->kind == TYPE_MAP ? read_map : read_sequence)(arena, type, json, value);
}

static struct error *
blame(struct arena *arena, const char *column, enum data_error_code code, const struct error *error)
{
	if (error == NULL)
		return NULL;
	if (data_error_is(error, DATA_VECTORIZE_FEATURE_NOT_AVAILABLE))
		code = DATA_VECTORIZE_FEATURE_NOT_AVAILABLE;
	return data_error(arena, code, "Invalid value for %s: %.1000s",
			  data_quote(arena, slice_of_string(column)), error->message);
}

struct error *
row_value_read(struct arena *arena, const char *column, const struct type *type,
	       const struct json *json, enum data_error_code code, struct slice *value)
{
	return blame(arena, column, code, read_value(arena, type, json, value));
}

struct error *
row_value_require(struct arena *arena, const char *column, const struct type *type,
		  const struct json *json, enum data_error_code code, struct slice *value)
{
	return blame(arena, column, code, read_element(arena, type, json, value));
}
