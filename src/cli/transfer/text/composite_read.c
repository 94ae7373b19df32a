#include "cli/transfer/text/composite_read.h"

#include "base/vec.h"
#include "types/composite.h"
#include "types/scanner.h"
#include "types/type_name.h"
#include "types/value.h"

/** A value whose items are being gathered. */
struct gathering {
	struct reading *reading;
	const struct type *type;
	VEC(struct slice) items;
};

static struct gathering
begin(struct reading *reading, const struct type *type, bool by_name)
{
	struct gathering gathering = {reading, type};
	for (size_t i = 0; by_name && i < type->parameter_count; i++)
		vec_push(reading->arena, &gathering.items, SLICE_NULL);
	return gathering;
}

static struct error *
unfit(const struct gathering *gathering, const char *complaint)
{
	struct arena *arena = gathering->reading->arena;
	return error_invalid(arena, "not a valid %s: %s", type_name(arena, gathering->type),
			     complaint);
}

/* The index of the next item, or of the field that @name names unless that is null. */
static struct error *
place_item(struct gathering *gathering, struct slice name, size_t *index)
{
	const struct type *type = gathering->type;
	struct arena *arena = gathering->reading->arena;
	*index = gathering->items.count;
	if (slice_is_null(name)) {
		if ((type->kind == TYPE_TUPLE || type->kind == TYPE_UDT) &&
		    *index == type->parameter_count)
			return unfit(gathering, "it has too many fields");
		vec_push(arena, &gathering->items, SLICE_NULL);
		return NULL;
	}
	int found = type_field_index(type, arena_string(arena, name));
	for (size_t i = 0; found < 0 && i < type->parameter_count; i++)
		if (names_are_alike(name, type->field_names[i]))
			found = (int)i;
	*index = (size_t)found;
	return found >= 0 ? NULL
			  : unfit(gathering, misspelled(arena, name, "is no field")->message);
}

static struct error *
finish(struct gathering *gathering, struct slice *value)
{
	const struct type *type = gathering->type;
	struct arena *arena = gathering->reading->arena;
	size_t count = gathering->items.count;
	if (type->kind == TYPE_TUPLE || type->kind == TYPE_UDT) {
		if (count < type->parameter_count)
			return unfit(gathering, "it has too few fields");
	} else {
		vec_for_each(item, &gathering->items)
			if (slice_is_null(*item))
				return unfit(gathering, "it cannot hold a null");
	}
	if (type->kind == TYPE_VECTOR && count != type->dimension)
		return unfit(gathering, arena_printf(arena, "it has %zu elements", count));
	*value = composite_build(arena, type, gathering->items.items, count);
	return type->kind == TYPE_VECTOR ? value_validate(arena, type, *value) : NULL;
}

struct error *
composite_read_json(struct reading *reading, const struct type *type, const struct json *json,
		    struct slice *value)
{
	bool is_object = json->kind == JSON_OBJECT;
	bool by_name = is_object && type->kind == TYPE_UDT;
	struct gathering gathering = begin(reading, type, by_name);
	if (!by_name && is_object != (type->kind == TYPE_MAP))
		return unfit(&gathering, is_object ? "it is an object" : "it is an array");
	json_for_each(child, json) {
		size_t index;
		if (type->kind == TYPE_MAP) {
			TRY(place_item(&gathering, SLICE_NULL, &index));
			TRY(value_read(reading, type->parameters[0], child->key,
				       &gathering.items.items[index]));
		}
		TRY(place_item(&gathering, by_name ? child->key : SLICE_NULL, &index));
		TRY(value_read_json(reading, composite_item_type(type, index), child,
				    &gathering.items.items[index]));
	}
	return finish(&gathering, value);
}

/* After the opening @quote. It is doubled inside; in double quotes a backslash protects too. */
static struct slice
scan_quoted(struct arena *arena, struct reader *text, char quote)
{
	struct buffer string = buffer_in(arena);
	while (!text->failed) {
		uint8_t byte = reader_u8(text);
		if (byte == (uint8_t)quote && !scan_accept(text, quote))
			break;
		buffer_put_u8(&string, byte == '\\' && quote == '"' ? reader_u8(text) : byte);
	}
	scan_blanks(text);
	return buffer_slice(&string);
}

