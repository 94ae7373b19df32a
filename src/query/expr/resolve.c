/* resolve.c: choosing the function that a call means. */
#include "cluster/cluster.h"
#include "query/expr/node.h"
#include "types/type_name.h"

bool
node_is_call(const struct node *node)
{
	enum ast_expr_kind kind = node->syntax->kind;
	return kind == AST_EXPR_CALL || kind == AST_EXPR_CAST || kind == AST_EXPR_NEGATE ||
	       kind == AST_EXPR_ARITHMETIC || kind == AST_EXPR_COUNT_ROWS;
}

static bool
is_native_name(struct ast_name name)
{
	return name.keyspace == NULL || strcmp(name.keyspace, "system") == 0;
}

/* count(1) is count(*). */
static bool
counts_a_constant(const struct node *node)
{
	const struct ast_expr *syntax = node->syntax;
	return node->in_selector && syntax->kind == AST_EXPR_CALL && is_native_name(syntax->name) &&
	       strcmp(syntax->name.name, "count") == 0 && node->count == 1 &&
	       node->operands[0].syntax->kind == AST_EXPR_CONSTANT;
}

static const char *
function_name(struct compiler *compiler, struct node *node)
{
	if (counts_a_constant(node))
		node->count = 0;
	if (node->count == 0 &&
	    (node->syntax->kind == AST_EXPR_COUNT_ROWS || node->syntax->operands.count > 0))
		return "count_rows";
	switch (node->syntax->kind) {
	case AST_EXPR_CAST:
		return arena_printf(&compiler->scratch, "cast_as_%s",
				    type_name(&compiler->scratch, node->written_type));
	case AST_EXPR_NEGATE:
		return "_negate";
	case AST_EXPR_ARITHMETIC:
		return operator_function_name(node->syntax->symbol);
	default:
		return node->syntax->name.name;
	}
}

static struct overloads
find_overloads(struct compiler *compiler, struct node *node)
{
	const char *name = function_name(compiler, node);
	if (!is_native_name(node->syntax->name))
		return (struct overloads){.name = name};
	vec_for_each(known, &compiler->overloads) {
		if (strcmp(known->name, name) == 0)
			return *known;
	}
	struct overloads overloads = overloads_find(&compiler->scratch, name);
	if (overloads.functions.count > 0)
		vec_push(&compiler->scratch, &compiler->overloads, overloads);
	return overloads;
}

static const struct call_site *
call_site(struct compiler *compiler)
{
	if (compiler->site == NULL) {
		struct query_service *service = compiler->planner->service;
		struct call_site *site = arena_new(compiler->arena, struct call_site);
		*site = (struct call_site){compiler->arena, compiler->table,
					   service->cluster->partitioner,
					   &service->last_uuid_ticks};
		compiler->site = site;
	}
	return compiler->site;
}

static enum fit
overload_fit(struct compiler *compiler, struct node *node, const struct type *receiver,
	     const struct function *function)
{
	if (function->parameter_count != node->count ||
	    (receiver != NULL && type_fit(function->result, receiver) == FIT_NONE))
		return FIT_NONE;
	enum fit worst = FIT_EXACT;
	for (size_t i = 0; i < node->count && worst != FIT_NONE; i++) {
		enum fit fit = node_fit(compiler, &node->operands[i], function->parameters[i]);
		worst = MIN(worst, fit);
	}
	return worst;
}

/* Of several operators that fit, the one on the receiver's type wins, unless a marker is an
 * operand. */
static bool
is_receivers_operator(const struct node *node, const struct type *receiver,
		      const struct function *function)
{
	if (node->syntax->kind != AST_EXPR_ARITHMETIC)
		return false;
	for (size_t i = 0; i < node->count; i++) {
		if (function->parameters[i] != receiver ||
		    node->operands[i].syntax->kind == AST_EXPR_MARKER)
			return false;
	}
	return true;
}

/* NULL if none fits, or several do equally well. */
static const struct function *
pick_overload(struct compiler *compiler, struct node *node, const struct type *receiver,
	      const struct overloads *overloads)
{
	const struct function *weak = NULL;
	const struct function *preferred = NULL;
	size_t weak_count = 0;
	vec_for_each(function, &overloads->functions) {
		enum fit fit = overload_fit(compiler, node, receiver, function);
		if (fit == FIT_EXACT)
			return function;
		if (fit == FIT_NONE)
			continue;
		weak = function;
		weak_count++;
		if (is_receivers_operator(node, receiver, function))
			preferred = function;
	}
	return weak_count == 1 ? weak : preferred;
}

/* As the user wrote it. */
static const char *
called_name(struct arena *arena, const struct node *node, const char *name)
{
	if (node->syntax->kind != AST_EXPR_CALL)
		return arena_printf(arena, "system.%s", name);
	const char *keyspace = node->syntax->name.keyspace;
	return keyspace ? arena_printf(arena, "%s.%s", keyspace, name) : name;
}

