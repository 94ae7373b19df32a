#include "query/expr/preview.h"

static void
add_preview(struct arena *arena, const struct expr *expr, preview_list *previews)
{
	struct slice value;
	if (expr_has_marker(expr) ||
	    expr_evaluate(expr, &(struct expr_context){.arena = arena}, &value) != NULL)
		vec_push(arena, previews, expr);
}

/* A call or a selection checks its other operands when the row gives it null. */
static void
add_with_nulls(struct arena *arena, const struct expr *expr, preview_list *previews)
{
	const struct expr **operands = arena_array(arena, const struct expr *, expr->operand_count);
	bool has_fixed_operand = false;
	for (size_t i = 0; i < expr->operand_count; i++) {
		operands[i] = expr->operands[i];
		if (expr_reads_rows(operands[i]))
			operands[i] = expr_constant(arena, operands[i]->type, SLICE_NULL);
		else
			has_fixed_operand = true;
	}
	if (!has_fixed_operand)
		return;
	struct expr *copy = arena_new(arena, struct expr);
	*copy = *expr;
	copy->operands = operands;
	add_preview(arena, copy, previews);
}

void
preview_plan(struct arena *arena, const struct expr *selector, preview_list *previews)
{
	bool is_wrapping = selector->kind == EXPR_COMPOSITE || selector->kind == EXPR_RETYPE;
	if (!is_wrapping && !expr_reads_rows(selector)) {
		add_preview(arena, selector, previews);
		return;
	}
	bool checks_operands = selector->kind == EXPR_CALL || selector->kind == EXPR_ELEMENT ||
			       selector->kind == EXPR_SLICE;
	for (size_t i = 0; i < selector->operand_count; i++)
		if (!checks_operands || expr_reads_rows(selector->operands[i]))
			preview_plan(arena, selector->operands[i], previews);
	if (checks_operands)
		add_with_nulls(arena, selector, previews);
}

struct error *
previews_run(const preview_list *previews, const struct expr_context *context)
{
	struct slice value;
	vec_for_each(preview, previews)
		TRY(expr_evaluate(*preview, context, &value));
	return NULL;
}
