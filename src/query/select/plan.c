/* plan.c: checking a SELECT, in Cassandra's order, and working out what it reads. */
#include "query/access/access.h"
#include "query/column_order.h"
#include "query/restrictions/indexed.h"
#include "query/select/clauses.h"
#include "schema/compact.h"
#include "types/value_json.h"

typedef VEC(struct column_spec) spec_list;

static void
add_output(struct arena *arena, struct select *select, spec_list *specs, struct slice name,
	   const struct expr *selector)
{
	vec_push(arena, &select->outputs, selector);
	preview_plan(arena, selector, &select->previews);
	struct column_spec spec =
		receiver_named(select->table, (const char *)name.ptr, selector->type);
	spec.name_len = name.len;
	vec_push(arena, specs, spec);
}

static struct error *
plan_outputs(struct planner *planner, struct select *select, const struct ast_select *ast,
	     bool is_masked)
{
	const struct table *table = select->table;
	bool is_star = ast->selectors.count == 0;
	spec_list specs = {0};
	select->selectors = selectors_of(planner, table);
	select->selectors.applies_masks = is_masked;
	vec_for_each(written, &ast->selectors) {
		const struct expr *selector;
		TRY(selector_compile(planner, &select->selectors, written->expr, NULL, &selector));
		struct slice name;
		if (written->alias != NULL)
			name = slice_of_string(written->alias);
		else
			TRY(selector_name(planner, table, written->expr, &name));
		add_output(planner->arena, select, &specs, name, selector);
	}
	const struct column **all = is_star ? columns_in_star_order(planner->arena, table) : NULL;
	for (size_t i = 0; is_star && i < table->column_count; i++) {
		const struct column *column = all[i];
		if (!table_hides_column(table, column))
			add_output(planner->arena, select, &specs, slice_of_string(column->name),
				   selector_of_column(planner, &select->selectors, column));
	}
	/* Rows are sorted by their clear values. */
	select->selectors.applies_masks = false;
	select->statement.result_columns = (struct column_specs){specs.items, specs.count};
	select->statement.result_follows_table = is_star && !ast->json;
	return NULL;
}

static void
plan_json(struct arena *arena, struct select *select)
{
	struct column_specs *columns = &select->statement.result_columns;
	struct slice *keys = arena_array(arena, struct slice, columns->count);
	for (size_t i = 0; i < columns->count; i++) {
		struct buffer key = buffer_in(arena);
		buffer_put_string(&key, i ? ", " : "{");
		json_put_identifier(&key, column_spec_name(&columns->items[i]));
		buffer_put_string(&key, ": ");
		keys[i] = buffer_slice(&key);
	}
	select->json_keys = keys;
	struct column_spec *spec = arena_new(arena, struct column_spec);
	*spec = receiver_named(select->table, "[json]", type_native(TYPE_TEXT));
	*columns = (struct column_specs){spec, 1};
}

/* Cassandra takes a map or user type literal for a regular column, unless its values are so too. */
static bool
passes_for_a_column(const struct ast_expr *syntax)
{
	bool has_pairs = syntax->kind == AST_EXPR_MAP || syntax->kind == AST_EXPR_USER_TYPE;
	bool has_keys = syntax->kind == AST_EXPR_ELEMENT || syntax->kind == AST_EXPR_SLICE;
	for (size_t i = 0; i < (has_keys ? 1 : syntax->operands.count); i++)
		if (passes_for_a_column(syntax->operands.items[i]) != (has_pairs && i % 2 == 1))
			return true;
	return false;
}

static bool
selects_only_static_columns(const struct select *select, const struct ast_select *ast)
{
	vec_for_each(written, &ast->selectors)
		if (passes_for_a_column(written->expr))
			return false;
	bool any_static = false;
	for (size_t i = select->table->partition_key_count; i < select->table->column_count; i++) {
		if (select->selectors.column_uses[i] == 0)
			continue;
		if (select->table->columns[i].kind != COLUMN_STATIC)
			return false;
		any_static = true;
	}
	return any_static;
}

