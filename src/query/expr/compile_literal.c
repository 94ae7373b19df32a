/* compile_literal.c: constants, and collection, tuple, UDT and vector literals. */
#include "query/expr/node.h"
#include "types/literal.h"
#include "types/scanner.h"
#include "types/type_name.h"

static struct error *
compile_current_timestamp(struct compiler *compiler, const char *name, const struct expr **expr)
{
	static const struct ast_expr call = {.kind = AST_EXPR_CALL,
					     .name = {NULL, "current_timestamp"}};
	return node_compile(compiler, &(struct node){.syntax = &call}, name,
			    type_native(TYPE_TIMESTAMP), expr);
}

struct error *
compile_constant(struct compiler *compiler, struct node *node, const char *name,
		 const struct type *type, const struct expr **expr)
{
	static const char *const constant_names[] = {
		[AST_CONSTANT_STRING] = "STRING",     [AST_CONSTANT_INTEGER] = "INTEGER",
		[AST_CONSTANT_FLOAT] = "FLOAT",	      [AST_CONSTANT_BOOLEAN] = "BOOLEAN",
		[AST_CONSTANT_UUID] = "UUID",	      [AST_CONSTANT_HEX] = "HEX",
		[AST_CONSTANT_DURATION] = "DURATION",
	};
	struct arena *arena = compiler->arena;
	const struct ast_expr *syntax = node->syntax;
	struct slice value = SLICE_NULL;
	if (syntax->kind == AST_EXPR_NULL) {
		if (!node_is_assignable(compiler, node, type))
			return error_invalid(arena,
					     "Invalid null value for counter increment/decrement");
	} else if (!node_is_assignable(compiler, node, type)) {
		return error_invalid(arena, "Invalid %s constant (%.*s) for \"%s\" of type %s",
				     constant_names[syntax->constant], SLICE_PRINT(syntax->text),
				     name, type_name(arena, type));
	} else if (type->kind == TYPE_TIMESTAMP && text_is_word(syntax->text, "now")) {
		return compile_current_timestamp(compiler, name, expr);
	} else {
		bool is_hex = syntax->constant == AST_CONSTANT_HEX;
		TRY(value_parse(arena, is_hex ? type_native(TYPE_BLOB) : type, syntax->text,
				&value));
	}
	*expr = expr_constant(arena, type, value);
	return NULL;
}

static struct error *
wrong_shape(struct arena *arena, const struct node *node, const char *name, const struct type *type)
{
	static const char *const shapes[] = {[AST_EXPR_LIST] = "list",
					     [AST_EXPR_SET] = "set",
					     [AST_EXPR_MAP] = "map",
					     [AST_EXPR_USER_TYPE] = "user type",
					     [AST_EXPR_TUPLE] = "tuple type"};
	const char *spelled = type_name(arena, type);
	enum ast_expr_kind kind = node->syntax->kind;
	if (kind == AST_EXPR_TUPLE && type->kind == TYPE_TUPLE)
		return error_invalid(arena,
				     "Invalid tuple literal for %s: too many elements. Type %s "
				     "expects %zu but got %zu",
				     name, spelled, type->parameter_count, node->count);
	struct error *error = error_invalid(arena, "Invalid %s literal for %s of type %s",
					    shapes[kind], name, spelled);
	if (kind == AST_EXPR_LIST)
		return error_prefix(
			arena, error,
			"Unexpected receiver type '%s'; only list and vector are expected",
			spelled);
	return error;
}

static struct error *
wrong_operand(struct compiler *compiler, const struct node *node, size_t index, const char *name,
	      const struct type *type)
{
	struct arena *arena = compiler->arena;
	const char *wanted = type_name(arena, literal_operand_type(node, type, index));
	if (type->kind == TYPE_TUPLE)
		return error_invalid(
			arena, "Invalid tuple literal for %s: component %zu is not of type %s",
			name, index, wanted);
	if (type->kind == TYPE_UDT)
		return error_invalid(arena,
				     "Invalid user type literal for %s: field %s is not of type %s",
				     name, node->operands[index - 1].syntax->name.name, wanted);
	return error_invalid(arena, "Invalid %s literal for %s: %s %s is not of type %s",
			     type_kind_name(type->kind), name,
			     type->kind == TYPE_MAP && index % 2 == 0 ? "key" : "value",
			     node_text(compiler, &node->operands[index]), wanted);
}

