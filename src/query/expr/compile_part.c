/* compile_part.c: the selectors that read a column, a part of a value, or a cell's time. */
#include "query/expr/node.h"
#include "query/functions/masks.h"

void
compiler_add_input(struct compiler *compiler, struct expr *expr)
{
	if (compiler->inside_input)
		return;
	expr->slot = (uint32_t)compiler->selectors->inputs.count;
	vec_push(compiler->arena, &compiler->selectors->inputs, expr);
}

static const struct expr *
behind_mask(struct arena *arena, const struct column *column, const struct expr *clear)
{
	const struct column_mask *mask = &column->mask;
	const struct expr **operands;
	struct expr *call =
		expr_new(arena, EXPR_CALL, column->type, 1 + mask->argument_count, &operands);
	call->function = column_mask_function(arena, column);
	operands[0] = clear;
	for (size_t i = 0; i < mask->argument_count; i++)
		operands[1 + i] = expr_constant(arena, mask->argument_types[i], mask->arguments[i]);
	return call;
}

const struct expr *
compile_column(struct compiler *compiler, const struct column *column)
{
	struct expr *expr = expr_new(compiler->arena, EXPR_COLUMN, column->type, 0, NULL);
	expr->index = column->index;
	compiler->selectors->column_uses[column->index] |= USES_VALUE;
	compiler_add_input(compiler, expr);
	if (compiler->selectors->applies_masks && column->mask.function != NULL)
		return behind_mask(compiler->arena, column, expr);
	return expr;
}

static struct error *
compile_keys(struct compiler *compiler, struct node *node, struct expr *expr,
	     const struct expr **operands)
{
	struct arena *arena = compiler->arena;
	const struct type *collection = operands[0]->type;
	const struct type *key_type = collection->parameters[0];
	expr->name = node_text(compiler, &node->operands[0]);
	const char *name = arena_printf(arena, "%s(%s)",
					collection->kind == TYPE_MAP ? "key" : "value", expr->name);
	for (size_t i = 1; i < node->count; i++) {
		if (node->operands[i].syntax == NULL)
			operands[i] = expr_constant(arena, key_type, VALUE_UNSET);
		else
			TRY(node_compile(compiler, &node->operands[i], name, key_type,
					 &operands[i]));
	}
	return NULL;
}

static enum expr_kind
access_kind(enum ast_expr_kind kind)
{
	static const enum expr_kind kinds[] = {
		[AST_EXPR_WRITETIME] = EXPR_WRITETIME,
		[AST_EXPR_MAXWRITETIME] = EXPR_MAXWRITETIME,
		[AST_EXPR_TTL] = EXPR_TTL,
		[AST_EXPR_FIELD] = EXPR_FIELD,
		[AST_EXPR_ELEMENT] = EXPR_ELEMENT,
		[AST_EXPR_SLICE] = EXPR_SLICE,
	};
	return kinds[kind];
}

struct error *
compile_part(struct compiler *compiler, struct node *node, const struct expr **result)
{
	if (node->syntax->kind == AST_EXPR_COLUMN) {
		if (node->column == NULL)
			return undefined_column(compiler, node->syntax->name.name);
		*result = compile_column(compiler, node->column);
		return NULL;
	}
	const struct expr **operands;
	struct expr *expr = expr_new(compiler->arena, access_kind(node->syntax->kind), node->type,
				     node->count, &operands);
	*result = expr;

	bool reads_cells = node->column != NULL;
	bool was_inside = compiler->inside_input;
	compiler->inside_input |= reads_cells;
	/* A cell's time is that of the stored cell, whatever a mask makes of its value. */
	bool applied_masks = compiler->selectors->applies_masks;
	compiler->selectors->applies_masks &= !reads_cells;
	struct node *owner = &node->operands[0];
	TRY(node_compile(compiler, owner, SELECTOR_MARKER_NAME, owner->type, &operands[0]));
	compiler->inside_input = was_inside;
	compiler->selectors->applies_masks = applied_masks;

	if (reads_cells) {
		expr->index = node->column->index;
		compiler->selectors->column_uses[expr->index] |= USES_CELLS;
		compiler_add_input(compiler, expr);
	} else if (expr->kind == EXPR_FIELD) {
		expr->index = (uint32_t)type_field_index(owner->type, node->syntax->name.name);
	} else {
		compiler->selectors->key_selections++;
		TRY(compile_keys(compiler, node, expr, operands));
	}
	return NULL;
}
