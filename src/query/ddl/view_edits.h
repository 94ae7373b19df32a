/* view_edits.h: materialized views in DDL, and what they ask of statements on their base tables. */
#pragma once
#include "query/ddl/schema_edit.h"

schema_edit_fn edit_create_view, edit_alter_view, edit_drop_view;

/** Set @draft's options from those of a CREATE or an ALTER of a view. */
MUST_USE struct error *edit_view_options(struct schema_edit *edit, struct table_draft *draft);
/** Check the WHERE clause of a new view, whose key is in @draft, and put it in @view. */
MUST_USE struct error *edit_view_filter(struct schema_edit *edit, const struct table *base,
					const struct table_draft *draft,
					struct view_definition *view);
/** The text of @view's WHERE clause, with the column names that @base has become in @altered. */
MUST_USE struct error *view_filter_rename(struct arena *arena, const struct table *base,
					  const struct table_draft *altered,
					  struct view_definition *view);

/** For ALTER TABLE, which makes @altered of @base: refuse it, or alter the views to fit. */
MUST_USE struct error *edit_alter_views_of(struct schema_edit *edit, const struct table *base,
					   const struct table_draft *altered);
/** For DROP TABLE. */
MUST_USE struct error *edit_refuse_view_or_base(struct schema_edit *edit,
						const struct table *table);
