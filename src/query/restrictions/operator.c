#include "query/restrictions/operator.h"

#include "types/composite.h"
#include "types/value.h"

static bool
has_value(const struct type *type, struct slice collection, struct slice wanted)
{
	bool is_map = type->kind == TYPE_MAP;
	struct composite_iterator items = composite_iterate(type, collection);
	for (struct slice item; composite_next(&items, &item);) {
		bool is_key = is_map && items.index % 2 == 1;
		if (!is_key && value_compare(type->parameters[is_map], item, wanted) == 0)
			return true;
	}
	return false;
}

bool
operator_holds(enum ast_operator op, const struct type *type, struct slice left, struct slice right)
{
	if (op == AST_OP_CONTAINS)
		return has_value(type, left, right);
	if (op == AST_OP_CONTAINS_KEY)
		return !slice_is_null(composite_find(type, left, right));
	int order = value_compare(type, left, right);
	switch (op) {
	case AST_OP_EQ:
	case AST_OP_IN:
		return order == 0;
	case AST_OP_NE:
		return order != 0;
	case AST_OP_LT:
		return order < 0;
	case AST_OP_LE:
		return order <= 0;
	case AST_OP_GT:
		return order > 0;
	case AST_OP_GE:
		return order >= 0;
	default:
		UNREACHABLE();
	}
}

struct error *
operator_check_contains(struct arena *arena, enum ast_operator op, struct column_spec target)
{
	if (op == AST_OP_CONTAINS_KEY && target.type->kind != TYPE_MAP)
		return error_invalid(arena, "Cannot use CONTAINS KEY on non-map column %s",
				     target.name);
	if (op == AST_OP_CONTAINS && !type_is_collection(target.type))
		return error_invalid(arena, "Cannot use CONTAINS on non-collection column %s",
				     target.name);
	return NULL;
}

const char *
duration_holders(const struct type *type)
{
	switch (type->kind) {
	case TYPE_TUPLE:
		return "tuples containing durations";
	case TYPE_UDT:
		return "UDTs containing durations";
	case TYPE_VECTOR:
		return "vectors containing durations";
	default:
		return "collections containing durations";
	}
}
