#include "query/expr/selector.h"

#include "query/expr/node.h"
#include "types/type_name.h"

static struct compiler
selector_compiler(struct planner *planner, const struct table *table, struct selectors *selectors)
{
	return (struct compiler){.planner = planner,
				 .arena = planner->arena,
				 .keyspace = table->keyspace,
				 .table_name = table->name,
				 .table = table,
				 .selectors = selectors};
}

struct selectors
selectors_of(struct planner *planner, const struct table *table)
{
	return (struct selectors){table, arena_array(planner->arena, uint8_t, table->column_count)};
}

struct error *
selector_compile(struct planner *planner, struct selectors *selectors,
		 const struct ast_expr *syntax, const struct type *expected,
		 const struct expr **selector)
{
	SCOPED(compiler_clear)
	struct compiler compiler = selector_compiler(planner, selectors->table, selectors);
	struct node node;
	TRY(node_annotate(&compiler, syntax, true, &node));
	return node_compile(&compiler, &node, SELECTOR_MARKER_NAME, expected, selector);
}

const struct expr *
selector_of_column(struct planner *planner, struct selectors *selectors,
		   const struct column *column)
{
	struct compiler compiler = selector_compiler(planner, selectors->table, selectors);
	return compile_column(&compiler, column);
}

struct error *
selector_name(struct planner *planner, const struct table *table, const struct ast_expr *syntax,
	      struct slice *name)
{
	if (syntax->kind == AST_EXPR_COLUMN) {
		*name = slice_of_string(syntax->name.name);
		return NULL;
	}
	SCOPED(compiler_clear) struct compiler compiler = selector_compiler(planner, table, NULL);
	struct node node;
	TRY(node_annotate(&compiler, syntax, true, &node));
	*name = node_name(&compiler, &node);
	return NULL;
}

static bool
is_monotonic(const struct expr *call)
{
	for (size_t i = 1; i < call->operand_count; i++) {
		if (expr_reads_rows(call->operands[i]))
			return false;
	}
	return call->function->flags & FUNCTION_MONOTONIC;
}

struct error *
selector_grouping_column(struct planner *planner, const struct table *table,
			 const struct expr *selector, const struct column **column)
{
	struct arena *arena = planner->arena;
	if (selector->kind == EXPR_AGGREGATE)
		return error_invalid(arena,
				     "Aggregate functions are not supported within the GROUP BY "
				     "clause, got: system.%s",
				     selector->function->name);
	if (!expr_reads_rows(selector))
		return error_invalid(
			arena,
			"GROUP BY functions must have one clustering column name as parameter");
	for (; selector->kind == EXPR_CALL; selector = selector->operands[0]) {
		if (!is_monotonic(selector))
			return error_invalid(arena,
					     "Only monotonic functions are supported in the GROUP "
					     "BY clause. Got: %s ",
					     function_signature(arena, selector->function));
	}
	if (selector->kind != EXPR_COLUMN)
		return error_invalid(arena, "Only column names and monotonic scalar functions are "
					    "supported in the GROUP BY clause.");
	*column = &table->columns[selector->index];
	return NULL;
}
