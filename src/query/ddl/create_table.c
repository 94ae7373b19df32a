/* create_table.c: CREATE TABLE. */
#include "query/ddl/table_options.h"
#include "runtime/random.h"
#include "types/type_name.h"

static const struct ast_column *
find_declared(const struct ast_definition *table, const char *name)
{
	vec_for_each(column, &table->columns)
		if (strcmp(column->name, name) == 0)
			return column;
	return NULL;
}

static const struct ast_ordering *
find_ordering(const struct ast_definition *table, const char *name)
{
	vec_for_each(ordering, &table->clustering_order)
		if (strcmp(ordering->column, name) == 0)
			return ordering;
	return NULL;
}

/** What is wrong whatever the schema holds. */
static struct error *
check_declarations(struct schema_edit *edit, const struct ast_definition *table)
{
	TRY(edit_check_column_count(edit,
				    MAX(table->columns.count, table->clustering_order.count)));
	if (table->key_count > 0)
		return NULL;
	/* The misspelling is Cassandra's, and its tests match it. */
	return error_invalid(edit->arena,
			     "No PRIMARY KEY specifed for table '%s.%s' (exactly one required)",
			     edit->keyspace, edit->name);
}

static struct error *
check_name(struct schema_edit *edit)
{
	if (!is_plain_name(edit->name))
		return error_config(edit->arena,
				    "Table name must not be empty or not contain "
				    "non-alphanumeric-underscore characters (got \"%s\")",
				    edit->name);
	if (strlen(edit->name) > TABLE_NAME_MAX)
		return error_config(edit->arena,
				    "Table name must not be more than %d characters long (got %zu "
				    "characters for \"%s\")",
				    TABLE_NAME_MAX, strlen(edit->name), edit->name);
	return NULL;
}

static struct error *
check_key_column(struct arena *arena, const struct ast_column *column, const struct type *type)
{
	if (type_is_multi_cell(type))
		return error_invalid(
			arena,
			"Invalid non-frozen %s type %s for PRIMARY KEY column '%s': use "
			"frozen<%s>",
			type_is_collection(type) ? "collection" : "user-defined",
			type_name(arena, type), column->name, type_name(arena, type));
	if (type->kind == TYPE_COUNTER || type_contains(type, TYPE_DURATION))
		return error_invalid(arena, "%s type is not supported for PRIMARY KEY column '%s'",
				     type->kind == TYPE_COUNTER ? "counter" : "duration",
				     column->name);
	if (column->is_static)
		return error_invalid(arena, "Static column '%s' cannot be part of the PRIMARY KEY",
				     column->name);
	return NULL;
}

static struct error *
add_key_columns(struct schema_edit *edit, struct table_draft *draft, const ast_names *names,
		enum column_kind kind)
{
	const struct ast_definition *table = &edit->syntax->definition;
	vec_for_each(name, names) {
		const struct ast_column *column = find_declared(table, *name);
		if (column == NULL)
			return error_invalid(
				edit->arena,
				"Unknown column '%s' referenced in PRIMARY KEY for table '%s'",
				*name, edit->name);
		if (table_draft_column(draft, *name))
			return error_invalid(
				edit->arena,
				"Duplicate column '%s' in PRIMARY KEY clause for table '%s'", *name,
				edit->name);
		const struct type *type;
		TRY(edit_column_type(edit, column, &type));
		TRY(check_key_column(edit->arena, column, type));
		TRY(edit_column_mask(edit, column->mask,
				     table_draft_add_column(draft, *name, type, kind)));
	}
	return NULL;
}

/** The directive lists the first clustering columns, in their order. */
static struct error *
apply_clustering_order(struct schema_edit *edit, struct table_draft *draft)
{
	const struct ast_definition *table = &edit->syntax->definition;
	struct buffer strangers = buffer_in(edit->arena);
	vec_for_each(ordering, &table->clustering_order) {
		struct column *column = table_draft_column(draft, ordering->column);
		if (column && column->kind == COLUMN_CLUSTERING)
			column->descending = ordering->descending;
		else
			buffer_put_listed(&strangers, ordering->column);
	}
	if (strangers.len > 0)
		return error_invalid(
			edit->arena,
			"Only clustering key columns can be defined in CLUSTERING ORDER "
			"directive: [%s] are not clustering columns",
			buffer_string(&strangers));

	for (size_t i = 0; i < table->clustering_order.count; i++) {
		const char *listed = table->clustering_order.items[i].column;
		const char *due = table->key.clustering.items[i];
		if (strcmp(listed, due) == 0)
			continue;
		if (find_ordering(table, due) == NULL)
			return error_invalid(edit->arena, "Missing CLUSTERING ORDER for column %s",
					     due);
		return error_invalid(
			edit->arena,
			"The order of columns in the CLUSTERING ORDER directive must "
			"match that of the clustering columns (%s must appear before %s)",
			due, listed);
	}
	return NULL;
}