static struct error *
plan_limit(struct planner *planner, const struct table *table, const char *name,
	   const struct ast_expr *syntax, const struct expr **limit)
{
	if (syntax == NULL)
		return NULL;
	struct column_spec receiver = receiver_named(table, name, type_native(TYPE_INT));
	return term_compile(planner, syntax, &receiver, limit);
}

static void
plan_read(struct arena *arena, struct select *select)
{
	const struct table *table = select->table;
	const struct restrictions *restrictions = &select->restrictions;
	uint8_t *uses = select->selectors.column_uses;
	vec_for_each(filter, &restrictions->filters)
		for (size_t i = 0; i < (*filter)->width && !select->searches; i++)
			uses[(*filter)->column->index + i] |= USES_VALUE;
	select->demand = column_demand_of(arena, table, uses);

	struct read_command *command = &select->command;
	command->table = table->id;
	command->generation = table->generation;
	command->static_row_alone = table->static_count > 0 &&
				    restrictions->restricted_clustering_count == 0 &&
				    !restrictions->restricts_regular_columns;
	command->with_static_row = command->static_row_alone || select->demand.statics.count > 0;
	command->partition_row_limit = select->distinct ? 1 : READ_NO_LIMIT;

	select->copies_columns =
		select->json_keys == NULL && select->grouping.kind == GROUPING_NONE;
	vec_for_each(output, &select->outputs)
		select->copies_columns &= (*output)->kind == EXPR_COLUMN;
}

static struct error *
plan_variant(struct planner *planner, const struct ast_statement *ast, bool is_masked,
	     struct statement **statement)
{
	const struct ast_select *clauses = &ast->select;
	struct select *select = arena_new(planner->arena, struct select);
	select->distinct = clauses->distinct;
	TRY(planner_table(planner, ast->name.keyspace, ast->name.name, &select->table));
	TRY(plan_outputs(planner, select, clauses, is_masked));

	struct restriction_rules rules = {AST_SELECT, clauses->allow_filtering,
					  selects_only_static_columns(select, clauses)};
	TRY((indexed_plan_applies(select->table, &clauses->where) ? indexed_plan
								  : restrictions_plan)(
		planner, select->table, &clauses->where, rules, &select->restrictions));
	select->searches = select->restrictions.extras != NULL;
	select->allows_filtering = clauses->allow_filtering;
	if (clauses->distinct)
		TRY(select_check_distinct(planner, select, clauses));
	TRY(select_plan_grouping(planner, select, clauses));
	TRY(select_plan_ordering(planner, select, clauses));
	/* Columns that are read only to sort by count as selected. */
	if (clauses->distinct && select->sort_columns.count > 0)
		TRY(select_check_distinct(planner, select, clauses));
	if (!clauses->allow_filtering)
		TRY(restrictions_refuse_filtering(planner->arena, &select->restrictions));
	TRY(plan_limit(planner, select->table, "[limit]", clauses->limit, &select->limit));
	TRY(plan_limit(planner, select->table, "[per_partition_limit]",
		       clauses->per_partition_limit, &select->per_partition_limit));

	if (clauses->json)
		plan_json(planner->arena, select);
	plan_read(planner->arena, select);
	select->statement.execute =
		select_is_point_read(select) ? select_execute_point : select_execute;
	*statement = &select->statement;
	return NULL;
}

struct error *
select_plan(struct planner *planner, const struct ast_statement *ast, struct statement **statement)
{
	TRY(plan_variant(planner, ast, false, statement));
	const struct table *table = container_of(*statement, struct select, statement)->table;
	if (!table_has_masks(table))
		return NULL;
	/* It has the same markers and result columns, so nothing else of this planner is kept. */
	struct planner again = {planner->arena,
				planner->service,
				planner->schema,
				planner->keyspace,
				.variables = planner->variables,
				.variable_count = planner->variable_count};
	struct statement *masked;
	TRY(plan_variant(&again, ast, true, &masked));
	(*statement)->masked = masked;
	return NULL;
}
