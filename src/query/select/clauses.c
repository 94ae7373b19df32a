#include "query/select/clauses.h"

#include "query/restrictions/advice.h"
#include "query/select/index_order.h"

struct error *
select_check_distinct(struct planner *planner, const struct select *select,
		      const struct ast_select *ast)
{
	struct arena *arena = planner->arena;
	const struct table *table = select->table;
	const struct restrictions *restrictions = &select->restrictions;
	const uint8_t *uses = select->selectors.column_uses;
	if (ast->per_partition_limit != NULL)
		return error_invalid(
			arena, "PER PARTITION LIMIT is not allowed with SELECT DISTINCT queries");
	if (restrictions->restricted_clustering_count > 0 ||
	    restrictions->restricts_regular_columns || restrictions->extras_test_rows)
		return error_invalid(arena, "SELECT DISTINCT with WHERE clause only supports "
					    "restriction by partition key and/or static columns.");
	for (size_t i = table->partition_key_count; i < table->column_count; i++)
		if (uses[i] != 0 && table->columns[i].kind != COLUMN_STATIC)
			return error_invalid(
				arena,
				"SELECT DISTINCT queries must only request partition key "
				"columns and/or static columns (not %s)",
				table->columns[i].name);
	for (size_t i = 0; i < table->partition_key_count; i++)
		if (uses[i] == 0 && !restrictions->names_partitions)
			return error_invalid(
				arena,
				"SELECT DISTINCT queries must request all the partition "
				"key columns (missing %s)",
				table->columns[i].name);
	return NULL;
}

/* Whether @column comes at @next or later in the key, with = on every column in between. */
static bool
follows_in_key(const struct select *select, uint32_t next, const struct column *column)
{
	for (uint32_t i = next; i < column->index; i++)
		if (!restrictions_fix_column(&select->restrictions, &select->table->columns[i]))
			return false;
	return column->index >= next;
}

/* The advice is for the plain columns of the clause. */
static struct error *
advise_grouping(struct arena *arena, const struct select *select, const struct ast_select *ast,
		struct error *error)
{
	struct arrangement groups = {.groups = true};
	vec_for_each(syntax, &ast->group_by) {
		const struct column *column =
			(*syntax)->kind == AST_EXPR_COLUMN
				? table_column(select->table, (*syntax)->name.name)
				: NULL;
		if (column == NULL)
			return advise_key(arena, select->table, error);
		vec_push(arena, &groups.columns, column);
	}
	return advise_arrangement(arena, &select->restrictions, &groups, error);
}

static struct error *
plan_group(struct planner *planner, struct select *select, const struct ast_select *ast,
	   const struct ast_expr *syntax, const struct column **column)
{
	struct arena *arena = planner->arena;
	struct selectors own = selectors_of(planner, select->table);
	const struct expr *selector;
	TRY(selector_compile(planner, &own, syntax, NULL, &selector));
	TRY(selector_grouping_column(planner, select->table, selector, column));
	bool is_function = selector->kind != EXPR_COLUMN;
	if (is_function && (*column)->kind != COLUMN_CLUSTERING)
		return error_invalid(
			arena,
			"Group by functions are only supported on clustering columns, got %s",
			(*column)->name);
	if (!column_is_key(*column))
		return advise_grouping(
			arena, select, ast,
			error_invalid(arena,
				      "Group by is currently only supported on the columns of the "
				      "PRIMARY KEY, got %s",
				      (*column)->name));
	if (select->grouping.function != NULL)
		return error_invalid(arena, "Functions are only supported on the last element of "
					    "the GROUP BY clause");
	if (is_function) {
		select->grouping.function = selector;
		preview_plan(arena, selector, &select->previews);
		select->selectors.column_uses[(*column)->index] |= USES_VALUE;
	}
	return NULL;
}

