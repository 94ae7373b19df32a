/* validate.c: checking and normalizing values that come from outside. */
#include <utf8proc.h>

#include "types/composite.h"
#include "types/duration.h"
#include "types/type_name.h"
#include "types/value.h"

/* The types whose values have one size. */
static const struct {
	uint8_t size;
	bool may_be_empty;
	const char *complaint;
} sized_types[TYPE_NATIVE_COUNT] = {
	[TYPE_BIGINT] = {8, true, "Expected 8 or 0 byte long"},
	[TYPE_BOOLEAN] = {1, true, "Expected 1 or 0 byte value"},
	[TYPE_COUNTER] = {8, true, "Expected 8 or 0 byte long"},
	[TYPE_DATE] = {4, false, "Expected 4 byte long for date"},
	[TYPE_DOUBLE] = {8, true, "Expected 8 or 0 byte value for a double"},
	[TYPE_EMPTY] = {0, true, "EmptyType only accept empty values"},
	[TYPE_FLOAT] = {4, true, "Expected 4 or 0 byte value for a float"},
	[TYPE_INT] = {4, true, "Expected 4 or 0 byte int"},
	[TYPE_SMALLINT] = {2, false, "Expected 2 bytes for a smallint"},
	[TYPE_TIME] = {8, false, "Expected 8 byte long for time"},
	[TYPE_TIMESTAMP] = {8, true, "Expected 8 or 0 byte long for date"},
	[TYPE_TIMEUUID] = {16, true, "UUID should be 16 or 0 bytes"},
	[TYPE_TINYINT] = {1, false, "Expected 1 byte for a tinyint"},
	[TYPE_UUID] = {16, true, "UUID should be 16 or 0 bytes"},
};

/* The position of the first byte from @at on that is not ASCII, or the length. */
static size_t
skip_ascii(struct slice text, size_t at)
{
	const uint64_t high_bits = 0x8080808080808080;
	for (; at + 32 <= text.len; at += 32) {
		const uint8_t *block = text.ptr + at;
		if ((load_le64(block) | load_le64(block + 8) | load_le64(block + 16) |
		     load_le64(block + 24)) &
		    high_bits)
			break;
	}
	while (at + 8 <= text.len && (load_le64(text.ptr + at) & high_bits) == 0)
		at += 8;
	while (at < text.len && text.ptr[at] < 0x80)
		at++;
	return at;
}

static struct error *
validate_text(struct arena *arena, struct slice text)
{
	for (size_t at = skip_ascii(text, 0); at < text.len;) {
		utf8proc_int32_t code_point;
		utf8proc_ssize_t size = utf8proc_iterate(
			text.ptr + at, (utf8proc_ssize_t)(text.len - at), &code_point);
		if (size <= 0)
			return error_invalid(
				arena, "String didn't validate. It is not UTF-8 at byte %zu", at);
		at = skip_ascii(text, at + (size_t)size);
	}
	return NULL;
}

static NOINLINE struct error *
inspect_native(struct arena *arena, enum type_kind kind, struct slice value)
{
	switch (kind) {
	case TYPE_VARINT:
		return NULL;
	case TYPE_TEXT:
		return validate_text(arena, value);
	case TYPE_ASCII: {
		size_t at = skip_ascii(value, 0);
		if (at < value.len)
			return error_invalid(arena, "Invalid byte for ascii: %d",
					     (int8_t)value.ptr[at]);
		return NULL;
	}
	case TYPE_DECIMAL:
		if (value.len > 0 && value.len < 4)
			return error_invalid(arena, "Expected 0 or at least 4 bytes (%zu)",
					     value.len);
		return NULL;
	case TYPE_DURATION:
		return duration_validate(arena, value);
	case TYPE_INET:
		if (value.len != 0 && value.len != 4 && value.len != 16)
			return error_invalid(arena,
					     "Expected 4 or 16 byte inetaddress; got %zu bytes",
					     value.len);
		return NULL;
	case TYPE_TIMEUUID:
		if (value.len == 16 && value.ptr[6] >> 4 != 1)
			return error_invalid(arena, "Invalid version for TimeUUID type: 0x%x",
					     value.ptr[6] >> 4);
		break;
	default:
		break;
	}
	if (value.len == sized_types[kind].size ||
	    (value.len == 0 && sized_types[kind].may_be_empty))
		return NULL;
	return error_invalid(arena, "%s (%zu)", sized_types[kind].complaint, value.len);
}