/* A string, or the word that ends before a comma or @end. Nothing and NULL give null. */
static struct slice
scan_word(struct arena *arena, struct reader *text, bool has_cql_strings, char end)
{
	if (scan_accept(text, '"'))
		return scan_quoted(arena, text, '"');
	if (has_cql_strings && scan_accept(text, '\''))
		return scan_quoted(arena, text, '\'');
	const uint8_t *start = text->at;
	while (reader_left(text) > 0 && scan_peek(text) != ',' && scan_peek(text) != end)
		text->at++;
	struct slice word = without_blanks(slice_of(start, (size_t)(text->at - start)));
	return word.len == 0 || text_is_word(word, "null") ? SLICE_NULL : word;
}

/* 0 if no bracket is next. */
static char
closing_bracket(const struct reader *text)
{
	int opening = scan_peek(text);
	return (char)(opening == '{' ? '}' : opening == '[' ? ']' : opening == '(' ? ')' : 0);
}

static bool
is_sequence(const struct type *type)
{
	return type->kind == TYPE_LIST || type->kind == TYPE_SET || type->kind == TYPE_VECTOR;
}

static struct error *scan_composite(struct reading *reading, const struct type *type,
				    struct reader *text, struct slice *value);

static struct error *
scan_item(struct gathering *gathering, struct reader *text, struct slice name, bool has_cql_strings,
	  char end)
{
	struct reading *reading = gathering->reading;
	size_t index;
	TRY(place_item(gathering, name, &index));
	const struct type *type = composite_item_type(gathering->type, index);
	struct slice *item = &gathering->items.items[index];
	scan_blanks(text);
	if (!type_is_native(type) && closing_bracket(text) != 0)
		return scan_composite(reading, type, text, item);
	return value_read(reading, type, scan_word(reading->arena, text, has_cql_strings, end),
			  item);
}

static struct error *
scan_composite(struct reading *reading, const struct type *type, struct reader *text,
	       struct slice *value)
{
	char closing = closing_bracket(text);
	bool by_name = type->kind == TYPE_UDT && closing == '}';
	struct gathering gathering = begin(reading, type, by_name);
	if (closing == 0)
		return unfit(&gathering, "it does not begin with a bracket");
	/* Only Postgres puts a list in braces, and it leaves a single quote bare. */
	bool has_cql_strings = !reading->spelling.is_postgres &&
			       !(closing == '}' && is_sequence(type) && type->kind != TYPE_SET);
	text->at++;
	scan_blanks(text);
	/* () is a row of one null. */
	bool has_more = scan_peek(text) != closing || closing == ')';
	for (; has_more && !text->failed; has_more = scan_accept(text, ',')) {
		scan_blanks(text);
		struct slice name = SLICE_NULL;
		if (by_name)
			name = scan_word(reading->arena, text, false, ':');
		else if (type->kind == TYPE_MAP)
			TRY(scan_item(&gathering, text, SLICE_NULL, has_cql_strings, ':'));
		if ((by_name || type->kind == TYPE_MAP) && !scan_accept(text, ':'))
			return unfit(&gathering, "a key has no colon after it");
		TRY(scan_item(&gathering, text, name, has_cql_strings, closing));
	}
	scan_expect(text, closing);
	scan_blanks(text);
	if (text->failed)
		return unfit(&gathering, "a bracket or quote is not closed");
	return finish(&gathering, value);
}

struct error *
composite_read(struct reading *reading, const struct type *type, struct slice text,
	       struct slice *value)
{
	/* Inside brackets, a comma parts the items. */
	struct reading inside = *reading;
	inside.spelling.has_decimal_comma = false;

	/* JSON without strings is a literal as well. */
	const struct json *json;
	struct error *error;
	struct reader reader = reader_of(text);
	if (text.ptr[0] == (is_sequence(type) || type->kind == TYPE_TUPLE ? '[' : '{') &&
	    memchr(text.ptr, '"', text.len) != NULL &&
	    json_parse(reading->arena, text, &json) == NULL) {
		error = json_find_lone_surrogate(text) < text.len
				? misspelled(reading->arena, text, "has half of a surrogate pair")
				: composite_read_json(&inside, type, json, value);
	} else {
		error = scan_composite(&inside, type, &reader, value);
		if (error == NULL && !reader_finished(&reader))
			error = misspelled(reading->arena, text, "goes on after its last bracket");
	}
	reading->dropped_ns = inside.dropped_ns;
	return error;
}
