#include "query/restrictions/operator.h"

#include "types/value.h"

bool
operator_holds(enum ast_operator op, struct collection_search *left, struct slice right)
{
	if (op == AST_OP_CONTAINS)
		return collection_search_has_value(left, right);
	if (op == AST_OP_CONTAINS_KEY)
		return !slice_is_null(collection_search_key(left, right));
	int order = value_compare(left->type, left->value, right);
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
