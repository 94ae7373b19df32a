/* compile.c: from a node and the type that it takes to an expression. */
#include "cql/parser.h"
#include "cql/print.h"
#include "query/expr/node.h"
#include "types/type_name.h"

void
compiler_clear(struct compiler *compiler)
{
	arena_free(&compiler->scratch);
}

struct error *
compiler_check_memory(const struct compiler *compiler, size_t bytes)
{
	bytes += compiler->arena->bytes_held + compiler->scratch.bytes_held;
	return unlikely(bytes > CQL_MEMORY_BYTES_MAX) ? cql_too_large(compiler->arena) : NULL;
}

struct expr *
expr_new(struct arena *arena, enum expr_kind kind, const struct type *type, size_t count,
	 const struct expr ***operands)
{
	struct expr *expr = arena_new(arena, struct expr);
	*expr = (struct expr){.kind = kind, .type = type, .operand_count = count};
	if (operands != NULL)
		expr->operands = *operands = arena_array(arena, const struct expr *, count);
	return expr;
}

const struct expr *
expr_constant(struct arena *arena, const struct type *type, struct slice value)
{
	struct expr *expr = expr_new(arena, EXPR_CONSTANT, type, 0, NULL);
	expr->value = value;
	return expr;
}

bool
expr_has_constant_operands(const struct expr *expr)
{
	for (size_t i = 0; i < expr->operand_count; i++) {
		if (expr->operands[i]->kind != EXPR_CONSTANT)
			return false;
	}
	return true;
}

bool
expr_has_marker(const struct expr *expr)
{
	bool found = expr->kind == EXPR_MARKER;
	for (size_t i = 0; !found && i < expr->operand_count; i++)
		found = expr_has_marker(expr->operands[i]);
	return found;
}

bool
expr_reads_rows(const struct expr *expr)
{
	bool found = expr->kind == EXPR_COLUMN || expr->kind == EXPR_AGGREGATE;
	for (size_t i = 0; !found && i < expr->operand_count; i++)
		found = expr_reads_rows(expr->operands[i]);
	return found;
}

static const struct expr *
compile_marker(struct compiler *compiler, const struct ast_expr *syntax, const char *name,
	       const struct type *type)
{
	ASSERT(syntax->marker_index < compiler->planner->variable_count);
	compiler->planner->variables[syntax->marker_index] =
		(struct column_spec){compiler->keyspace, compiler->table_name,
				     syntax->name.name ? syntax->name.name : name, type};
	struct expr *expr = expr_new(compiler->arena, EXPR_MARKER, type, 0, NULL);
	expr->index = syntax->marker_index;
	return expr;
}

static bool
has_aggregate(const struct expr *expr)
{
	bool found = expr->kind == EXPR_AGGREGATE;
	for (size_t i = 0; !found && i < expr->operand_count; i++)
		found = has_aggregate(expr->operands[i]);
	return found;
}

/* A call that fails is kept, to fail when it runs: it may never have to. */
static const struct expr *
fold_call(struct arena *arena, const struct expr *call)
{
	struct slice value;
	if ((call->function->flags & FUNCTION_VOLATILE) || !expr_has_constant_operands(call) ||
	    expr_evaluate_tree(call, &(struct expr_context){.arena = arena}, &value) != NULL)
		return call;
	return expr_constant(arena, call->type, value);
}

static struct error *
compile_function(struct compiler *compiler, struct node *node, const struct function *function,
		 const struct expr **result)
{
	struct arena *arena = compiler->arena;
	bool aggregates = function->flags & FUNCTION_AGGREGATE;
	const struct expr **operands;
	struct expr *expr = expr_new(arena, aggregates ? EXPR_AGGREGATE : EXPR_CALL,
				     function->result, node->count, &operands);
	expr->function = function;

	bool was_inside = compiler->inside_input;
	compiler->inside_input |= aggregates;
	for (size_t i = 0; i < node->count; i++) {
		const char *name = node->in_selector ? SELECTOR_MARKER_NAME
						     : arena_printf(arena, "arg%zu(system.%s)", i,
								    function->name);
		TRY(node_compile(compiler, &node->operands[i], name, function->parameters[i],
				 &operands[i]));
		if (aggregates && has_aggregate(operands[i]))
			return error_invalid(arena, "aggregate functions cannot be used as "
						    "arguments of aggregate functions");
	}
	compiler->inside_input = was_inside;

	if (aggregates) {
		compiler->selectors->has_aggregate = true;
		compiler_add_input(compiler, expr);
	}
	*result = aggregates ? expr : fold_call(arena, expr);
	return NULL;
}

