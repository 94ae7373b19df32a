/* type_compatibility.c: when one type may stand for another. */
#include "types/type.h"

typedef bool type_relation(const struct type *type, const struct type *previous);

/* Whether the types have one shape, or @type only adds fields, and @related holds for each part. */
static bool
parameters_are(type_relation *related, const struct type *type, const struct type *previous)
{
	if (type->kind != previous->kind || type->dimension != previous->dimension ||
	    type->parameter_count < previous->parameter_count)
		return false;
	for (size_t i = 0; i < previous->parameter_count; i++) {
		if (!related(type->parameters[i], previous->parameters[i]))
			return false;
	}
	return true;
}

static bool
names_equal(const struct type *a, const struct type *b)
{
	if (a->kind != b->kind || a->parameter_count != b->parameter_count)
		return false;
	if (a->kind != TYPE_UDT)
		return true;
	for (size_t i = 0; i < a->parameter_count; i++) {
		if (strcmp(a->field_names[i], b->field_names[i]) != 0)
			return false;
	}
	return strcmp(a->name, b->name) == 0 && strcmp(a->keyspace, b->keyspace) == 0;
}

bool
type_equal(const struct type *a, const struct type *b)
{
	return a == b ||
	       (a->frozen == b->frozen && names_equal(a, b) && parameters_are(type_equal, a, b));
}

bool
type_equal_ignoring_frozen(const struct type *a, const struct type *b)
{
	return a == b || (names_equal(a, b) && parameters_are(type_equal_ignoring_frozen, a, b));
}

/* Whether every value of @previous is a value of @type, and they sort the same. */
static bool
sorts_like(const struct type *type, const struct type *previous)
{
	if (type->kind == TYPE_BLOB && type_is_text(previous))
		return true;
	if (type->kind == TYPE_TEXT && previous->kind == TYPE_ASCII)
		return true;
	if (type->kind == TYPE_VECTOR)
		return type_equal(type, previous);
	return type->frozen == previous->frozen && parameters_are(sorts_like, type, previous);
}

static bool
native_accepts(enum type_kind kind, enum type_kind previous)
{
	switch (kind) {
	case TYPE_BLOB:
		return true;
	case TYPE_BIGINT:
		return previous == TYPE_TIMESTAMP;
	case TYPE_TIME:
	case TYPE_TIMESTAMP:
		return previous == TYPE_BIGINT;
	case TYPE_DATE:
		return previous == TYPE_INT;
	case TYPE_UUID:
		return previous == TYPE_TIMEUUID;
	case TYPE_VARINT:
		return previous == TYPE_INT || previous == TYPE_BIGINT ||
		       previous == TYPE_TIMESTAMP;
	default:
		return false;
	}
}

bool
type_accepts_values_of(const struct type *type, const struct type *previous)
{
	if (native_accepts(type->kind, previous->kind) || sorts_like(type, previous))
		return true;
	if (type->kind != previous->kind || type->frozen != previous->frozen)
		return false;
	switch (type->kind) {
	case TYPE_MAP:
		return sorts_like(type->parameters[0], previous->parameters[0]) &&
		       type_accepts_values_of(type->parameters[1], previous->parameters[1]);
	case TYPE_LIST:
	case TYPE_TUPLE:
		return parameters_are(type_accepts_values_of, type, previous);
	default:
		return false;
	}
}

bool
type_can_replace_dropped(const struct type *type, const struct type *previous)
{
	if (!type_accepts_values_of(type, previous))
		return false;
	if (type->kind == TYPE_LIST || type->kind == TYPE_MAP) {
		size_t last = type->parameter_count - 1;
		return type_can_replace_dropped(type->parameters[last], previous->parameters[last]);
	}
	if (type->kind == TYPE_BLOB && (type_is_collection(previous) || previous->kind == TYPE_UDT))
		return false;
	return type_fixed_size(type) == type_fixed_size(previous);
}
