#include "cli/transfer/text/value_write.h"

#include <math.h>
#include <netinet/in.h>

#include "types/calendar.h"
#include "types/composite.h"
#include "types/json.h"
#include "types/literal.h"
#include "types/value.h"

/* Whether only its bytes can say what it is. */
static bool
has_no_spelling(const struct type *type, struct slice value)
{
	if (type->kind == TYPE_INET && value.len == sizeof(struct in6_addr)) {
		struct in6_addr address;
		memcpy(&address, value.ptr, value.len);
		return IN6_IS_ADDR_V4MAPPED(&address);
	}
	if (type->kind == TYPE_TIME)
		return (uint64_t)value_as_integer(value) >= NANOS_PER_DAY;
	return value.len == 0 && !type_is_text(type);
}

static void
write_as_string(struct buffer *out, const struct type *type, struct slice value)
{
	if (type_is_text(type)) {
		json_put_string(out, value);
	} else if (type_is_native(type)) {
		buffer_put_u8(out, '"');
		value_write(out, type, value);
		buffer_put_u8(out, '"');
	} else {
		SCOPED(buffer_free) struct buffer text = {0};
		value_write(&text, type, value);
		json_put_string(out, buffer_slice(&text));
	}
}

static void
write_composite(struct buffer *out, const struct type *type, struct slice value)
{
	bool is_object = type->kind == TYPE_MAP || type->kind == TYPE_UDT;
	buffer_put_u8(out, is_object ? '{' : '[');
	struct composite_iterator items = composite_iterate(type, value);
	for (struct slice item; composite_next(&items, &item);) {
		size_t index = items.index - 1;
		bool is_key = type->kind == TYPE_MAP && index % 2 == 0;
		if (index > 0)
			buffer_put_u8(out, type->kind == TYPE_MAP && !is_key ? ':' : ',');
		if (type->kind == TYPE_UDT) {
			json_put_string(out, slice_of_string(type->field_names[index]));
			buffer_put_u8(out, ':');
		}
		(is_key ? write_as_string : value_write_json)(out, composite_item_type(type, index),
							      item);
	}
	buffer_put_u8(out, is_object ? '}' : ']');
}

void
value_write(struct buffer *out, const struct type *type, struct slice value)
{
	if (has_no_spelling(type, value))
		value_put_text(out, type_native(TYPE_BLOB), value);
	else if (type_is_native(type))
		value_put_text(out, type, value);
	else
		write_composite(out, type, value);
}

void
value_write_json(struct buffer *out, const struct type *type, struct slice value)
{
	bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
	bool is_bare = is_real ? isfinite(value_as_double(value))
			       : !type_is_native(type) || type_is_number(type) ||
					 type->kind == TYPE_BOOLEAN;
	if (slice_is_null(value))
		buffer_put_string(out, "null");
	else if (is_bare && value.len > 0)
		value_write(out, type, value);
	else
		write_as_string(out, type, value);
}