static struct error *
compile_term_call(struct compiler *compiler, struct node *node, const char *name,
		  const struct type *type, const struct expr **expr)
{
	struct arena *arena = compiler->arena;
	const struct function *function;
	TRY(node_resolve(compiler, node, type, &function));
	if (function->flags & FUNCTION_AGGREGATE)
		return error_invalid(arena,
				     "Aggregation function are not supported in the where clause");
	if (type_fit(function->result, type) == FIT_NONE) {
		bool wants_time =
			type->kind == TYPE_TIMESTAMP && strcmp(function->name, "now") == 0;
		return error_invalid(arena,
				     "Type error: cannot assign result of function system.%s (type "
				     "%s) to %s (type %s)%s",
				     function->name, type_name(arena, function->result), name,
				     type_name(arena, type),
				     wants_time ? ". Use current_timestamp()" : "");
	}
	return compile_function(compiler, node, function, expr);
}

static struct error *
compile_term_hint(struct compiler *compiler, struct node *node, const char *name,
		  const struct type *type, const struct expr **expr)
{
	struct arena *arena = compiler->arena;
	struct node *operand = &node->operands[0];
	if (!node_is_assignable(compiler, operand, node->type))
		return error_invalid(arena, "Cannot cast value %s to type %s",
				     node_text(compiler, operand),
				     cql_type_text(arena, node->syntax->type));
	if (type_fit(node->type, type) == FIT_NONE)
		return error_invalid(arena, "Cannot assign value %s to %s of type %s",
				     node_text(compiler, node), name, type_name(arena, type));
	return node_compile(compiler, operand, name, type, expr);
}

static struct error *
compile_selector_hint(struct compiler *compiler, struct node *node, const struct expr **expr)
{
	struct arena *arena = compiler->arena;
	if (!node_is_assignable(compiler, &node->operands[0], node->type)) {
		const char *text = node_text(compiler, node);
		return error_invalid(arena, "Cannot assign value %s to %s of type %s", text, text,
				     type_name(arena, node->type));
	}
	TRY(node_compile(compiler, &node->operands[0], SELECTOR_MARKER_NAME, node->type, expr));
	if ((*expr)->type == node->type)
		return NULL;
	const struct expr **operands;
	const struct expr *operand = *expr;
	*expr = expr_new(arena, EXPR_RETYPE, node->type, 1, &operands);
	operands[0] = operand;
	return NULL;
}

static struct error *
compile_literal(struct compiler *compiler, struct node *node, const char *name,
		const struct type *type, const struct expr **expr)
{
	if (node->type != NULL && (type == NULL || !literal_has_shape(node, type)))
		type = node->type;
	if (type == NULL)
		return untyped_selector(compiler, node);
	if (node_is_parentheses(node, type))
		return node_compile(compiler, &node->operands[0], name, type, expr);
	switch (node->syntax->kind) {
	case AST_EXPR_MARKER:
		*expr = compile_marker(compiler, node->syntax, name, type);
		return NULL;
	case AST_EXPR_CONSTANT:
	case AST_EXPR_NULL:
		return compile_constant(compiler, node, name, type, expr);
	default:
		return compile_composite(compiler, node, name, type, expr);
	}
}

struct error *
node_compile(struct compiler *compiler, struct node *node, const char *name,
	     const struct type *type, const struct expr **expr)
{
	TRY(compiler_check_memory(compiler, 0));
	switch (node->syntax->kind) {
	case AST_EXPR_CONSTANT:
	case AST_EXPR_NULL:
	case AST_EXPR_MARKER:
	case AST_EXPR_LIST:
	case AST_EXPR_SET:
	case AST_EXPR_MAP:
	case AST_EXPR_USER_TYPE:
	case AST_EXPR_TUPLE:
		return compile_literal(compiler, node, name, type, expr);
	case AST_EXPR_TYPE_HINT:
		if (node->in_selector)
			return compile_selector_hint(compiler, node, expr);
		return compile_term_hint(compiler, node, name, type, expr);
	default:
		break;
	}
	if (!node_is_call(node))
		return compile_part(compiler, node, expr);
	if (!node->in_selector)
		return compile_term_call(compiler, node, name, type, expr);
	if (node->function == NULL)
		return node_compile(compiler, &node->operands[0], name, node->type, expr);
	return compile_function(compiler, node, node->function, expr);
}
