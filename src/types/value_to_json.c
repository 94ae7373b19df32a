/* value_to_json.c: values as JSON. */
#include <ctype.h>
#include <math.h>

#include "types/calendar.h"
#include "types/composite.h"
#include "types/literal.h"
#include "types/value.h"
#include "types/value_json.h"

/* Turn what was appended from @start on into one JSON string. */
static void
quote_from(struct buffer *out, size_t start)
{
	struct buffer text = {0};
	buffer_put(&text, slice_skip(buffer_slice(out), start));
	out->len = start;
	json_put_string(out, buffer_slice(&text));
	buffer_free(&text);
}

void
json_put_identifier(struct buffer *out, struct slice name)
{
	size_t upper = 0;
	while (upper < name.len && !isupper(name.ptr[upper]))
		upper++;
	if (upper == name.len) {
		json_put_string(out, name);
		return;
	}
	size_t start = out->len;
	buffer_put_u8(out, '"');
	buffer_put(out, name);
	buffer_put_u8(out, '"');
	quote_from(out, start);
}

static void put_value(struct buffer *out, const struct type *type, struct slice value,
		      size_t limit);

static void
put_composite(struct buffer *out, const struct type *type, struct slice value, size_t limit)
{
	bool is_object = type->kind == TYPE_MAP || type->kind == TYPE_UDT;
	buffer_put_u8(out, is_object ? '{' : '[');
	struct composite_iterator items = composite_iterate(type, value);
	for (struct slice item; composite_next(&items, &item);) {
		size_t index = items.index - 1;
		if (index > 0)
			buffer_put_string(out,
					  type->kind == TYPE_MAP && index % 2 == 1 ? ": " : ", ");
		if (type->kind == TYPE_UDT) {
			json_put_identifier(out, slice_of_string(type->field_names[index]));
			buffer_put_string(out, ": ");
		}
		size_t start = out->len;
		put_value(out, composite_item_type(type, index), item, limit);
		if (out->len > limit)
			return;
		if (type->kind == TYPE_MAP && index % 2 == 0 && out->data[start] != '"')
			quote_from(out, start);
	}
	buffer_put_u8(out, is_object ? '}' : ']');
}

static void
put_value(struct buffer *out, const struct type *type, struct slice value, size_t limit)
{
	bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
	if (slice_is_null(value) || (is_real && !isfinite(value_as_double(value)))) {
		buffer_put_string(out, "null");
	} else if (!type_is_native(type)) {
		put_composite(out, type, value, limit);
	} else if (type_is_text(type)) {
		json_put_string(out, value);
	} else if (value.len > 0 && (type_is_number(type) || type->kind == TYPE_BOOLEAN)) {
		value_put_text(out, type, value);
	} else {
		buffer_put_u8(out, '"');
		if (type->kind == TYPE_TIMESTAMP && value.len > 0)
			timestamp_put_text(out, value_as_integer(value), ' ');
		else
			value_put_text(out, type, value);
		buffer_put_u8(out, '"');
	}
}

void
value_put_json(struct buffer *out, const struct type *type, struct slice value)
{
	put_value(out, type, value, SIZE_MAX);
}

bool
value_put_json_within(struct buffer *out, const struct type *type, struct slice value, size_t limit)
{
	put_value(out, type, value, limit);
	return out->len <= limit;
}
