#include "query/access/masked_use.h"

#include "base/buffer.h"
#include "types/type.h"

struct probes {
	const struct table *table;
	bool *by_index;
};

static void
note(struct probes *probes, const char *name)
{
	const struct column *column = name ? table_column(probes->table, name) : NULL;
	if (column != NULL)
		probes->by_index[column->index] = true;
}

static void
note_names(struct probes *probes, const ast_names *names)
{
	vec_for_each(name, names)
		note(probes, *name);
}

static void
note_relations(struct probes *probes, const ast_relations *relations)
{
	vec_for_each(relation, relations) {
		note(probes, relation->target.column);
		note_names(probes, &relation->target.columns);
		vec_for_each(branch, &relation->branches)
			note_relations(probes, branch);
	}
}

/* A cell's time is read beneath the mask, and shows which elements and fields there are. */
static void
note_selector(struct probes *probes, const struct ast_expr *expr, bool is_clear, bool is_timed)
{
	if (expr == NULL)
		return;
	if (expr->kind == AST_EXPR_COLUMN) {
		const struct column *column = table_column(probes->table, expr->name.name);
		if (column != NULL && (is_clear || (is_timed && !type_is_native(column->type))))
			probes->by_index[column->index] = true;
	}
	is_timed |= expr->kind == AST_EXPR_WRITETIME || expr->kind == AST_EXPR_MAXWRITETIME ||
		    expr->kind == AST_EXPR_TTL;
	vec_for_each(operand, &expr->operands)
		note_selector(probes, *operand, is_clear, is_timed);
}

static bool
has_index_on(const struct table *table, const struct column *column)
{
	for (uint32_t i = 0; i < table->index_count; i++)
		if (table->indexes[i].column == column->id)
			return true;
	return false;
}

/* Rows come in the order of their keys anyway, so ordering and grouping by those tell no more. */
static void
note_select(struct probes *probes, const struct ast_select *select)
{
	note_relations(probes, &select->where);
	vec_for_each(selector, &select->selectors)
		note_selector(probes, selector->expr, false, false);
	vec_for_each(group, &select->group_by)
		note_selector(probes, *group, (*group)->kind != AST_EXPR_COLUMN, false);
	vec_for_each(ordering, &select->order_by) {
		const struct column *column = table_column(probes->table, ordering->column);
		if (column != NULL &&
		    (column->kind != COLUMN_CLUSTERING || has_index_on(probes->table, column)))
			note(probes, ordering->column);
	}
}

const char *
masked_columns_probed(struct arena *arena, const struct table *table,
		      const struct ast_statement *syntax)
{
	struct probes probes = {table, arena_array(arena, bool, table->column_count)};
	if (syntax->kind == AST_SELECT) {
		note_select(&probes, &syntax->select);
	} else if (syntax->kind == AST_CREATE_VIEW) {
		/* A view's filter can only test the columns of its key. */
		note_names(&probes, &syntax->definition.key.partition);
		note_names(&probes, &syntax->definition.key.clustering);
	} else {
		/* Whether it applied tells whether a row has this key. */
		note_relations(&probes, &syntax->modify.conditions);
		for (uint32_t i = 0; i < table_key_count(table); i++)
			probes.by_index[i] = true;
	}
	struct buffer names = buffer_in(arena);
	for (uint32_t i = 0; i < table->column_count; i++)
		if (probes.by_index[i] && table->columns[i].mask.function != NULL)
			buffer_put_listed(&names, table->columns[i].name);
	return names.len ? buffer_string(&names) : NULL;
}

bool
alteration_lifts_mask(const struct table *table, const struct ast_alter *alter)
{
	if (alter->action != AST_ALTER_COLUMN_MASK &&
	    (alter->action != AST_ALTER_DROP || alter->timestamp == NULL))
		return false;
	vec_for_each(named, &alter->columns) {
		const struct column *column = table_column(table, named->name);
		if (column != NULL && column->mask.function != NULL)
			return true;
	}
	return false;
}
