#include "query/receiver.h"

static struct column_spec
part_of(struct arena *arena, struct column_spec whole, const char *part, const struct type *type)
{
	whole.name = arena_printf(arena, "%s(%s)", part, whole.name);
	whole.type = type;
	return whole;
}

struct column_spec
receiver_key(struct arena *arena, struct column_spec map)
{
	return part_of(arena, map, "key", map.type->parameters[0]);
}

struct column_spec
receiver_value(struct arena *arena, struct column_spec collection)
{
	const struct type *type = collection.type;
	return part_of(arena, collection, "value", type->parameters[type->kind == TYPE_MAP]);
}

struct column_spec
receiver_index(struct arena *arena, struct column_spec list)
{
	return part_of(arena, list, "idx", type_native(TYPE_INT));
}

struct column_spec
receiver_field(struct arena *arena, struct column_spec udt, size_t field)
{
	udt.name = arena_printf(arena, "%s.%s", udt.name, udt.type->field_names[field]);
	udt.type = udt.type->parameters[field];
	return udt;
}

struct column_spec
receiver_in_list(struct arena *arena, struct column_spec item)
{
	return part_of(arena, item, "in", type_list(arena, item.type, false));
}
