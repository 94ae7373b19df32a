/* type.c: building types and asking what they hold. */
#include "types/type.h"

#define NATIVE(type_kind) [type_kind] = {.kind = (type_kind)}

const struct type type_natives[TYPE_NATIVE_COUNT] = {
	NATIVE(TYPE_ASCII),	NATIVE(TYPE_BIGINT),   NATIVE(TYPE_BLOB),    NATIVE(TYPE_BOOLEAN),
	NATIVE(TYPE_COUNTER),	NATIVE(TYPE_DATE),     NATIVE(TYPE_DECIMAL), NATIVE(TYPE_DOUBLE),
	NATIVE(TYPE_DURATION),	NATIVE(TYPE_EMPTY),    NATIVE(TYPE_FLOAT),   NATIVE(TYPE_INET),
	NATIVE(TYPE_INT),	NATIVE(TYPE_SMALLINT), NATIVE(TYPE_TEXT),    NATIVE(TYPE_TIME),
	NATIVE(TYPE_TIMESTAMP), NATIVE(TYPE_TIMEUUID), NATIVE(TYPE_TINYINT), NATIVE(TYPE_UUID),
	NATIVE(TYPE_VARINT),
};

/* A type like @shape, with its own arrays and names. */
static const struct type *
build(struct arena *arena, struct type shape)
{
	size_t count = shape.parameter_count;
	const struct type **parameters = arena_array(arena, const struct type *, count);
	bool freezes = shape.frozen && shape.kind != TYPE_VECTOR;
	uint64_t depth = 0;
	uint64_t nodes = count;
	for (size_t i = 0; i < count; i++) {
		parameters[i] =
			freezes ? type_freeze(arena, shape.parameters[i]) : shape.parameters[i];
		depth = MAX(depth, parameters[i]->depth);
		nodes += parameters[i]->nodes;
	}
	shape.parameters = parameters;
	shape.depth = (uint16_t)MIN(depth + 1, UINT16_MAX);
	shape.nodes = (uint32_t)MIN(nodes, UINT32_MAX);

	if (shape.kind == TYPE_UDT) {
		const char **field_names = arena_array(arena, const char *, count);
		for (size_t i = 0; i < count; i++)
			field_names[i] = arena_strdup(arena, shape.field_names[i]);
		shape.field_names = field_names;
		shape.keyspace = arena_strdup(arena, shape.keyspace);
		shape.name = arena_strdup(arena, shape.name);
	}
	struct type *type = arena_new(arena, struct type);
	*type = shape;
	return type;
}

static struct type
shape_of(enum type_kind kind, const struct type *const *parameters, size_t count, bool frozen)
{
	return (struct type){
		.kind = kind, .frozen = frozen, .parameter_count = count, .parameters = parameters};
}

const struct type *
type_list(struct arena *arena, const struct type *element, bool frozen)
{
	return build(arena, shape_of(TYPE_LIST, &element, 1, frozen));
}

const struct type *
type_set(struct arena *arena, const struct type *element, bool frozen)
{
	return build(arena, shape_of(TYPE_SET, &element, 1, frozen));
}

const struct type *
type_map(struct arena *arena, const struct type *key, const struct type *value, bool frozen)
{
	const struct type *parameters[] = {key, value};
	return build(arena, shape_of(TYPE_MAP, parameters, 2, frozen));
}

const struct type *
type_tuple(struct arena *arena, const struct type *const *fields, size_t count)
{
	return build(arena, shape_of(TYPE_TUPLE, fields, count, true));
}

const struct type *
type_udt(struct arena *arena, const char *keyspace, const char *name,
	 const char *const *field_names, const struct type *const *fields, size_t count,
	 bool frozen)
{
	struct type shape = shape_of(TYPE_UDT, fields, count, frozen);
	shape.keyspace = keyspace;
	shape.name = name;
	shape.field_names = field_names;
	return build(arena, shape);
}

const struct type *
type_vector(struct arena *arena, const struct type *element, size_t dimension)
{
	struct type shape = shape_of(TYPE_VECTOR, &element, 1, true);
	shape.dimension = dimension;
	return build(arena, shape);
}

