/* create_view.c: CREATE MATERIALIZED VIEW. */
#include "cql/print.h"
#include "query/ddl/view_edits.h"
#include "query/statement.h"
#include "runtime/random.h"
#include "types/type_name.h"

struct new_view {
	struct schema_edit *edit;
	struct arena *arena;
	const struct ast_definition *syntax;
	const struct table *base;
	bool *is_selected; /* By the index of the base's columns. */
	struct table_draft draft;
	struct view_definition definition;
};

static struct error *
check_base(struct schema_edit *edit, const struct table *base)
{
	if (base->is_counter)
		return error_invalid(edit->arena,
				     "Materialized views are not supported on counter tables");
	if (base->is_compact)
		return error_invalid(
			edit->arena,
			"Materialized views are not supported on COMPACT STORAGE tables");
	if (base->view != NULL)
		return error_invalid(
			edit->arena,
			"Materialized views cannot be created against other materialized views");
	if (base->options.gc_grace_seconds == 0)
		return error_invalid(
			edit->arena,
			"Cannot create materialized view '%s' for base table '%s' with "
			"gc_grace_seconds of 0",
			edit->name, base->name);
	return NULL;
}

static struct error *
select_columns(struct new_view *view)
{
	const struct ast_select *select = &view->syntax->view_query->select;
	const struct table *base = view->base;
	view->definition.has_all_columns = select->selectors.count == 0;
	view->is_selected = arena_array(view->arena, bool, base->column_count);
	vec_for_each(selector, &select->selectors) {
		if (selector->alias != NULL)
			return error_invalid(
				view->arena,
				"Cannot use aliases when defining a materialized view (got %s)",
				selector->alias);
		if (selector->expr->kind != AST_EXPR_COLUMN)
			return error_invalid(view->arena,
					     "Can only select columns by name when defining a "
					     "materialized view (got %s)",
					     cql_expr_text(view->arena, selector->expr));
		const struct column *column;
		TRY(planner_column(&(struct planner){view->arena}, base, selector->expr->name.name,
				   &column));
		view->is_selected[column->index] = true;
	}
	for (uint32_t i = 0; i < base->column_count; i++) {
		view->is_selected[i] |= view->definition.has_all_columns;
		if (view->is_selected[i] && base->columns[i].kind == COLUMN_STATIC)
			return error_invalid(
				view->arena,
				"Cannot include static column '%s' in materialized view '%s'",
				base->columns[i].name, view->draft.name);
	}
	return NULL;
}

static struct error *
add_key_columns(struct new_view *view, const ast_names *names, enum column_kind kind)
{
	vec_for_each(name, names) {
		const struct column *column = table_column(view->base, *name);
		if (table_draft_column(&view->draft, *name) != NULL)
			return error_invalid(view->arena,
					     "Duplicate column '%s' in PRIMARY KEY clause for "
					     "materialized view '%s'",
					     *name, view->draft.name);
		if (column == NULL || !view->is_selected[column->index])
			return error_invalid(view->arena,
					     "Unknown column '%s' referenced in PRIMARY KEY for "
					     "materialized view '%s'",
					     *name, view->draft.name);
		if (type_is_multi_cell(column->type))
			return error_invalid(
				view->arena,
				"Invalid non-frozen %s type '%s' for PRIMARY KEY column '%s'",
				type_is_collection(column->type) ? "collection" : "user-defined",
				type_name(view->arena, column->type), *name);
		if (type_contains(column->type, TYPE_DURATION))
			return error_invalid(
				view->arena,
				"duration type is not supported for PRIMARY KEY column '%s'",
				*name);
		struct column key = *column;
		key.kind = kind;
		key.descending &= kind == COLUMN_CLUSTERING;
		vec_push(view->arena, &view->draft.columns, key);
	}
	return NULL;
}

