/* class_name.c: the Java class names by which drivers and custom types refer to types. */
#include "base/vec.h"
#include "types/hex.h"
#include "types/scanner.h"
#include "types/type_name.h"

#define PACKAGE "org.apache.cassandra.db.marshal."

static const char *const class_names[] = {
	[TYPE_ASCII] = "AsciiType",
	[TYPE_BIGINT] = "LongType",
	[TYPE_BLOB] = "BytesType",
	[TYPE_BOOLEAN] = "BooleanType",
	[TYPE_COUNTER] = "CounterColumnType",
	[TYPE_DATE] = "SimpleDateType",
	[TYPE_DECIMAL] = "DecimalType",
	[TYPE_DOUBLE] = "DoubleType",
	[TYPE_DURATION] = "DurationType",
	[TYPE_EMPTY] = "EmptyType",
	[TYPE_FLOAT] = "FloatType",
	[TYPE_INET] = "InetAddressType",
	[TYPE_INT] = "Int32Type",
	[TYPE_SMALLINT] = "ShortType",
	[TYPE_TEXT] = "UTF8Type",
	[TYPE_TIME] = "TimeType",
	[TYPE_TIMESTAMP] = "TimestampType",
	[TYPE_TIMEUUID] = "TimeUUIDType",
	[TYPE_TINYINT] = "ByteType",
	[TYPE_UUID] = "UUIDType",
	[TYPE_VARINT] = "IntegerType",
	[TYPE_LIST] = "ListType",
	[TYPE_SET] = "SetType",
	[TYPE_MAP] = "MapType",
	[TYPE_TUPLE] = "TupleType",
	[TYPE_UDT] = "UserType",
	[TYPE_VECTOR] = "VectorType",
};

/* Only the outermost frozen type says that it is, and a vector does not count as one. */
static void
put_class(struct buffer *out, const struct type *type, bool inside_frozen)
{
	bool says_frozen = type->frozen && !inside_frozen && type->kind != TYPE_TUPLE &&
			   type->kind != TYPE_VECTOR;
	if (says_frozen)
		buffer_put_string(out, PACKAGE "FrozenType(");
	buffer_printf(out, PACKAGE "%s", class_names[type->kind]);
	if (type_is_native(type))
		return;

	buffer_put_u8(out, '(');
	if (type->kind == TYPE_UDT) {
		buffer_printf(out, "%s,", type->keyspace);
		buffer_put_hex(out, slice_of_string(type->name));
	}
	for (size_t i = 0; i < type->parameter_count; i++) {
		if (i > 0 || type->kind == TYPE_UDT)
			buffer_put_u8(out, ',');
		if (type->kind == TYPE_UDT) {
			buffer_put_hex(out, slice_of_string(type->field_names[i]));
			buffer_put_u8(out, ':');
		}
		put_class(out, type->parameters[i], type->frozen && type->kind != TYPE_VECTOR);
	}
	if (type->kind == TYPE_VECTOR)
		buffer_printf(out, " , %zu", type->dimension);
	buffer_put_string(out, says_frozen ? "))" : ")");
}

const char *
type_class_name(struct arena *arena, const struct type *type)
{
	struct buffer out = buffer_in(arena);
	put_class(&out, type, false);
	return buffer_string(&out);
}

static struct slice
read_word(struct reader *text)
{
	scan_blanks(text);
	const uint8_t *start = text->at;
	while (isalnum(scan_peek(text)) || scan_peek(text) == '.' || scan_peek(text) == '_')
		text->at++;
	struct slice word = slice_of(start, (size_t)(text->at - start));
	scan_blanks(text);
	return word;
}

static const char *
read_hex_name(struct arena *arena, struct reader *text)
{
	struct slice name = SLICE_EMPTY;
	if (!hex_parse(arena, read_word(text), &name))
		reader_fail(text);
	return (const char *)name.ptr;
}

static const struct type *read_class(struct arena *arena, struct reader *text, unsigned depth);

static const struct type *
read_fields(struct arena *arena, struct reader *text, enum type_kind kind, unsigned depth)
{
	VEC(const struct type *) fields = {0};
	VEC(const char *) names = {0};
	const char *keyspace = NULL;
	const char *name = NULL;
	if (kind == TYPE_UDT) {
		keyspace = arena_string(arena, read_word(text));
		scan_expect(text, ',');
		name = read_hex_name(arena, text);
		scan_expect(text, ',');
	}
	do {
		if (kind == TYPE_UDT) {
			vec_push(arena, &names, read_hex_name(arena, text));
			scan_expect(text, ':');
		}
		vec_push(arena, &fields, read_class(arena, text, depth));
	} while (scan_accept(text, ','));
	if (kind == TYPE_TUPLE)
		return type_tuple(arena, fields.items, fields.count);
	return type_udt(arena, keyspace, name, names.items, fields.items, fields.count, false);
}

static const struct type *
read_parameters(struct arena *arena, struct reader *text, enum type_kind kind, unsigned depth)
{
	if (kind == TYPE_TUPLE || kind == TYPE_UDT)
		return read_fields(arena, text, kind, depth);
	const struct type *first = read_class(arena, text, depth);
	if (kind == TYPE_LIST)
		return type_list(arena, first, false);
	if (kind == TYPE_SET)
		return type_set(arena, first, false);
	scan_expect(text, ',');
	if (kind == TYPE_MAP)
		return type_map(arena, first, read_class(arena, text, depth), false);
	int64_t dimension;
	if (!text_to_integer(read_word(text), &dimension) || dimension < 1 || dimension > INT32_MAX)
		reader_fail(text);
	return type_vector(arena, first, (size_t)dimension);
}

static const struct type *
read_class(struct arena *arena, struct reader *text, unsigned depth)
{
	struct slice word = read_word(text);
	if (slice_starts_with(word, SLICE_LITERAL(PACKAGE)))
		word = slice_skip(word, strlen(PACKAGE));
	size_t kind = 0;
	while (kind < ARRAY_SIZE(class_names) &&
	       !slice_equal(word, slice_of_string(class_names[kind])))
		kind++;
	if (kind < TYPE_NATIVE_COUNT)
		return type_native(kind);

	bool frozen = slice_equal(word, SLICE_LITERAL("FrozenType"));
	if ((kind == ARRAY_SIZE(class_names) && !frozen) || depth > 2 * TYPE_DEPTH_MAX) {
		reader_fail(text);
		return type_native(TYPE_BLOB);
	}
	scan_expect(text, '(');
	const struct type *type = frozen ? type_freeze(arena, read_class(arena, text, depth + 1))
					 : read_parameters(arena, text, kind, depth + 1);
	scan_expect(text, ')');
	scan_blanks(text);
	return type;
}

struct error *
type_parse_class_name(struct arena *arena, struct slice text, const struct type **type)
{
	struct reader reader = reader_of(text);
	*type = read_class(arena, &reader, 0);
	if (reader_finished(&reader) && type_is_within_limits(*type))
		return NULL;
	return error_new(arena, ERROR_SYNTAX,
			 "Error setting type %.*s: Unable to find abstract-type class '%.*s': a "
			 "custom type must be the "
			 "class of a CQL type; use blob for other data",
			 SLICE_PRINT(text), SLICE_PRINT(text));
}