static struct error *
add_other_columns(struct schema_edit *edit, struct table_draft *draft)
{
	const struct ast_definition *table = &edit->syntax->definition;
	vec_for_each(column, &table->columns) {
		if (table_draft_column(draft, column->name))
			continue;
		const struct type *type;
		TRY(edit_column_type(edit, column, &type));
		if (table->compact_storage && type_is_multi_cell(type))
			return error_invalid(edit->arena, "Non-frozen collections and UDTs are not "
							  "supported with COMPACT STORAGE");
		if (table->compact_storage && column->is_static)
			return error_invalid(edit->arena, "Static columns are not supported in "
							  "COMPACT STORAGE tables");
		if (column->is_static && table->key.clustering.count == 0)
			return error_invalid(
				edit->arena,
				"Static columns are only useful (and thus allowed) if the "
				"table has at least one clustering column");
		enum column_kind kind = column->is_static ? COLUMN_STATIC : COLUMN_REGULAR;
		TRY(edit_column_mask(edit, column->mask,
				     table_draft_add_column(draft, column->name, type, kind)));
	}
	return NULL;
}

static struct error *
check_counters(struct schema_edit *edit, const struct table_draft *draft, size_t key_size)
{
	size_t counters = 0;
	vec_for_each(column, &draft->columns)
		counters += column->type->kind == TYPE_COUNTER;
	if (counters > 0 && counters < draft->columns.count - key_size)
		return error_invalid(
			edit->arena,
			"Cannot mix counter and non counter columns in the same table");
	if (counters > 0 && draft->options.default_time_to_live > 0)
		return error_invalid(edit->arena,
				     "Cannot set default_time_to_live on a table with counters");
	return NULL;
}

/** Its name is @stem and the first free number from @number on, where 0 is left out. */
static void
add_hidden_column(struct table_draft *draft, const char *stem, unsigned number,
		  const struct type *type, enum column_kind kind)
{
	const char *name = number ? arena_printf(draft->arena, "%s%u", stem, number) : stem;
	while (table_draft_column(draft, name))
		name = arena_printf(draft->arena, "%s%u", stem, ++number);
	table_draft_add_column(draft, name, type, kind);
}

/**
 * Give the table the layout that Thrift gave it, which drivers see in system_schema. It always has
 * a clustering column and exactly one regular column, hidden if the user did not declare them.
 */
static struct error *
make_compact(struct schema_edit *edit, struct table_draft *draft, size_t key_size)
{
	size_t clustering_count = edit->syntax->definition.key.clustering.count;
	size_t value_count = draft->columns.count - key_size;
	if (clustering_count > 0) {
		if (value_count > 1)
			return error_invalid(
				edit->arena,
				"COMPACT STORAGE with composite PRIMARY KEY allows no more "
				"than one column not part of the PRIMARY KEY (got: %zu)",
				value_count);
		draft->flags = TABLE_DENSE | (clustering_count > 1 ? TABLE_COMPOUND : 0);
		if (value_count == 0)
			add_hidden_column(draft, "value", 0, type_native(TYPE_EMPTY),
					  COLUMN_REGULAR);
		return NULL;
	}
	if (value_count == 0)
		return error_invalid(edit->arena,
				     "No definition found that is not part of the PRIMARY KEY");
	draft->flags = 0;
	for (size_t i = key_size; i < draft->columns.count; i++)
		draft->columns.items[i].kind = COLUMN_STATIC;
	bool counts = draft->columns.items[key_size].type->kind == TYPE_COUNTER;
	add_hidden_column(draft, "column", 1, type_native(TYPE_TEXT), COLUMN_CLUSTERING);
	add_hidden_column(draft, "value", 0, type_native(counts ? TYPE_COUNTER : TYPE_BLOB),
			  COLUMN_REGULAR);
	return NULL;
}

static struct error *
check_id_is_free(struct schema_edit *edit, struct uuid id)
{
	/* The server's own tables, some in no schema, have ids from uuid_from_name(). */
	if (id.bytes[6] >> 4 == 3)
		return error_invalid(edit->arena,
				     "ID %s is name-based (version 3), and such ids are kept for "
				     "the server's own tables",
				     uuid_format(id).text);
	const struct table *owner = schema_table_by_id(edit->schema, id);
	if (owner == NULL)
		return NULL;
	return error_invalid(edit->arena, "ID %s is already in use by table %s.%s",
			     uuid_format(id).text, owner->keyspace, owner->name);
}

struct error *
edit_add_table(struct schema_edit *edit, const struct table_draft *draft)
{
	TRY(check_name(edit));
	TRY(check_id_is_free(edit, draft->id));
	schema_put_table(edit->change, draft);
	return NULL;
}

struct error *
edit_create_table(struct schema_edit *edit)
{
	const struct ast_definition *table = &edit->syntax->definition;
	TRY(check_declarations(edit, table));
	TRY(edit_check_option_forms(edit, &table->options));
	TRY(edit_require_keyspace(edit));
	if (schema_table(edit->schema, edit->keyspace, edit->name))
		return edit_refuse_existing(edit, edit->name);

	struct table_draft draft =
		table_draft_new(edit->arena, random_uuid(), edit->keyspace, edit->name);
	TRY(edit_table_options(edit, &table->options, &draft));
	TRY(add_key_columns(edit, &draft, &table->key.partition, COLUMN_PARTITION_KEY));
	TRY(add_key_columns(edit, &draft, &table->key.clustering, COLUMN_CLUSTERING));
	size_t key_size = draft.columns.count;
	TRY(apply_clustering_order(edit, &draft));
	TRY(add_other_columns(edit, &draft));
	TRY(check_counters(edit, &draft, key_size));
	if (table->compact_storage)
		TRY(make_compact(edit, &draft, key_size));
	TRY(edit_table_id(edit, &table->options, &draft));
	return edit_add_table(edit, &draft);
}
