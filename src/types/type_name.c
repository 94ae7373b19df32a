/* type_name.c: CQL's spelling of types. */
#include "types/type_name.h"

static const char *const kind_names[] = {
	[TYPE_ASCII] = "ascii",
	[TYPE_BIGINT] = "bigint",
	[TYPE_BLOB] = "blob",
	[TYPE_BOOLEAN] = "boolean",
	[TYPE_COUNTER] = "counter",
	[TYPE_DATE] = "date",
	[TYPE_DECIMAL] = "decimal",
	[TYPE_DOUBLE] = "double",
	[TYPE_DURATION] = "duration",
	[TYPE_EMPTY] = "empty",
	[TYPE_FLOAT] = "float",
	[TYPE_INET] = "inet",
	[TYPE_INT] = "int",
	[TYPE_SMALLINT] = "smallint",
	[TYPE_TEXT] = "text",
	[TYPE_TIME] = "time",
	[TYPE_TIMESTAMP] = "timestamp",
	[TYPE_TIMEUUID] = "timeuuid",
	[TYPE_TINYINT] = "tinyint",
	[TYPE_UUID] = "uuid",
	[TYPE_VARINT] = "varint",
	[TYPE_LIST] = "list",
	[TYPE_SET] = "set",
	[TYPE_MAP] = "map",
	[TYPE_TUPLE] = "tuple",
	[TYPE_UDT] = "udt",
	[TYPE_VECTOR] = "vector",
};

const char *
type_kind_name(enum type_kind kind)
{
	return kind_names[kind];
}

static void
put_parameters(struct buffer *out, const struct type *type)
{
	for (size_t i = 0; i < type->parameter_count; i++) {
		buffer_put_string(out, i == 0 ? "<" : ", ");
		type_put_name(out, type->parameters[i]);
	}
	if (type->kind == TYPE_VECTOR)
		buffer_printf(out, ", %zu", type->dimension);
	if (type->parameter_count > 0)
		buffer_put_u8(out, '>');
}

void
type_put_name(struct buffer *out, const struct type *type)
{
	bool says_frozen = type->frozen && type->kind != TYPE_VECTOR;
	if (says_frozen)
		buffer_put_string(out, "frozen<");
	if (type->kind == TYPE_UDT) {
		udt_name_put(out, type->name);
	} else {
		buffer_put_string(out, kind_names[type->kind]);
		put_parameters(out, type);
	}
	if (says_frozen)
		buffer_put_u8(out, '>');
}

const char *
type_name(struct arena *arena, const struct type *type)
{
	if (type_is_native(type))
		return kind_names[type->kind];
	struct buffer out = buffer_in(arena);
	type_put_name(&out, type);
	return buffer_string(&out);
}

const struct type *
type_native_named(const char *name)
{
	for (size_t kind = 0; kind < TYPE_NATIVE_COUNT; kind++) {
		if (kind != TYPE_EMPTY && strcmp(name, kind_names[kind]) == 0)
			return type_native(kind);
	}
	return strcmp(name, "varchar") == 0 ? type_native(TYPE_TEXT) : NULL;
}
