/* view_filter.c: a view's WHERE clause, as text and as tests on the base's key. */
#include "cql/parser.h"
#include "cql/print.h"
#include "query/ddl/view_edits.h"
#include "query/restrictions/values.h"

typedef VEC(struct view_test) view_tests;

static const char *
clause_text(struct arena *arena, const ast_relations *where)
{
	struct buffer text = buffer_in(arena);
	vec_for_each(relation, where)
		buffer_printf(&text, "%s%s", text.len ? " AND " : "",
			      cql_relation_text(arena, relation));
	return buffer_string(&text);
}

static struct error *
check_relation(struct schema_edit *edit, const struct ast_relation *relation)
{
	switch (relation->target.kind) {
	case AST_TARGET_TOKEN:
		return error_invalid(edit->arena,
				     "Cannot use token relation when defining a materialized view");
	case AST_TARGET_INDEX:
		return error_invalid(
			edit->arena,
			"WHERE clause for materialized view '%s' cannot contain custom "
			"index expressions",
			edit->name);
	case AST_TARGET_BRANCHES:
		return error_invalid(edit->arena,
				     "Cannot use OR when defining a materialized view");
	default:
		return NULL;
	}
}

static struct error *
add_test(struct arena *arena, const struct column *first, struct value_rows rows, unsigned admits,
	 view_tests *tests)
{
	for (size_t i = 0; i < rows.count * rows.width; i++)
		if (slice_is_null(rows.values[i]))
			return missing_key_value(arena, &first[i % rows.width], rows.values[i]);
	vec_push(arena, tests,
		 (struct view_test){first->index, (uint32_t)rows.width, admits, rows.count,
				    rows.values});
	return NULL;
}

static struct error *
add_bound(const struct expr_context *context, const struct column *first,
	  const struct slice_bound *bound, unsigned admits, view_tests *tests)
{
	uint32_t width = bound->operand.width;
	if (width == 0)
		return NULL;
	struct value_rows row = {arena_array(context->arena, struct slice, width), 1, width};
	TRY(operand_bind(&bound->operand, first, context, row.values));
	return add_test(context->arena, first, row,
			admits | (bound->inclusive ? VIEW_ADMITS_EQUAL : 0), tests);
}

static struct error *
add_restriction(struct arena *arena, const struct restriction *restriction, view_tests *tests)
{
	const struct expr_context context = {arena};
	const struct column *first = restriction->column;
	if (restriction->kind == RESTRICTION_CONTAINS)
		return error_invalid(arena,
				     "Restrictions on the elements of %s are not supported in a "
				     "materialized view",
				     first->name);
	if (restriction->kind == RESTRICTION_SLICE) {
		TRY(add_bound(&context, first, &restriction->lower, VIEW_ADMITS_GREATER, tests));
		return add_bound(&context, first, &restriction->upper, VIEW_ADMITS_LESS, tests);
	}
	struct value_rows rows;
	TRY(restriction_bind(restriction, &context, &rows));
	rows.width = restriction->width;
	return add_test(arena, first, rows, VIEW_ADMITS_EQUAL, tests);
}

/* @is_not_null and @restricted are by the index of the base's columns. */
static struct error *
check_restricted(struct schema_edit *edit, const struct table *base,
		 const struct table_draft *draft, bool *is_not_null,
		 struct restriction *const *restricted)
{
	struct buffer names = buffer_in(edit->arena);
	vec_for_each(column, &draft->columns) {
		uint32_t index = table_column_by_id(base, column->id)->index;
		if (column->kind == COLUMN_REGULAR)
			continue;
		if (!is_not_null[index] && restricted[index] == NULL)
			buffer_put_listed(&names, column->name);
		is_not_null[index] = false;
	}
	if (names.len > 0)
		return error_invalid(
			edit->arena,
			"Primary key columns %s must be restricted with 'IS NOT NULL' or otherwise",
			buffer_string(&names));
	for (uint32_t i = table_key_count(base); i < base->column_count; i++) {
		if (restricted[i] != NULL)
			buffer_put_listed(&names, base->columns[i].name);
		if (is_not_null[i])
			vec_push(edit->arena, &edit->warnings,
				 arena_printf(
					 edit->arena,
					 "%s IS NOT NULL has no effect, as the column is not in "
					 "the view's primary key",
					 base->columns[i].name));
	}
	if (names.len == 0)
		return NULL;
	return error_invalid(edit->arena,
			     "Non-primary key columns can only be restricted with 'IS NOT NULL' "
			     "(got: %s restricted illegally)",
			     buffer_string(&names));
}

struct error *
edit_view_filter(struct schema_edit *edit, const struct table *base,
		 const struct table_draft *draft, struct view_definition *view)
{
	struct arena *arena = edit->arena;
	const ast_relations *where = &edit->syntax->definition.view_query->select.where;
	struct planner planner = {arena, edit->service, edit->schema, edit->keyspace};
	bool *is_not_null = arena_array(arena, bool, base->column_count);
	ast_relations comparisons = {0};
	vec_for_each(relation, where) {
		TRY(check_relation(edit, relation));
		if (relation->op != AST_OP_IS_NOT_NULL ||
		    relation->target.kind != AST_TARGET_COLUMN) {
			vec_push(arena, &comparisons, *relation);
			continue;
		}
		const struct column *column;
		TRY(planner_column(&planner, base, relation->target.column, &column));
		is_not_null[column->index] = true;
	}
	struct restrictions restrictions;
	TRY(restrictions_plan(&planner, base, &comparisons,
			      (struct restriction_rules){AST_SELECT, .allow_filtering = true},
			      &restrictions));
	TRY(check_restricted(edit, base, draft, is_not_null, restrictions.by_column));

	view_tests tests = {0};
	for (uint32_t i = 0; i < base->column_count; i++)
		if (restrictions.by_column[i] != NULL &&
		    restrictions.by_column[i]->column->index == i)
			TRY(add_restriction(arena, restrictions.by_column[i], &tests));
	view->tests = tests.items;
	view->test_count = tests.count;
	view->where = clause_text(arena, where);
	return NULL;
}

static void
rename_column(const struct table *base, const struct table_draft *altered, const char **name)
{
	uint32_t id = table_column(base, *name)->id;
	vec_for_each(column, &altered->columns)
		if (column->id == id)
			*name = column->name;
}

struct error *
view_filter_rename(struct arena *arena, const struct table *base, const struct table_draft *altered,
		   struct view_definition *view)
{
	struct ast_statement *query;
	TRY(cql_parse(arena,
		      slice_of_string(arena_printf(arena, "SELECT * FROM t WHERE %s", view->where)),
		      &query));
	vec_for_each(relation, &query->select.where) {
		if (relation->target.kind == AST_TARGET_COLUMN)
			rename_column(base, altered, &relation->target.column);
		vec_for_each(name, &relation->target.columns)
			rename_column(base, altered, name);
	}
	view->where = clause_text(arena, &query->select.where);
	return NULL;
}
