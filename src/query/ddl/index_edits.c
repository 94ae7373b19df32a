/* index_edits.c: CREATE INDEX and DROP INDEX. */
#include <ctype.h>

#include "query/ddl/index_options.h"
#include "query/restrictions/operator.h"
#include "row/search/terms.h"
#include "schema/collection.h"
#include "schema/compact.h"

enum {
	TABLE_INDEXES_MAX = 128
};

static struct error *
check_column(struct arena *arena, const struct table *table, const struct column *column)
{
	const struct type *type = column->type;
	if (type_contains(type, TYPE_DURATION))
		return error_invalid(arena, "Secondary indexes are not supported on %s",
				     type->kind == TYPE_DURATION ? "duration columns"
								 : duration_holders(type));
	if (table->is_compact && column->kind != COLUMN_STATIC)
		return error_invalid(
			arena, "Secondary indexes are not supported on %s COMPACT STORAGE tables",
			column->kind == COLUMN_REGULAR ? "compact value column of"
						       : "PRIMARY KEY columns in");
	if (column->kind == COLUMN_PARTITION_KEY && table->partition_key_count == 1)
		return error_invalid(
			arena, "Cannot create secondary index on the only partition key column %s",
			column->name);
	if (type->kind == TYPE_UDT && !type->frozen)
		return error_invalid(arena, "Cannot create index on non-frozen UDT column %s",
				     column->name);
	return NULL;
}

static struct error *
choose_part(struct arena *arena, const struct column *column, enum ast_index_part written,
	    enum index_part *part)
{
	static const char *const words[] = {"values", "values", "keys", "entries", "full"};
	const struct type *type = column->type;
	bool is_frozen = type_is_collection(type) && type->frozen;
	if (is_frozen && written != AST_INDEX_FULL)
		return error_invalid(
			arena,
			"Cannot create %s() index on frozen column %s. Frozen collections are "
			"immutable and must be fully indexed by using the 'full(%s)' modifier",
			words[written], column->name, column->name);
	if (!is_frozen && written == AST_INDEX_FULL)
		return error_invalid(arena,
				     "full() indexes can only be created on frozen collections");
	if (!type_is_collection(type) && written != AST_INDEX_COLUMN)
		return error_invalid(
			arena,
			"Cannot create %s() index on %s. Non-collection columns only support "
			"simple indexes",
			words[written], column->name);
	if (type->kind != TYPE_MAP && (written == AST_INDEX_KEYS || written == AST_INDEX_ENTRIES))
		return error_invalid(arena,
				     "Cannot create index on %s of column %s with non-map type",
				     words[written], column->name);
	*part = !type_is_multi_cell(type)      ? PART_WHOLE
		: written == AST_INDEX_KEYS    ? PART_KEYS
		: written == AST_INDEX_ENTRIES ? PART_ENTRIES
					       : PART_VALUES;
	return NULL;
}

static struct error *
check_target_count(struct arena *arena, const struct ast_create_index *syntax)
{
	if (syntax->targets.count == 1)
		return NULL;
	if (syntax->custom || syntax->class_name != NULL)
		return error_invalid(arena,
				     "An index is on one column: make one for each, and a query "
				     "can use them together");
	return error_invalid(arena,
			     syntax->targets.count > 0
				     ? "Only CUSTOM indexes support multiple columns"
				     : "Only CUSTOM indexes can be created without specifying a "
				       "target column");
}

static struct error *
define_index(struct schema_edit *edit, const struct table *table, struct table_index *index)
{
	struct arena *arena = edit->arena;
	const struct ast_create_index *syntax = &edit->syntax->create_index;
	if (table->is_counter)
		return error_invalid(arena, "Secondary indexes on counter tables aren't supported");
	TRY(check_target_count(arena, syntax));
	const struct ast_index_target *target = syntax->targets.items;
	const struct column *column = table_visible_column(table, target->column);
	if (column == NULL)
		return error_invalid(arena, "Undefined column name %s in table %s.%s",
				     target->column, table->keyspace, table->name);
	TRY(check_column(arena, table, column));
	*index = (struct table_index){.id = table->last_index_id + 1,
				      .column = column->id,
				      .partitioner = edit->partitioner};
	/* CQL has no such index, but a collection's description must run. */
	if (table_is_collection(table) && target->part == AST_INDEX_VALUES &&
	    column->type->kind == TYPE_SET)
		index->part = PART_VALUES;
	else
		TRY(choose_part(arena, column, target->part, &index->part));
	TRY(index_options_apply(arena, syntax,
				term_source_type(&(struct term_source){column, index->part}),
				index));
	if (index->dialect == DIALECT_SASI && type_is_multi_cell(column->type))
		return error_config(arena, "complex columns are not yet supported by SASI");
	return NULL;
}

