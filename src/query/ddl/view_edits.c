#include "query/ddl/view_edits.h"

#include "query/ddl/table_options.h"

struct error *
edit_view_options(struct schema_edit *edit, struct table_draft *draft)
{
	bool creates = edit->syntax->kind == AST_CREATE_VIEW;
	size_t warnings = edit->warnings.count;
	TRY(edit_table_options(edit, &edit->syntax->definition.options, draft));
	TRY(edit_table_id(edit, &edit->syntax->definition.options, draft));
	/* A warning would ask for a default TTL. */
	edit->warnings.count = warnings;
	if (draft->options.default_time_to_live > 0)
		return error_invalid(
			edit->arena,
			"%s for a materialized view. Its rows expire with those of the "
			"base table",
			creates ? "Cannot set default_time_to_live"
				: "Forbidden default_time_to_live detected");
	if (!creates && draft->options.gc_grace_seconds == 0)
		return error_invalid(edit->arena,
				     "Cannot alter gc_grace_seconds of a materialized view to 0");
	return NULL;
}

/** NULL if there is none, which under IF EXISTS is no error. */
static struct error *
find_view(struct schema_edit *edit, const struct table **view)
{
	*view = schema_table(edit->schema, edit->keyspace, edit->name);
	if (*view != NULL && (*view)->view == NULL)
		*view = NULL;
	if (*view != NULL || edit->syntax->if_exists)
		return NULL;
	return error_invalid(edit->arena, "Materialized view '%s.%s' doesn't exist", edit->keyspace,
			     edit->name);
}

static void
put_if_changed(struct schema_edit *edit, const struct table *view, const struct table_draft *draft)
{
	if (!table_draft_matches(draft, view))
		schema_put_table(edit->change, draft);
}

struct error *
edit_alter_view(struct schema_edit *edit)
{
	const struct table *view;
	TRY(find_view(edit, &view));
	if (view == NULL)
		return NULL;
	struct table_draft draft = table_draft_of(edit->arena, view);
	TRY(edit_view_options(edit, &draft));
	put_if_changed(edit, view, &draft);
	return NULL;
}

struct error *
edit_drop_view(struct schema_edit *edit)
{
	const struct table *view;
	TRY(find_view(edit, &view));
	if (view != NULL)
		schema_drop_table(edit->change, view->id);
	return NULL;
}

static struct error *
check_alteration(struct arena *arena, const struct table *base, const struct table_draft *altered)
{
	if (altered->options.gc_grace_seconds == 0)
		return error_invalid(arena, "Cannot alter gc_grace_seconds of the base table of a "
					    "materialized view to 0");
	bool *stays = arena_array(arena, bool, altered->next_column_id);
	vec_for_each(column, &altered->columns) {
		stays[column->id] = true;
		/* Its newer cells would show again, and the views were built without them. */
		if (table_column_is_dropped(base, column->id))
			return error_invalid(arena,
					     "Cannot add back column %s, which was dropped USING "
					     "TIMESTAMP, on base table %s with materialized views",
					     column->name, base->name);
	}
	for (uint32_t i = 0; i < base->column_count; i++)
		if (!stays[base->columns[i].id])
			return error_invalid(
				arena,
				"Cannot drop column %s on base table %s with materialized views",
				base->columns[i].name, base->name);
	return NULL;
}

static struct error *
follow_base(struct schema_edit *edit, const struct table *view, const struct table *base,
	    const struct table_draft *altered)
{
	struct table_draft draft = table_draft_of(edit->arena, view);
	struct view_definition definition = *view->view;
	draft.view = &definition;
	vec_for_each(column, &altered->columns) {
		const struct column *own = table_column_by_id(view, column->id);
		if (own != NULL) {
			draft.columns.items[own->index].name = column->name;
			draft.columns.items[own->index].mask = column->mask;
		} else if (definition.has_all_columns && column->kind == COLUMN_REGULAR) {
			vec_push(edit->arena, &draft.columns, *column);
			draft.next_column_id = altered->next_column_id;
		}
	}
	if (edit->syntax->alter.action == AST_ALTER_RENAME)
		TRY(view_filter_rename(edit->arena, base, altered, &definition));
	put_if_changed(edit, view, &draft);
	return NULL;
}

struct error *
edit_alter_views_of(struct schema_edit *edit, const struct table *base,
		    const struct table_draft *altered)
{
	for (size_t i = 0; i < edit->schema->view_count; i++) {
		if (!table_is_view_of(edit->schema->views[i], base))
			continue;
		TRY(check_alteration(edit->arena, base, altered));
		TRY(follow_base(edit, edit->schema->views[i], base, altered));
	}
	return NULL;
}

struct error *
edit_refuse_view_or_base(struct schema_edit *edit, const struct table *table)
{
	if (table->view != NULL)
		return error_invalid(
			edit->arena,
			"Cannot use DROP TABLE on a materialized view. Please use DROP "
			"MATERIALIZED VIEW instead.");
	struct buffer names = buffer_in(edit->arena);
	for (size_t i = 0; i < edit->schema->view_count; i++)
		if (table_is_view_of(edit->schema->views[i], table))
			buffer_put_listed(&names, edit->schema->views[i]->name);
	if (names.len == 0)
		return NULL;
	return error_invalid(edit->arena,
			     "Cannot drop a table when materialized views still depend on it (%s)",
			     buffer_string(&names));
}