static struct error *
unknown_function(struct compiler *compiler, struct node *node)
{
	struct arena *arena = compiler->arena;
	if (node->syntax->kind == AST_EXPR_CAST)
		return error_invalid(arena, "%s cannot be cast to %s",
				     node_text(compiler, &node->operands[0]),
				     type_name(arena, node->written_type));
	const char *full = called_name(arena, node, node->syntax->name.name);
	if (node->in_selector)
		return error_invalid(arena, "Unknown function '%s'", full);
	return error_invalid(arena, "Unknown function %s called", full);
}

static struct error *
explain_no_pick(struct compiler *compiler, struct node *node, const struct type *receiver,
		const struct overloads *overloads)
{
	struct arena *arena = compiler->arena;
	struct buffer all = buffer_in(&compiler->scratch);
	struct buffer fitting = buffer_in(&compiler->scratch);
	vec_for_each(function, &overloads->functions) {
		const char *signature = function_signature(&compiler->scratch, function);
		buffer_put_listed(&all, signature);
		if (overload_fit(compiler, node, receiver, function) != FIT_NONE)
			buffer_put_listed(&fitting, signature);
	}
	bool ambiguous = fitting.len > 0;
	if (node->syntax->kind == AST_EXPR_ARITHMETIC) {
		const char *left = node_text(compiler, &node->operands[0]);
		const char *right = node_text(compiler, &node->operands[1]);
		if (ambiguous)
			return error_invalid(arena,
					     "Ambiguous '%c' operation with args %s and %s: use "
					     "type hint to disambiguate, example '(int) ?'",
					     node->syntax->symbol, left, right);
		return error_invalid(arena, "the '%c' operation is not supported between %s and %s",
				     node->syntax->symbol, left, right);
	}
	if (!ambiguous)
		return error_invalid(arena,
				     "Invalid call to function %s, none of its type "
				     "signatures match (known type signatures: %s)",
				     called_name(arena, node, overloads->name),
				     buffer_string(&all));
	if (node->syntax->kind == AST_EXPR_NEGATE)
		return error_invalid(arena, "Ambiguous negation: use type casts to disambiguate");
	return error_invalid(arena,
			     "Ambiguous call to function %s (can be matched by following "
			     "signatures: %s): use type casts to disambiguate",
			     called_name(arena, node, overloads->name), buffer_string(&fitting));
}

/* Complete and check @function, the only one of its name. */
static struct error *
check_sole(struct compiler *compiler, struct node *node, const struct type *receiver,
	   struct function *function)
{
	struct arena *arena = compiler->arena;
	function->site = call_site(compiler);
	if (function->rules != NULL)
		TRY(infer_parameters(compiler, node, receiver, function));
	if (function->specialize != NULL)
		TRY(function->specialize(function, receiver));
	if (node->count != function->parameter_count)
		return error_invalid(arena,
				     "Invalid number of arguments in call to function system.%s: "
				     "%zu required but %zu provided",
				     function->name, function->parameter_count, node->count);
	for (size_t i = 0; i < node->count; i++) {
		if (!node_is_assignable(compiler, &node->operands[i], function->parameters[i]))
			return error_invalid(arena,
					     "Type error: %s cannot be passed as argument %zu of "
					     "function system.%s of type %s",
					     node_text(compiler, &node->operands[i]), i,
					     function->name,
					     type_name(arena, function->parameters[i]));
	}
	return NULL;
}

const struct function *
node_try_resolve(struct compiler *compiler, struct node *node, const struct type *receiver)
{
	struct overloads overloads = find_overloads(compiler, node);
	if (overloads.functions.count != 1)
		return pick_overload(compiler, node, receiver, &overloads);
	struct function *function = arena_new(&compiler->scratch, struct function);
	*function = overloads.functions.items[0];
	return check_sole(compiler, node, receiver, function) == NULL ? function : NULL;
}

struct error *
node_resolve(struct compiler *compiler, struct node *node, const struct type *receiver,
	     const struct function **resolved)
{
	struct arena *arena = compiler->arena;
	struct overloads overloads = find_overloads(compiler, node);
	if (overloads.functions.count == 0)
		return unknown_function(compiler, node);
	struct function *function = arena_new(arena, struct function);
	if (overloads.functions.count == 1) {
		*function = overloads.functions.items[0];
		TRY(check_sole(compiler, node, receiver, function));
	} else {
		const struct function *picked = pick_overload(compiler, node, receiver, &overloads);
		if (picked == NULL)
			return explain_no_pick(compiler, node, receiver, &overloads);
		*function = *picked;
	}
	function->site = call_site(compiler);
	function->name = arena_strdup(arena, function->name);
	struct slice parameters =
		slice_of(function->parameters, function->parameter_count * sizeof(void *));
	function->parameters = (const void *)arena_copy(arena, parameters).ptr;
	*resolved = function;
	return NULL;
}
