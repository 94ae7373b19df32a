/* fit.c: how well an expression suits a type. */
#include "query/expr/node.h"
#include "types/composite.h"

/* Whether a value is frozen matters to a column, not to what is assigned to it. */
enum fit
type_fit(const struct type *type, const struct type *receiver)
{
	if (type_equal_ignoring_frozen(type, receiver))
		return FIT_EXACT;
	struct type alike = *type;
	if (!type_is_native(type) && type->kind == receiver->kind)
		alike.frozen = receiver->frozen;
	return type_accepts_values_of(receiver, &alike) ? FIT_WEAK : FIT_NONE;
}

static bool
constant_spells(enum ast_constant_kind constant, const struct type *type)
{
	enum type_kind kind = type->kind;
	if (kind == TYPE_TUPLE)
		return constant != AST_CONSTANT_HEX;
	bool is_instant = kind == TYPE_DATE || kind == TYPE_TIME || kind == TYPE_TIMESTAMP;
	switch (constant) {
	case AST_CONSTANT_STRING:
		return type_is_text(type) || is_instant || kind == TYPE_INET;
	case AST_CONSTANT_INTEGER:
		return type_is_number(type) || is_instant || kind == TYPE_DURATION;
	case AST_CONSTANT_FLOAT:
		return type_is_number(type) && !type_is_integer(type);
	case AST_CONSTANT_BOOLEAN:
		return kind == TYPE_BOOLEAN;
	case AST_CONSTANT_UUID:
		return kind == TYPE_UUID || kind == TYPE_TIMEUUID;
	case AST_CONSTANT_HEX:
		return kind == TYPE_BLOB;
	default:
		return kind == TYPE_DURATION;
	}
}

static bool
constant_is_assignable(const struct node *node, const struct type *type)
{
	if (node->syntax->kind == AST_EXPR_NULL)
		return type->kind != TYPE_COUNTER;
	if (node->syntax->constant == AST_CONSTANT_HEX && type->kind == TYPE_TINYINT)
		return node->syntax->text.len == strlen("0x00");
	return constant_spells(node->syntax->constant, type);
}

bool
literal_has_shape(const struct node *node, const struct type *type)
{
	switch (node->syntax->kind) {
	case AST_EXPR_LIST:
		return type->kind == TYPE_LIST || type->kind == TYPE_VECTOR;
	case AST_EXPR_SET:
		return type->kind == TYPE_SET || (type->kind == TYPE_MAP && node->count == 0);
	case AST_EXPR_MAP:
		return type->kind == TYPE_MAP;
	case AST_EXPR_USER_TYPE:
		return type->kind == TYPE_UDT || (type->kind == TYPE_MAP && node->in_selector);
	default:
		return type->kind == TYPE_TUPLE && node->count <= type->parameter_count;
	}
}

const struct type *
literal_operand_type(const struct node *node, const struct type *type, size_t index)
{
	if (type->kind != TYPE_UDT)
		return composite_item_type(type, index);
	int field = index % 2 == 0
			    ? -1
			    : type_field_index(type, node->operands[index - 1].syntax->name.name);
	return field < 0 ? NULL : type->parameters[field];
}

static enum fit
literal_fit(struct compiler *compiler, struct node *node, const struct type *receiver)
{
	if (node_is_parentheses(node, receiver))
		return node_fit(compiler, &node->operands[0], receiver);
	if (!literal_has_shape(node, receiver))
		return FIT_NONE;
	bool has_fields = type_has_fields(receiver);
	enum fit worst = has_fields || node->count == 0 ? FIT_WEAK : FIT_EXACT;
	for (size_t i = 0; i < node->count && worst != FIT_NONE; i++) {
		const struct type *type = literal_operand_type(node, receiver, i);
		enum fit fit = type ? node_fit(compiler, &node->operands[i], type) : FIT_WEAK;
		worst = MIN(worst, fit);
	}
	return worst;
}

/* A call that cannot be resolved passes, so that compiling it gives the reason. */
static enum fit
term_call_fit(struct compiler *compiler, struct node *node, const struct type *receiver)
{
	const struct function *function = node_try_resolve(compiler, node, receiver);
	if (function == NULL || function->specialize != NULL)
		return FIT_WEAK;
	return type_fit(function->result, receiver);
}

static enum fit
test_fit(struct compiler *compiler, struct node *node, const struct type *receiver)
{
	switch (node->syntax->kind) {
	case AST_EXPR_MARKER:
		return FIT_WEAK;
	case AST_EXPR_NULL:
	case AST_EXPR_CONSTANT:
		if (!constant_is_assignable(node, receiver))
			return FIT_NONE;
		return node_natural_type(compiler, node) == receiver ? FIT_EXACT : FIT_WEAK;
	case AST_EXPR_LIST:
	case AST_EXPR_SET:
	case AST_EXPR_MAP:
	case AST_EXPR_USER_TYPE:
	case AST_EXPR_TUPLE:
		return literal_fit(compiler, node, receiver);
	default:
		if (node->type != NULL)
			return type_fit(node->type, receiver);
		return node_is_call(node) ? term_call_fit(compiler, node, receiver) : FIT_WEAK;
	}
}

enum fit
node_fit(struct compiler *compiler, struct node *node, const struct type *receiver)
{
	if (!type_is_native(receiver))
		return test_fit(compiler, node, receiver);
	if (node->native_fits[receiver->kind] == FIT_UNTESTED)
		node->native_fits[receiver->kind] = (uint8_t)test_fit(compiler, node, receiver);
	return node->native_fits[receiver->kind];
}

bool
node_is_assignable(struct compiler *compiler, struct node *node, const struct type *receiver)
{
	/* Telling a weak fit from an exact one is the costly part for a constant. */
	if (node->syntax->kind == AST_EXPR_CONSTANT)
		return constant_is_assignable(node, receiver);
	return node_fit(compiler, node, receiver) != FIT_NONE;
}
