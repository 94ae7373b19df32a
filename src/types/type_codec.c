/*
 * type_codec.c: the stored form is a byte (the kind, plus 0x80 if frozen), then for a vector its
 * dimension, for a UDT its keyspace and name, for a tuple or UDT the number of fields, and then
 * the parameters, a UDT's each after its name.
 */
#include "types/type_codec.h"

#include "base/text_codec.h"
#include "types/type_name.h"

enum {
	FROZEN_BIT = 0x80,
	OPTION_CUSTOM = 0,
};

/* Each kind's id in the native protocol, and the version that brought it. */
static const struct {
	uint16_t id;
	uint8_t since;
} options[] = {
	[TYPE_ASCII] = {0x01},
	[TYPE_BIGINT] = {0x02},
	[TYPE_BLOB] = {0x03},
	[TYPE_BOOLEAN] = {0x04},
	[TYPE_COUNTER] = {0x05},
	[TYPE_DECIMAL] = {0x06},
	[TYPE_DOUBLE] = {0x07},
	[TYPE_FLOAT] = {0x08},
	[TYPE_INT] = {0x09},
	[TYPE_TIMESTAMP] = {0x0B},
	[TYPE_UUID] = {0x0C},
	[TYPE_TEXT] = {0x0D},
	[TYPE_VARINT] = {0x0E},
	[TYPE_TIMEUUID] = {0x0F},
	[TYPE_INET] = {0x10},
	[TYPE_DATE] = {0x11, 4},
	[TYPE_TIME] = {0x12, 4},
	[TYPE_SMALLINT] = {0x13, 4},
	[TYPE_TINYINT] = {0x14, 4},
	[TYPE_DURATION] = {0x15, 5},
	[TYPE_LIST] = {0x20},
	[TYPE_MAP] = {0x21},
	[TYPE_SET] = {0x22},
	[TYPE_UDT] = {0x30},
	[TYPE_TUPLE] = {0x31},
	[TYPE_EMPTY] = {OPTION_CUSTOM},
	[TYPE_VECTOR] = {OPTION_CUSTOM},
};

void
type_encode(struct buffer *out, const struct type *type)
{
	buffer_put_u8(out, (uint8_t)(type->kind | (type->frozen ? FROZEN_BIT : 0)));
	if (type->kind == TYPE_VECTOR)
		buffer_put_varint(out, type->dimension);
	if (type->kind == TYPE_UDT) {
		buffer_put_text(out, type->keyspace);
		buffer_put_text(out, type->name);
	}
	if (type_has_fields(type))
		buffer_put_varint(out, type->parameter_count);
	for (size_t i = 0; i < type->parameter_count; i++) {
		if (type->kind == TYPE_UDT)
			buffer_put_text(out, type->field_names[i]);
		type_encode(out, type->parameters[i]);
	}
}

static void
put_short_string(struct buffer *out, const char *text)
{
	struct slice bytes = slice_of(text, MIN(strlen(text), UINT16_MAX));
	buffer_put_be16(out, (uint16_t)bytes.len);
	buffer_put(out, bytes);
}

void
type_put_option(struct buffer *out, const struct type *type, unsigned version)
{
	uint16_t id = version < options[type->kind].since ? OPTION_CUSTOM : options[type->kind].id;
	buffer_put_be16(out, id);
	if (id == OPTION_CUSTOM) {
		SCOPED(arena_free) struct arena arena = {0};
		put_short_string(out, type_class_name(&arena, type));
		return;
	}
	if (type->kind == TYPE_UDT) {
		put_short_string(out, type->keyspace);
		put_short_string(out, type->name);
	}
	if (type_has_fields(type))
		buffer_put_be16(out, (uint16_t)type->parameter_count);
	for (size_t i = 0; i < type->parameter_count; i++) {
		if (type->kind == TYPE_UDT)
			put_short_string(out, type->field_names[i]);
		type_put_option(out, type->parameters[i], version);
	}
}

