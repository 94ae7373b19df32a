/* alter_table.c: ALTER TABLE and DROP TABLE. */
#include "query/ddl/table_options.h"
#include "query/ddl/view_edits.h"
#include "runtime/clock.h"
#include "schema/compact.h"
#include "types/scanner.h"
#include "types/type_name.h"

struct alteration {
	struct schema_edit *edit;
	struct arena *arena;
	const struct ast_alter *syntax;
	const struct table *table;
	struct table_draft draft;
};

/** NULL under IF EXISTS. */
static struct error *
refuse_missing(struct alteration *alteration, const char *name)
{
	if (alteration->syntax->lenient)
		return NULL;
	return error_invalid(alteration->arena, "Column %s was not found in table %s.%s", name,
			     alteration->table->keyspace, alteration->table->name);
}

static struct error *
check_against_dropped(struct arena *arena, const struct dropped_column *dropped,
		      const struct type *type, enum column_kind kind)
{
	if (!type_can_replace_dropped(type, dropped->type))
		return error_invalid(arena,
				     "Cannot add a column '%s' of type %s, incompatible with "
				     "previously dropped column '%s' of type %s",
				     dropped->name, type_name(arena, type), dropped->name,
				     type_name(arena, dropped->type));
	if (kind != dropped->kind)
		return error_invalid(arena,
				     "Cannot re-add previously dropped column '%s' of kind %s, "
				     "incompatible with previous kind %s",
				     dropped->name, kind == COLUMN_STATIC ? "STATIC" : "REGULAR",
				     kind == COLUMN_STATIC ? "REGULAR" : "STATIC");
	if (dropped->type->kind == TYPE_COUNTER)
		return error_invalid(arena, "Cannot re-add previously dropped counter column %s",
				     dropped->name);
	return NULL;
}

static struct error *
add_column(struct alteration *alteration, const struct ast_column *column)
{
	struct arena *arena = alteration->arena;
	const struct table *table = alteration->table;
	enum column_kind kind = column->is_static ? COLUMN_STATIC : COLUMN_REGULAR;
	const struct type *type;
	TRY(edit_column_type(alteration->edit, column, &type));
	if (table_draft_column(&alteration->draft, column->name))
		return alteration->syntax->lenient
			       ? NULL
			       : error_invalid(arena, "Column with name '%s' already exists",
					       column->name);
	if (table->is_compact)
		return error_invalid(arena, "Cannot add new column to a COMPACT STORAGE table");
	if (column->is_static && table->clustering_count == 0)
		return error_invalid(arena, "Static columns are only useful (and thus allowed) if "
					    "the table has at least one clustering column");
	const struct dropped_column *dropped = table_dropped_column(table, column->name);
	if (dropped)
		TRY(check_against_dropped(arena, dropped, type, kind));
	bool is_counter = type->kind == TYPE_COUNTER;
	if (is_counter != table->is_counter)
		return error_config(
			arena, "Cannot have a %scounter column (\"%s\") in a %scounter table",
			is_counter ? "" : "non ", column->name, is_counter ? "non " : "");
	TRY(edit_check_column_count(alteration->edit, alteration->draft.columns.count + 1));
	return edit_column_mask(
		alteration->edit, column->mask,
		table_draft_add_column(&alteration->draft, column->name, type, kind));
}

/** @type with tuples in place of its UDTs, which may themselves be dropped later. */
static const struct type *
without_user_types(struct arena *arena, const struct type *type)
{
	if (!type_contains(type, TYPE_UDT))
		return type;
	const struct type **parts = arena_array(arena, const struct type *, type->parameter_count);
	for (size_t i = 0; i < type->parameter_count; i++)
		parts[i] = without_user_types(arena, type->parameters[i]);
	switch (type->kind) {
	case TYPE_LIST:
		return type_list(arena, parts[0], type->frozen);
	case TYPE_SET:
		return type_set(arena, parts[0], type->frozen);
	case TYPE_MAP:
		return type_map(arena, parts[0], parts[1], type->frozen);
	case TYPE_VECTOR:
		return type_vector(arena, parts[0], type->dimension);
	default:
		return type_tuple(arena, parts, type->parameter_count);
	}
}

static struct error *
drop_column(struct alteration *alteration, const char *name)
{
	struct arena *arena = alteration->arena;
	struct column *column = table_draft_column(&alteration->draft, name);
	if (column == NULL)
		return table_column(alteration->table, name) ? NULL /* It is listed twice. */
							     : refuse_missing(alteration, name);
	if (column_is_key(column))
		return error_invalid(arena, "Cannot drop PRIMARY KEY column %s", name);
	TRY(edit_refuse_indexed(alteration->edit, alteration->table, column, "Cannot drop"));
	if (column->type->kind == TYPE_UDT && !column->type->frozen &&
	    !alteration->syntax->drops_any_type)
		return error_invalid(arena, "Cannot drop non-frozen column %s of user type %s",
				     name, type_name(arena, column->type));
	if (alteration->table->is_compact && column->kind == COLUMN_REGULAR)
		return error_invalid(arena,
				     "Cannot drop the value column of a COMPACT STORAGE table");

	int64_t through = 0;
	const struct ast_expr *timestamp = alteration->syntax->timestamp;
	if (timestamp && !text_to_integer(timestamp->text, &through))
		return error_new(arena, ERROR_SYNTAX, "The timestamp does not fit in a bigint");
	column->type = without_user_types(arena, column->type);
	/* A dropped counter can never be added back. */
	if (timestamp && column->type->kind != TYPE_COUNTER)
		table_draft_drop_column_through(&alteration->draft, name, through);
	else
		table_draft_drop_column(&alteration->draft, name,
					timestamp ? through : clock_wall_us());
	return NULL;
}