static const char *
default_name(struct arena *arena, const struct keyspace *keyspace, const struct table *table,
	     const struct table_index *index)
{
	struct buffer stem = buffer_in(arena);
	buffer_printf(&stem, "%s_", table->name);
	for (const char *at = table_column_by_id(table, index->column)->name; *at; at++)
		if (isalnum((uint8_t)*at) || *at == '_')
			buffer_put_u8(&stem, (uint8_t)*at);
	stem.len = MIN(stem.len, TABLE_NAME_MAX);
	const char *name = arena_printf(arena, "%s_idx", buffer_string(&stem));
	for (unsigned number = 1; keyspace_table_with_index(keyspace, name) != NULL; number++)
		name = arena_printf(arena, "%s_idx_%u", buffer_string(&stem), number);
	return name;
}

/* Sets @exists if IF NOT EXISTS has found its like. */
static struct error *
check_rivals(struct schema_edit *edit, const struct table *table, const struct table_index *index,
	     bool *exists)
{
	for (uint32_t i = 0; i < table->index_count && !*exists; i++) {
		const struct table_index *other = &table->indexes[i];
		if (other->column != index->column || other->part != index->part ||
		    other->dialect != index->dialect ||
		    index_is_tokenized(other) != index_is_tokenized(index))
			continue;
		*exists = edit->syntax->if_not_exists;
		if (!*exists && option_map_equal(other->options, index->options))
			return error_invalid(edit->arena,
					     "Index %s is a duplicate of existing index %s",
					     index->name, other->name);
		if (!*exists)
			return error_invalid(
				edit->arena,
				"Cannot create more than one storage-attached index on the same "
				"column: %s",
				table_column_by_id(table, index->column)->name);
	}
	return NULL;
}

struct error *
edit_create_index(struct schema_edit *edit)
{
	struct arena *arena = edit->arena;
	TRY(edit_require_keyspace(edit));
	const struct keyspace *keyspace = schema_keyspace(edit->schema, edit->keyspace);
	const struct table *table = keyspace_table(keyspace, edit->name);
	if (table == NULL)
		return error_invalid(arena, "Table '%s' doesn't exist", edit->name);
	if (table->view != NULL)
		return error_invalid(arena,
				     "Secondary indexes on materialized views aren't supported");
	const char *name = edit->syntax->create_index.index.name;
	if (name != NULL && keyspace_table_with_index(keyspace, name) != NULL)
		return edit->syntax->if_not_exists
			       ? NULL
			       : error_invalid(arena, "Index '%s' already exists", name);

	struct table_index index;
	TRY(define_index(edit, table, &index));
	if (name != NULL && (!is_plain_name(name) || strlen(name) > MEMBER_NAME_MAX))
		return error_config(arena, "Illegal index name %s", name);
	index.name = name ?: default_name(arena, keyspace, table, &index);
	bool exists = false;
	TRY(check_rivals(edit, table, &index, &exists));
	if (exists)
		return NULL;
	if (table->index_count == TABLE_INDEXES_MAX)
		return error_invalid(arena, "A table can have at most %d indexes",
				     TABLE_INDEXES_MAX);
	struct table_draft draft = table_draft_of(arena, table);
	draft.last_index_id = index.id;
	vec_push(arena, &draft.indexes, index);
	schema_put_table(edit->change, &draft);
	return NULL;
}

struct error *
edit_drop_index(struct schema_edit *edit)
{
	const struct keyspace *keyspace = schema_keyspace(edit->schema, edit->keyspace);
	const struct table *table =
		keyspace ? keyspace_table_with_index(keyspace, edit->name) : NULL;
	if (table == NULL)
		return edit->syntax->if_exists
			       ? NULL
			       : error_invalid(edit->arena, "Index '%s.%s' doesn't exist",
					       edit->keyspace, edit->name);
	struct table_draft draft = table_draft_of(edit->arena, table);
	size_t at = (size_t)(table_index_named(table, edit->name) - table->indexes);
	vec_remove(&draft.indexes, at);
	schema_put_table(edit->change, &draft);
	edit->name = arena_strdup(edit->arena, table->name);
	return NULL;
}

struct error *
edit_refuse_indexed(struct schema_edit *edit, const struct table *table,
		    const struct column *column, const char *refusal)
{
	struct buffer names = buffer_in(edit->arena);
	for (uint32_t i = 0; i < table->index_count; i++)
		if (table->indexes[i].column == column->id)
			buffer_put_listed(&names, table->indexes[i].name);
	if (names.len == 0)
		return NULL;
	return error_invalid(edit->arena,
			     "%s column %s because it has dependent secondary indexes (%s)",
			     refusal, column->name, buffer_string(&names));
}