/* The two forms differ only in how they spell kinds, counts and strings. */
struct decoder {
	struct arena *arena;
	struct reader *reader;
	bool is_option;
};

static const struct type *decode(const struct decoder *decoder, unsigned depth);

static const struct type *
refuse(struct reader *reader)
{
	reader_fail(reader);
	return type_native(TYPE_BLOB);
}

static size_t
decode_count(const struct decoder *decoder)
{
	if (!decoder->is_option)
		return reader_count(decoder->reader);
	size_t count = reader_be16(decoder->reader);
	if (count <= reader_left(decoder->reader))
		return count;
	reader_fail(decoder->reader);
	return 0;
}

static const char *
decode_string(const struct decoder *decoder)
{
	return arena_string(decoder->arena, reader_bytes(decoder->reader, decode_count(decoder)));
}

static const struct type *
decode_fields(const struct decoder *decoder, enum type_kind kind, bool frozen, unsigned depth)
{
	const char *keyspace = kind == TYPE_UDT ? decode_string(decoder) : NULL;
	const char *name = kind == TYPE_UDT ? decode_string(decoder) : NULL;
	size_t count = decode_count(decoder);
	if (count > TYPE_NODES_MAX)
		return refuse(decoder->reader);
	const struct type **fields = arena_array(decoder->arena, const struct type *, count);
	const char **names = arena_array(decoder->arena, const char *, count);
	for (size_t i = 0; i < count; i++) {
		names[i] = kind == TYPE_UDT ? decode_string(decoder) : NULL;
		fields[i] = decode(decoder, depth);
		if (decoder->reader->failed)
			return refuse(decoder->reader);
	}
	if (kind == TYPE_TUPLE)
		return type_tuple(decoder->arena, fields, count);
	return type_udt(decoder->arena, keyspace, name, names, fields, count, frozen);
}

static const struct type *
decode_kind(const struct decoder *decoder, size_t kind, bool frozen, unsigned depth)
{
	struct arena *arena = decoder->arena;
	switch (kind) {
	case TYPE_LIST:
		return type_list(arena, decode(decoder, depth), frozen);
	case TYPE_SET:
		return type_set(arena, decode(decoder, depth), frozen);
	case TYPE_MAP: {
		const struct type *key = decode(decoder, depth);
		return type_map(arena, key, decode(decoder, depth), frozen);
	}
	case TYPE_TUPLE:
	case TYPE_UDT:
		return decode_fields(decoder, kind, frozen, depth);
	case TYPE_VECTOR: {
		uint64_t dimension = reader_varint(decoder->reader);
		if (dimension < 1 || dimension > INT32_MAX)
			return refuse(decoder->reader);
		return type_vector(arena, decode(decoder, depth), dimension);
	}
	default:
		return kind < TYPE_NATIVE_COUNT ? type_native(kind) : refuse(decoder->reader);
	}
}

static const struct type *
decode(const struct decoder *decoder, unsigned depth)
{
	if (depth > TYPE_DEPTH_MAX || decoder->reader->failed)
		return refuse(decoder->reader);
	if (!decoder->is_option) {
		uint8_t first = reader_u8(decoder->reader);
		return decode_kind(decoder, first & ~FROZEN_BIT, first & FROZEN_BIT, depth + 1);
	}
	uint16_t id = reader_be16(decoder->reader);
	if (id == OPTION_CUSTOM) {
		const struct type *type;
		if (type_parse_class_name(decoder->arena, slice_of_string(decode_string(decoder)),
					  &type))
			return type_native(TYPE_BLOB);
		return type;
	}
	size_t kind = 0;
	while (kind < ARRAY_SIZE(options) && options[kind].id != id)
		kind++;
	return decode_kind(decoder, kind, depth > 0, depth + 1);
}

const struct type *
type_decode(struct arena *arena, struct reader *reader)
{
	return decode(&(struct decoder){arena, reader, false}, 0);
}

const struct type *
type_read_option(struct arena *arena, struct reader *reader)
{
	return decode(&(struct decoder){arena, reader, true}, 0);
}