static struct error *
rename_column(struct alteration *alteration, const struct ast_rename *rename)
{
	struct arena *arena = alteration->arena;
	const struct table *table = alteration->table;
	struct column *column = table_draft_column(&alteration->draft, rename->from);
	if (column == NULL || !table_column(table, rename->from) ||
	    table_hides_column(table, column))
		return alteration->syntax->lenient
			       ? NULL
			       : error_invalid(arena, "Undefined column name %s in table %s.%s",
					       rename->from, table->keyspace, table->name);
	if (!column_is_key(column))
		return error_invalid(arena, "Cannot rename non PRIMARY KEY column %s",
				     rename->from);
	if (table_column(table, rename->to) || table_draft_column(&alteration->draft, rename->to))
		return error_invalid(
			arena,
			"Cannot rename column %s to %s in table '%s.%s'; another column "
			"with that name already exists",
			rename->from, rename->to, table->keyspace, table->name);
	TRY(edit_refuse_indexed(alteration->edit, table, column, "Can't rename"));
	TRY(edit_check_name_length(alteration->edit, rename->to));
	column->name = rename->to;
	return NULL;
}

static struct error *
alter_mask(struct alteration *alteration, const struct ast_column *column)
{
	struct column *found = table_draft_column(&alteration->draft, column->name);
	if (found != NULL)
		return edit_column_mask(alteration->edit, column->mask, found);
	if (alteration->syntax->lenient)
		return NULL;
	return error_invalid(alteration->arena, "Column with name '%s' doesn't exist on table '%s'",
			     column->name, alteration->table->name);
}

static struct error *
alter_options(struct alteration *alteration)
{
	TRY(edit_table_options(alteration->edit, &alteration->syntax->options, &alteration->draft));
	TRY(edit_table_id(alteration->edit, &alteration->syntax->options, &alteration->draft));
	if (alteration->table->is_counter && alteration->draft.options.default_time_to_live > 0)
		return error_invalid(alteration->arena,
				     "Cannot set default_time_to_live on a table with counters");
	return NULL;
}

static struct error *
alter_draft(struct alteration *alteration)
{
	const struct ast_alter *syntax = alteration->syntax;
	TRY(edit_check_column_count(alteration->edit,
				    syntax->columns.count + syntax->renames.count));
	switch (syntax->action) {
	case AST_ALTER_ADD:
		vec_for_each(column, &syntax->columns)
			TRY(add_column(alteration, column));
		return NULL;
	case AST_ALTER_DROP:
		vec_for_each(column, &syntax->columns)
			TRY(drop_column(alteration, column->name));
		return NULL;
	case AST_ALTER_RENAME:
		vec_for_each(rename, &syntax->renames)
			TRY(rename_column(alteration, rename));
		return NULL;
	case AST_ALTER_COLUMN_MASK:
		return alter_mask(alteration, &syntax->columns.items[0]);
	case AST_ALTER_OPTIONS:
		return alter_options(alteration);
	case AST_ALTER_COLUMN_TYPE:
		return error_invalid(
			alteration->arena,
			"Altering column types is no longer supported: add a new column");
	case AST_ALTER_DROP_COMPACT:
		return error_invalid(alteration->arena,
				     "DROP COMPACT STORAGE is disabled: copy the "
				     "rows to a new table instead");
	}
	UNREACHABLE();
}

/** NULL under IF EXISTS. */
static struct error *
refuse_missing_table(struct schema_edit *edit)
{
	if (edit->syntax->if_exists)
		return NULL;
	return error_invalid(edit->arena, "Table '%s.%s' doesn't exist", edit->keyspace,
			     edit->name);
}

struct error *
edit_alter_table(struct schema_edit *edit)
{
	TRY(edit_check_option_forms(edit, &edit->syntax->alter.options));
	const struct table *table = schema_table(edit->schema, edit->keyspace, edit->name);
	if (table == NULL)
		return refuse_missing_table(edit);
	if (table->view != NULL)
		return error_invalid(edit->arena, "Cannot use ALTER TABLE on a materialized view; "
						  "use ALTER MATERIALIZED VIEW instead");
	struct alteration alteration = {
		.edit = edit,
		.arena = edit->arena,
		.syntax = &edit->syntax->alter,
		.table = table,
		.draft = table_draft_of(edit->arena, table),
	};
	TRY(alter_draft(&alteration));
	if (!table_draft_matches(&alteration.draft, table))
		schema_put_table(edit->change, &alteration.draft);
	return edit_alter_views_of(edit, table, &alteration.draft);
}

struct error *
edit_drop_table(struct schema_edit *edit)
{
	const struct table *table = schema_table(edit->schema, edit->keyspace, edit->name);
	if (table == NULL)
		return refuse_missing_table(edit);
	TRY(edit_refuse_view_or_base(edit, table));
	schema_drop_table(edit->change, table->id);
	return NULL;
}