const struct type *
type_freeze(struct arena *arena, const struct type *type)
{
	if (!type_is_multi_cell(type))
		return type;
	struct type shape = *type;
	shape.frozen = true;
	return build(arena, shape);
}

const struct type *
type_copy(struct arena *arena, const struct type *type)
{
	if (type_is_native(type))
		return type;
	const struct type **parameters =
		arena_array(arena, const struct type *, type->parameter_count);
	for (size_t i = 0; i < type->parameter_count; i++)
		parameters[i] = type_copy(arena, type->parameters[i]);
	struct type shape = *type;
	shape.parameters = parameters;
	return build(arena, shape);
}

static bool
is_udt_named(const struct type *type, const char *keyspace, const char *name)
{
	return type->kind == TYPE_UDT && strcmp(type->name, name) == 0 &&
	       strcmp(type->keyspace, keyspace) == 0;
}

const struct type *
type_replace_udt(struct arena *arena, const struct type *type, const struct type *udt)
{
	if (!type_uses_udt(type, udt->keyspace, udt->name))
		return type;
	if (is_udt_named(type, udt->keyspace, udt->name)) {
		struct type shape = *udt;
		shape.frozen = type->frozen;
		return build(arena, shape);
	}
	const struct type **parameters =
		arena_array(arena, const struct type *, type->parameter_count);
	for (size_t i = 0; i < type->parameter_count; i++)
		parameters[i] = type_replace_udt(arena, type->parameters[i], udt);
	struct type shape = *type;
	shape.parameters = parameters;
	return build(arena, shape);
}

bool
type_is_integer(const struct type *type)
{
	switch (type->kind) {
	case TYPE_TINYINT:
	case TYPE_SMALLINT:
	case TYPE_INT:
	case TYPE_BIGINT:
	case TYPE_COUNTER:
	case TYPE_VARINT:
		return true;
	default:
		return false;
	}
}

bool
type_is_number(const struct type *type)
{
	return type_is_integer(type) || type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE ||
	       type->kind == TYPE_DECIMAL;
}

size_t
type_integer_size(const struct type *type)
{
	switch (type->kind) {
	case TYPE_TINYINT:
		return 1;
	case TYPE_SMALLINT:
		return 2;
	case TYPE_INT:
	case TYPE_DATE:
		return 4;
	case TYPE_BIGINT:
	case TYPE_COUNTER:
	case TYPE_TIME:
	case TYPE_TIMESTAMP:
		return 8;
	default:
		return 0;
	}
}

/* The protocol gives tinyint, smallint, date and time a length, though theirs never varies. */
size_t
type_fixed_size(const struct type *type)
{
	switch (type->kind) {
	case TYPE_BOOLEAN:
		return 1;
	case TYPE_INT:
	case TYPE_FLOAT:
		return 4;
	case TYPE_BIGINT:
	case TYPE_DOUBLE:
	case TYPE_TIMESTAMP:
		return 8;
	case TYPE_UUID:
	case TYPE_TIMEUUID:
		return 16;
	case TYPE_VECTOR: {
		size_t size;
		if (__builtin_mul_overflow(type_fixed_size(type->parameters[0]), type->dimension,
					   &size))
			return SIZE_MAX;
		return size;
	}
	default:
		return 0;
	}
}

int
type_field_index(const struct type *udt, const char *name)
{
	for (size_t i = 0; i < udt->parameter_count; i++) {
		if (strcmp(udt->field_names[i], name) == 0)
			return (int)i;
	}
	return -1;
}

bool
type_contains(const struct type *type, enum type_kind kind)
{
	bool found = type->kind == kind;
	for (size_t i = 0; !found && i < type->parameter_count; i++)
		found = type_contains(type->parameters[i], kind);
	return found;
}

bool
type_uses_udt(const struct type *type, const char *keyspace, const char *name)
{
	bool found = is_udt_named(type, keyspace, name);
	for (size_t i = 0; !found && i < type->parameter_count; i++)
		found = type_uses_udt(type->parameters[i], keyspace, name);
	return found;
}