static struct error *
check_literal(struct compiler *compiler, struct node *node, const char *name,
	      const struct type *type)
{
	struct arena *arena = compiler->arena;
	if (!literal_has_shape(node, type))
		return wrong_shape(arena, node, name, type);
	if (type->kind == TYPE_VECTOR && node->count != type->dimension)
		return error_invalid(arena,
				     "Invalid vector literal for %s of type %s; expected %zu "
				     "elements, but given %zu",
				     name, type_name(arena, type), type->dimension, node->count);
	if (type->kind == TYPE_SET && type->parameters[0]->kind == TYPE_DURATION)
		return error_invalid(arena, "Durations are not allowed inside sets: %s",
				     type_name(arena, type));
	for (size_t i = 0; i < node->count; i++) {
		const struct type *wanted = literal_operand_type(node, type, i);
		if (wanted != NULL && !node_is_assignable(compiler, &node->operands[i], wanted))
			return wrong_operand(compiler, node, i, name, type);
		if (wanted == NULL && i % 2 == 1)
			return error_invalid(arena,
					     "Unknown field '%s' in value of user defined type %s",
					     node->operands[i - 1].syntax->name.name, type->name);
	}
	return NULL;
}

/* What a marker there, or a message about it, is called. */
static const char *
operand_name(struct arena *arena, const struct node *node, size_t index, const char *name,
	     const struct type *type)
{
	if (node->in_selector)
		return name;
	if (type->kind == TYPE_TUPLE)
		return arena_printf(arena, "%s[%zu]", name, index);
	if (type->kind == TYPE_UDT)
		return arena_printf(arena, "%s.%s", name,
				    node->operands[index - 1].syntax->name.name);
	return arena_printf(arena, "%s(%s)",
			    type->kind == TYPE_MAP && index % 2 == 0 ? "key" : "value", name);
}

static struct error *
compile_fields(struct compiler *compiler, struct node *node, const char *name,
	       const struct type *type, const struct expr **fields)
{
	for (size_t i = 0; i < type->parameter_count; i++)
		fields[i] = expr_constant(compiler->arena, type->parameters[i], SLICE_NULL);
	for (size_t i = 1; i < node->count; i += 2) {
		int field = type_field_index(type, node->operands[i - 1].syntax->name.name);
		TRY(node_compile(compiler, &node->operands[i],
				 operand_name(compiler->arena, node, i, name, type),
				 type->parameters[field], &fields[field]));
	}
	return NULL;
}

static struct error *
compile_items(struct compiler *compiler, struct node *node, const char *name,
	      const struct type *type, const struct expr **items)
{
	const char *names[2];
	for (size_t i = 0; i < node->count; i++) {
		if (i < 2 || type->kind == TYPE_TUPLE)
			names[i % 2] = operand_name(compiler->arena, node, i, name, type);
		TRY(node_compile(compiler, &node->operands[i], names[i % 2],
				 literal_operand_type(node, type, i), &items[i]));
		if (type_is_collection(type) && !node->in_selector && expr_has_marker(items[i]))
			return error_invalid(
				compiler->arena,
				"Invalid %s literal for %s: bind variables are not supported "
				"inside collection literals. Bind the whole collection instead",
				type_kind_name(type->kind), name);
	}
	return NULL;
}

struct error *
compile_composite(struct compiler *compiler, struct node *node, const char *name,
		  const struct type *type, const struct expr **result)
{
	TRY(check_literal(compiler, node, name, type));
	const struct expr **operands;
	size_t count = type->kind == TYPE_UDT ? type->parameter_count : node->count;
	struct expr *expr = expr_new(compiler->arena, EXPR_COMPOSITE, type, count, &operands);
	expr->holds_nulls = node->in_selector;
	TRY((type->kind == TYPE_UDT ? compile_fields : compile_items)(compiler, node, name, type,
								      operands));
	*result = expr;
	if (!expr_has_constant_operands(expr))
		return NULL;
	struct slice value;
	struct error *error =
		expr_evaluate_tree(expr, &(struct expr_context){.arena = compiler->arena}, &value);
	/* A selector's fails only when it meets a row. */
	if (error != NULL)
		return node->in_selector ? NULL : error;
	*result = expr_constant(compiler->arena, type, value);
	return NULL;
}