static inline struct error *
validate_native(struct arena *arena, enum type_kind kind, struct slice value)
{
	bool is_any_of_its_size =
		value.len == sized_types[kind].size && value.len > 0 && kind != TYPE_TIMEUUID;
	return is_any_of_its_size || kind == TYPE_BLOB ? NULL : inspect_native(arena, kind, value);
}

static struct error *
too_short(struct arena *arena, const struct type *type, size_t index)
{
	switch (type->kind) {
	case TYPE_TUPLE:
		return error_invalid(arena, "Not enough bytes to read %zuth component", index);
	case TYPE_UDT:
		return error_invalid(arena, "Not enough bytes to read %zuth field %s", index,
				     type->field_names[index]);
	case TYPE_VECTOR:
		return error_invalid(arena, "Not enough bytes to read a %s",
				     type_name(arena, type));
	default:
		return error_invalid(arena, "Not enough bytes to read a %s",
				     type_kind_name(type->kind));
	}
}

static struct error *
too_long(struct arena *arena, const struct type *type, size_t extra)
{
	switch (type->kind) {
	case TYPE_TUPLE:
	case TYPE_UDT:
		return error_invalid(arena,
				     "Invalid remaining data after end of %s value. Expected %zu "
				     "value%s for %s column, but got more",
				     type->kind == TYPE_UDT ? "UDT" : "tuple",
				     type->parameter_count, type->parameter_count == 1 ? "" : "s",
				     type_name(arena, type));
	case TYPE_VECTOR:
		return error_invalid(arena, "Unexpected %zu extraneous bytes after %s value", extra,
				     type_name(arena, type));
	default:
		return error_invalid(arena, "Unexpected extraneous bytes after %s value",
				     type_kind_name(type->kind));
	}
}

/* Sets @unsorted if, at any depth, a set or map is out of order. */
static struct error *
validate(struct arena *arena, const struct type *type, struct slice value, bool *unsorted)
{
	if (type_is_native(type))
		return validate_native(arena, type->kind, value);
	if (value.len == 0 && type->kind == TYPE_VECTOR)
		return error_invalid(arena, "Invalid empty vector value");
	if (value.len == 0 && type_is_collection(type))
		return too_short(arena, type, 0);
	if (type_is_float_vector(type) && value.len == type->dimension * sizeof(float))
		return NULL;

	bool keyed = type->kind == TYPE_SET || type->kind == TYPE_MAP;
	struct slice last_key = SLICE_NULL;
	struct composite_iterator items = composite_iterate(type, value);
	for (struct slice item; composite_next(&items, &item);) {
		size_t index = items.index - 1;
		if (slice_is_null(item) && type_is_collection(type))
			return error_invalid(arena, "Null value read when not allowed: null is not "
						    "supported inside collections");
		if (slice_is_null(item))
			continue;
		struct error *error =
			validate(arena, composite_item_type(type, index), item, unsorted);
		if (error != NULL && type->kind == TYPE_UDT)
			return error_invalid(arena, "Failure validating the %zuth field %s; %s",
					     index, type->field_names[index], error->message);
		TRY(error);
		if (keyed && index % type->parameter_count == 0) {
			*unsorted |= value_compare(type->parameters[0], last_key, item) >= 0;
			last_key = item;
		}
	}
	if (items.reader.failed)
		return too_short(arena, type, items.index);
	if (reader_left(&items.reader) > 0)
		return too_long(arena, type, reader_left(&items.reader));
	return NULL;
}

static struct slice
sorted(struct arena *arena, const struct type *type, struct slice value)
{
	if (type_is_native(type) || value.len == 0)
		return value;
	size_t count;
	struct slice *items = composite_items(arena, type, value, &count);
	for (size_t i = 0; i < count; i++)
		items[i] = sorted(arena, composite_item_type(type, i), items[i]);
	return composite_build(arena, type, items, count);
}

struct error *
value_validate(struct arena *arena, const struct type *type, struct slice value)
{
	if (slice_is_null(value) || value_is_unset(value))
		return NULL;
	if (likely(type_is_native(type)))
		return validate_native(arena, type->kind, value);
	bool unsorted = false;
	return validate(arena, type, value, &unsorted);
}

static NOINLINE struct error *
normalize_composite(struct arena *arena, const struct type *type, struct slice *value)
{
	bool unsorted = false;
	TRY(validate(arena, type, *value, &unsorted));
	if (unsorted)
		*value = sorted(arena, type, *value);
	return NULL;
}

struct error *
value_normalize(struct arena *arena, const struct type *type, struct slice *value)
{
	if (slice_is_null(*value) || value_is_unset(*value))
		return NULL;
	if (likely(type_is_native(type)))
		return validate_native(arena, type->kind, *value);
	return normalize_composite(arena, type, value);
}