static struct error *
apply_clustering_order(struct new_view *view)
{
	const ast_orderings *order = &view->syntax->clustering_order;
	const ast_names *names = &view->syntax->key.clustering;
	for (size_t i = 0; i < order->count; i++) {
		if (order->count != names->count ||
		    strcmp(order->items[i].column, names->items[i]) != 0)
			return error_invalid(view->arena,
					     "Clustering key columns must exactly match columns in "
					     "CLUSTERING ORDER BY directive");
		table_draft_column(&view->draft, names->items[i])->descending =
			order->items[i].descending;
	}
	return NULL;
}

/* The key has all of the base's, and at most one more column. */
static struct error *
check_key(struct new_view *view)
{
	const struct table *base = view->base;
	uint32_t base_key_count = table_key_count(base);
	struct buffer names = buffer_in(view->arena);
	for (uint32_t i = 0; i < base_key_count; i++)
		if (table_draft_column(&view->draft, base->columns[i].name) == NULL)
			buffer_put_listed(&names, base->columns[i].name);
	if (names.len > 0)
		return error_invalid(view->arena,
				     "Cannot create materialized view '%s' without primary key "
				     "columns %s from base table '%s'",
				     view->draft.name, buffer_string(&names), base->name);
	vec_for_each(column, &view->draft.columns) {
		if (table_column_by_id(base, column->id)->kind != COLUMN_REGULAR)
			continue;
		view->definition.key_column = column->id;
		buffer_put_listed(&names, column->name);
	}
	if (view->draft.columns.count <= base_key_count + 1)
		return NULL;
	return error_invalid(view->arena,
			     "Cannot include more than one non-primary key column in materialized "
			     "view primary key (got %s)",
			     buffer_string(&names));
}

static struct error *
define(struct new_view *view)
{
	const struct table *base = view->base;
	TRY(select_columns(view));
	TRY(add_key_columns(view, &view->syntax->key.partition, COLUMN_PARTITION_KEY));
	TRY(add_key_columns(view, &view->syntax->key.clustering, COLUMN_CLUSTERING));
	TRY(apply_clustering_order(view));
	TRY(check_key(view));
	for (uint32_t i = 0; i < base->column_count; i++)
		if (view->is_selected[i] && base->columns[i].kind == COLUMN_REGULAR &&
		    base->columns[i].id != view->definition.key_column)
			vec_push(view->arena, &view->draft.columns, base->columns[i]);
	view->draft.next_column_id = base->next_column_id;
	view->draft.view = &view->definition;
	TRY(edit_view_filter(view->edit, base, &view->draft, &view->definition));
	return edit_view_options(view->edit, &view->draft);
}

struct error *
edit_create_view(struct schema_edit *edit)
{
	struct arena *arena = edit->arena;
	const struct ast_definition *syntax = &edit->syntax->definition;
	struct ast_name from = syntax->view_query->name;
	if (from.keyspace != NULL && strcmp(from.keyspace, edit->keyspace) != 0)
		return error_invalid(arena, "Cannot create a materialized view on a table in a "
					    "different keyspace");
	TRY(edit_require_keyspace(edit));
	const struct table *base = schema_table(edit->schema, edit->keyspace, from.name);
	if (base == NULL)
		return error_invalid(arena, "Base table '%s' doesn't exist", from.name);
	const struct table *rival = schema_table(edit->schema, edit->keyspace, edit->name);
	if (rival != NULL && rival->view != NULL)
		return edit_refuse_existing(edit, edit->name);
	if (rival != NULL)
		return error_invalid(arena,
				     "Cannot create materialized view '%s' - a table with the same "
				     "name already exists",
				     edit->name);
	TRY(check_base(edit, base));

	struct new_view view = {
		.edit = edit,
		.arena = arena,
		.syntax = syntax,
		.base = base,
		.draft = table_draft_new(arena, random_uuid(), edit->keyspace, edit->name),
		.definition = {base->id, .key_column = VIEW_NO_KEY_COLUMN},
	};
	TRY(define(&view));
	return edit_add_table(edit, &view.draft);
}
