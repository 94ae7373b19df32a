/* value_write.c: a row's values as JSON. */
#include <inttypes.h>
#include <math.h>

#include "http/base64.h"
#include "http/data/tables/values.h"
#include "http/json_writer.h"
#include "types/composite.h"
#include "types/duration.h"
#include "types/literal.h"
#include "types/value.h"

#define NANOS_PER_SECOND UINT64_C(1000000000)

static uint64_t
magnitude(int64_t number)
{
	return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static void
put_units(struct buffer *out, uint64_t count, char unit)
{
	if (count > 0)
		buffer_printf(out, "%" PRIu64 "%c", count, unit);
}

/* As ISO 8601 has it. */
static void
put_duration(struct buffer *out, struct duration duration)
{
	uint64_t months = magnitude(duration.months), nanos = magnitude(duration.nanoseconds);
	uint64_t seconds = nanos / NANOS_PER_SECOND, fraction = nanos % NANOS_PER_SECOND;
	buffer_put_string(out, duration_is_negative(duration) ? "-P" : "P");
	put_units(out, months / 12, 'Y');
	put_units(out, months % 12, 'M');
	put_units(out, magnitude(duration.days), 'D');
	if (nanos == 0) {
		buffer_put_string(out, months == 0 && duration.days == 0 ? "T0S" : "");
		return;
	}
	buffer_put_u8(out, 'T');
	put_units(out, seconds / 3600, 'H');
	put_units(out, seconds / 60 % 60, 'M');
	if (fraction == 0) {
		put_units(out, seconds % 60, 'S');
		return;
	}
	buffer_printf(out, "%" PRIu64 ".%09" PRIu64, seconds % 60, fraction);
	while (out->data[out->len - 1] == '0')
		out->len--;
	buffer_put_u8(out, 'S');
}

static void
put_native(struct buffer *out, const struct type *type, struct slice value)
{
	if (type_is_text(type)) {
		json_put_string(out, value);
		return;
	}
	if (type->kind == TYPE_BLOB) {
		buffer_put_string(out, "{\"$binary\":\"");
		base64_put(out, value);
		buffer_put_string(out, "\"}");
		return;
	}
	bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
	bool is_bare = is_real ? isfinite(value_as_double(value))
			       : type_is_number(type) || type->kind == TYPE_BOOLEAN;
	buffer_put_string(out, is_bare ? "" : "\"");
	if (type->kind == TYPE_DURATION)
		put_duration(out, value_as_duration(value));
	else
		value_put_text(out, type, value);
	buffer_put_string(out, is_bare ? "" : "\"");
}

static void
put_map(struct buffer *out, const struct type *type, struct slice value)
{
	bool is_object = type_is_text(type->parameters[0]);
	buffer_put_u8(out, is_object ? '{' : '[');
	struct composite_iterator items = composite_iterate(type, value);
	for (struct slice key, item;
	     composite_next(&items, &key) && composite_next(&items, &item);) {
		json_begin_value(out, NULL);
		buffer_put_string(out, is_object ? "" : "[");
		row_value_put(out, type->parameters[0], key);
		buffer_put_u8(out, is_object ? ':' : ',');
		row_value_put(out, type->parameters[1], item);
		buffer_put_string(out, is_object ? "" : "]");
	}
	buffer_put_u8(out, is_object ? '}' : ']');
}

static void
put_items(struct buffer *out, const struct type *type, struct slice value)
{
	bool is_object = type->kind == TYPE_UDT;
	buffer_put_u8(out, is_object ? '{' : '[');
	struct composite_iterator items = composite_iterate(type, value);
	struct slice item;
	for (size_t i = 0; composite_next(&items, &item); i++) {
		if (is_object) {
			row_member_put(out, type->field_names[i], type->parameters[i], item);
			continue;
		}
		json_begin_value(out, NULL);
		row_value_put(out, composite_item_type(type, i), item);
	}
	buffer_put_u8(out, is_object ? '}' : ']');
}

/* CQL's empty number or the like has no spelling. */
static bool
is_absent(const struct type *type, struct slice value)
{
	return slice_is_null(value) ||
	       (value.len == 0 && !type_is_text(type) && type->kind != TYPE_BLOB);
}

void
row_value_put(struct buffer *out, const struct type *type, struct slice value)
{
	if (is_absent(type, value))
		buffer_put_string(out, "null");
	else if (type_is_native(type))
		put_native(out, type, value);
	else
		(type->kind == TYPE_MAP ? put_map : put_items)(out, type, value);
}

void
row_member_put(struct buffer *out, const char *name, const struct type *type, struct slice value)
{
	if (is_absent(type, value))
		return;
	json_begin_value(out, name);
	row_value_put(out, type, value);
}
