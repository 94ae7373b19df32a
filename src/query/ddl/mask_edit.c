/* mask_edit.c: MASKED WITH. */
#include "cql/print.h"
#include "query/ddl/schema_edit.h"
#include "query/expr/selector.h"
#include "query/functions/masks.h"
#include "types/type_name.h"

/* The column's table may not exist yet, so the call is compiled against one that has only it. */
static struct error *
compile_call(struct schema_edit *edit, const struct table *alone, const struct ast_expr *mask,
	     const struct expr **call)
{
	struct arena *arena = edit->arena;
	struct ast_expr column = {AST_EXPR_COLUMN, .name.name = alone->columns->name};
	struct ast_expr syntax = *mask;
	syntax.operands = (ast_exprs){0};
	vec_push(arena, &syntax.operands, &column);
	vec_for_each(argument, &mask->operands)
		vec_push(arena, &syntax.operands, *argument);
	struct planner planner = {arena, edit->service, edit->schema, edit->keyspace};
	vec_push(arena, &planner.uses, alone);
	struct selectors selectors = selectors_of(&planner, alone);
	return selector_compile(&planner, &selectors, &syntax, NULL, call);
}

static struct error *
check_call(struct arena *arena, const struct ast_expr *mask, const struct column *column,
	   const struct expr *call)
{
	const char *text = cql_expr_text(arena, mask);
	if (call->kind == EXPR_AGGREGATE)
		return error_invalid(
			arena, "Aggregate function %s cannot be used for masking table columns",
			text);
	if (call->kind != EXPR_CALL || !function_is_mask(call->function))
		return error_invalid(
			arena, "Not-masking function %s cannot be used for masking table columns",
			text);
	const char *given = type_name(arena, call->type), *wanted = type_name(arena, column->type);
	if (strcmp(given, wanted) != 0)
		return error_invalid(
			arena,
			"Masking function %s return type is %s. This is different to "
			"the type of the masked column %s of type %s. Masking functions "
			"can only be attached to table columns if they return the same "
			"data type as the masked column.",
			text, given, column->name, wanted);
	return NULL;
}

struct error *
edit_column_mask(struct schema_edit *edit, const struct ast_expr *mask, struct column *column)
{
	struct arena *arena = edit->arena;
	column->mask = (struct column_mask){0};
	if (mask == NULL)
		return NULL;
	struct table_draft draft =
		table_draft_new(arena, (struct uuid){0}, edit->keyspace, edit->name);
	table_draft_add_column(&draft, column->name, column->type, COLUMN_PARTITION_KEY);
	SCOPED(table_release) const struct table *alone = table_build(&draft);
	const struct expr *call;
	TRY(compile_call(edit, alone, mask, &call));
	TRY(check_call(arena, mask, column, call));

	size_t count = call->operand_count - 1;
	const struct type **types = arena_array(arena, const struct type *, count);
	struct slice *arguments = arena_array(arena, struct slice, count);
	for (size_t i = 0; i < count; i++) {
		const struct expr *operand = call->operands[i + 1];
		TRY(expr_evaluate(operand, &(struct expr_context){arena}, &arguments[i]));
		types[i] = type_copy(arena, call->function->parameters[i + 1]);
	}
	column->mask = (struct column_mask){call->function->name, count, types, arguments};
	/* A mask that cannot work is refused now, and not at each read. */
	struct slice nothing = SLICE_NULL;
	return column_mask_apply(arena, column, &nothing);
}