struct error *
select_plan_grouping(struct planner *planner, struct select *select, const struct ast_select *ast)
{
	struct arena *arena = planner->arena;
	const struct table *table = select->table;
	if (ast->group_by.count == 0) {
		if (!select->selectors.has_aggregate)
			return NULL;
		select->grouping.kind = GROUPING_ALL_ROWS;
		if (ast->per_partition_limit == NULL)
			return NULL;
		return error_invalid(arena,
				     "PER PARTITION LIMIT is not allowed with aggregate queries.");
	}

	uint32_t next = 0;
	vec_for_each(syntax, &ast->group_by) {
		const struct column *column;
		TRY(plan_group(planner, select, ast, *syntax, &column));
		if (!follows_in_key(select, next, column))
			return advise_grouping(
				arena, select, ast,
				error_invalid(arena, "Group by currently only support groups of "
						     "columns following their declared order in "
						     "the PRIMARY KEY"));
		next = column->index + 1;
	}
	if (next < table->partition_key_count)
		return advise_grouping(
			arena, select, ast,
			error_invalid(
				arena,
				"Group by is not supported on only a part of the partition key"));
	if (next > table->partition_key_count && ast->distinct)
		return error_invalid(arena, "Grouping on clustering columns is not allowed for "
					    "SELECT DISTINCT queries");
	select->grouping.kind = GROUPING_BY_KEY;
	select->grouping.clustering_count =
		next - table->partition_key_count - (select->grouping.function != NULL);
	return NULL;
}

struct key_ordering {
	const struct column *column;
	bool descending;
};

typedef VEC(struct key_ordering) ordering_list;

/* A column that is named twice keeps its first place and takes its last direction. */
static struct error *
resolve_orderings(struct planner *planner, const struct table *table, const ast_orderings *written,
		  ordering_list *orderings)
{
	vec_for_each(item, written) {
		const struct column *column;
		TRY(planner_column(planner, table, item->column, &column));
		size_t at = 0;
		while (at < orderings->count && orderings->items[at].column != column)
			at++;
		if (at == orderings->count)
			vec_push(planner->arena, orderings, (struct key_ordering){column});
		orderings->items[at].descending = item->descending;
	}
	return NULL;
}

static struct error *
check_ordered_columns(struct arena *arena, const struct select *select,
		      const ordering_list *orderings)
{
	uint32_t next = select->table->partition_key_count;
	if (!select->restrictions.names_partitions)
		return error_invalid(arena, "ORDER BY is only supported when the partition key is "
					    "restricted by an EQ or an IN");
	vec_for_each(ordering, orderings) {
		if (ordering->column->kind != COLUMN_CLUSTERING)
			return error_invalid(
				arena,
				"Order by is currently only supported on the clustered "
				"columns of the PRIMARY KEY, got %s",
				ordering->column->name);
		if (!follows_in_key(select, next, ordering->column))
			return error_invalid(arena, "Order by currently only supports the ordering "
						    "of columns following their declared order in "
						    "the PRIMARY KEY");
		next = ordering->column->index + 1;
	}
	return NULL;
}

struct error *
select_plan_ordering(struct planner *planner, struct select *select, const struct ast_select *ast)
{
	struct arena *arena = planner->arena;
	ordering_list orderings = {0};
	TRY(resolve_orderings(planner, select->table, &ast->order_by, &orderings));
	if (orderings.count == 0)
		return NULL;
	struct error *error = check_ordered_columns(arena, select, &orderings);
	if (select_needs_index_order(ast) || (error != NULL && select_has_index_order(select, ast)))
		return select_plan_index_order(planner, select, ast);
	if (error != NULL) {
		struct arrangement order = {0};
		vec_for_each(ordering, &orderings)
			vec_push(arena, &order.columns, ordering->column);
		return advise_arrangement(arena, &select->restrictions, &order, error);
	}

	bool reversed = orderings.items->descending != orderings.items->column->descending;
	vec_for_each(ordering, &orderings) {
		if ((ordering->descending != ordering->column->descending) != reversed)
			return error_invalid(arena,
					     "Unsupported order by relation: rows come only in "
					     "the table's clustering order or in its reverse");
		if (select->restrictions.partition_has_in)
			vec_push(
				arena, &select->sort_columns,
				(struct sort_column){selector_of_column(planner, &select->selectors,
									ordering->column),
						     ordering->descending});
	}
	select->command.reversed = reversed;
	return NULL;
}
