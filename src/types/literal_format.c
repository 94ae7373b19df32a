/* literal_format.c: values as text. */
#include <inttypes.h>

#include "base/uuid.h"
#include "types/calendar.h"
#include "types/composite.h"
#include "types/literal.h"
#include "types/number.h"
#include "types/type_name.h"
#include "types/value.h"

/* As Java does it, without shortening runs of zeros. */
static void
put_inet(struct buffer *out, struct slice address)
{
	if (address.len == 4) {
		buffer_printf(out, "%d.%d.%d.%d", address.ptr[0], address.ptr[1], address.ptr[2],
			      address.ptr[3]);
		return;
	}
	for (size_t i = 0; i + 2 <= address.len; i += 2)
		buffer_printf(out, "%s%x", i > 0 ? ":" : "", load_be16(address.ptr + i));
}

static void
put_big_number(struct buffer *out, enum type_kind kind, struct slice value)
{
	SCOPED(decimal_clear)
	struct decimal decimal =
		kind == TYPE_VARINT ? decimal_of_varint(value) : decimal_of_value(value);
	decimal_put_text(out, &decimal);
}

static void
put_native(struct buffer *out, enum type_kind kind, struct slice value)
{
	if (value.len == 0 && kind != TYPE_BLOB)
		return;
	switch (kind) {
	case TYPE_ASCII:
	case TYPE_TEXT:
		buffer_put(out, value);
		break;
	case TYPE_BLOB:
		buffer_put_string(out, "0x");
		buffer_put_hex(out, value);
		break;
	case TYPE_BOOLEAN:
		buffer_put_string(out, value_as_boolean(value) ? "true" : "false");
		break;
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		real_put_text(out, value_as_double(value), kind == TYPE_FLOAT);
		break;
	case TYPE_VARINT:
	case TYPE_DECIMAL:
		put_big_number(out, kind, value);
		break;
	case TYPE_UUID:
	case TYPE_TIMEUUID:
		buffer_put_string(out, uuid_format(uuid_of_slice(value)).text);
		break;
	case TYPE_INET:
		put_inet(out, value);
		break;
	case TYPE_DATE:
		date_put_text(out, (uint32_t)value_as_integer(value));
		break;
	case TYPE_DURATION:
		duration_put_text(out, value_as_duration(value));
		break;
	case TYPE_TIME:
		time_put_text(out, value_as_integer(value));
		break;
	case TYPE_TIMESTAMP:
		timestamp_put_text(out, value_as_integer(value), 'T');
		break;
	default:
		buffer_printf(out, "%" PRId64, value_as_integer(value));
	}
}

static void
put_composite(struct buffer *out, const struct type *type, struct slice value)
{
	const char *brackets = "{}";
	if (type->kind == TYPE_LIST || type->kind == TYPE_VECTOR)
		brackets = "[]";
	else if (type->kind == TYPE_TUPLE)
		brackets = "()";
	buffer_put_u8(out, (uint8_t)brackets[0]);
	struct composite_iterator items = composite_iterate(type, value);
	for (struct slice item; composite_next(&items, &item);) {
		size_t index = items.index - 1;
		if (index > 0)
			buffer_put_string(out,
					  type->kind == TYPE_MAP && index % 2 == 1 ? ": " : ", ");
		if (type->kind == TYPE_UDT) {
			identifier_put(out, type->field_names[index]);
			buffer_put_string(out, ": ");
		}
		value_put_literal(out, composite_item_type(type, index), item);
	}
	buffer_put_u8(out, (uint8_t)brackets[1]);
}

void
value_put_text(struct buffer *out, const struct type *type, struct slice value)
{
	if (slice_is_null(value))
		buffer_put_string(out, "null");
	else if (type_is_native(type))
		put_native(out, type->kind, value);
	else
		put_composite(out, type, value);
}

void
value_put_literal(struct buffer *out, const struct type *type, struct slice value)
{
	enum type_kind kind = type->kind;
	if (slice_is_null(value) || (value.len == 0 && !type_is_byte_string(type))) {
		buffer_put_string(out, "null");
	} else if (type_is_text(type)) {
		string_literal_put(out, value);
	} else if (kind == TYPE_DATE || kind == TYPE_INET || kind == TYPE_TIME ||
		   kind == TYPE_TIMESTAMP) {
		buffer_put_u8(out, '\'');
		put_native(out, kind, value);
		buffer_put_u8(out, '\'');
	} else {
		value_put_text(out, type, value);
	}
}

const char *
value_literal(struct arena *arena, const struct type *type, struct slice value)
{
	struct buffer out = buffer_in(arena);
	value_put_literal(&out, type, value);
	return buffer_string(&out);
}
