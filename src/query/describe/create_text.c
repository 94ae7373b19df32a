/* create_text.c: the layout is Cassandra's to the space, because people diff the two. */
#include "query/describe/create_text.h"

#include <inttypes.h>

#include "query/column_order.h"
#include "query/system/system_tables.h"
#include "schema/compact.h"
#include "types/literal.h"
#include "types/number.h"
#include "types/type_name.h"

#define NEXT_OPTION "\n    AND "

static const char *
boolean_text(bool value)
{
	return value ? "true" : "false";
}

static void
put_string(struct buffer *out, const char *text)
{
	string_literal_put(out, slice_of_string(text));
}

static void
put_qualified(struct buffer *out, const char *keyspace, const char *name)
{
	identifier_put(out, keyspace);
	buffer_put_u8(out, '.');
	identifier_put(out, name);
}

static void
put_entry(struct buffer *out, const char *before, const char *key, const char *value)
{
	buffer_put_string(out, before);
	put_string(out, key);
	buffer_put_string(out, ": ");
	put_string(out, value);
}

void
create_text_keyspace(struct buffer *out, const struct keyspace *keyspace)
{
	if (keyspace_is_virtual(keyspace->name)) {
		buffer_printf(
			out,
			"/*\nWarning: Keyspace %s is a virtual keyspace and cannot be recreated "
			"with CQL.\nStructure, for reference:\nVIRTUAL KEYSPACE %s;\n*/",
			keyspace->name, keyspace->name);
		return;
	}
	struct option_map replication = keyspace->replication;
	buffer_put_string(out, "CREATE KEYSPACE ");
	identifier_put(out, keyspace->name);
	put_entry(out, " WITH replication = {", "class",
		  strrchr(option_map_get(replication, "class"), '.') + 1);
	for (size_t i = 0; i < replication.count; i++)
		if (strcmp(replication.items[i].key, "class") != 0)
			put_entry(out, ", ", replication.items[i].key, replication.items[i].value);
	buffer_printf(out, "}  AND durable_writes = %s;", boolean_text(keyspace->durable_writes));
}

static void
put_declaration(struct buffer *out, const char *name, const struct type *type, bool is_static)
{
	identifier_put(out, name);
	buffer_put_u8(out, ' ');
	type_put_name(out, type);
	buffer_put_string(out, is_static ? " static" : "");
}

static void
put_mask(struct buffer *out, const struct column_mask *mask)
{
	if (mask->function == NULL)
		return;
	buffer_printf(out, " MASKED WITH system.%s(", mask->function);
	for (size_t i = 0; i < mask->argument_count; i++) {
		buffer_put_string(out, i ? ", " : "");
		value_put_literal(out, mask->argument_types[i], mask->arguments[i]);
	}
	buffer_put_u8(out, ')');
}

void
create_text_type(struct buffer *out, const struct type *udt)
{
	buffer_put_string(out, "CREATE TYPE ");
	identifier_put(out, udt->keyspace);
	buffer_put_u8(out, '.');
	udt_name_put(out, udt->name);
	for (size_t i = 0; i < udt->parameter_count; i++) {
		buffer_put_string(out, i ? ",\n    " : " (\n    ");
		put_declaration(out, udt->field_names[i], udt->parameters[i], false);
	}
	buffer_put_string(out, "\n);");
}

void
create_text_index(struct buffer *out, const struct table *table, const struct table_index *index)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct option_map options = index->options;
	const char *class = option_map_get(options, "class_name");
	option_map_set(&arena, &options, "class_name", NULL);
	buffer_printf(out, "CREATE %sINDEX ", class ? "CUSTOM " : "");
	identifier_put(out, index->name);
	buffer_put_string(out, " ON ");
	put_qualified(out, table->keyspace, table->name);
	buffer_printf(out, " (%s)", table_index_target(&arena, table, index));
	if (class != NULL) {
		buffer_put_string(out, " USING ");
		put_string(out, class);
	}
	for (size_t i = 0; i < options.count; i++)
		put_entry(out, i ? ", " : " WITH OPTIONS = {", options.items[i].key,
			  options.items[i].value);
	buffer_put_string(out, options.count > 0 ? "};" : ";");
}

static size_t
declared_clustering_count(const struct table *table)
{
	return table_is_static_compact(table) ? 0 : table->clustering_count;
}

static bool
is_declared_static(const struct table *table, enum column_kind kind)
{
	return kind == COLUMN_STATIC && !table->is_compact;
}

static void
put_column(struct buffer *out, const struct table *table, const struct column *column)
{
	put_declaration(out, column->name, column->type, is_declared_static(table, column->kind));
	put_mask(out, &column->mask);
}

/** A key column that was renamed to a dropped column's name leaves no way to tell of that one. */
static bool
can_replay_drop(const struct table *table, const char *name)
{
	const struct column *column = table_column(table, name);
	return table_dropped_column(table, name) &&
	       (column == NULL || column->kind == COLUMN_STATIC || column->kind == COLUMN_REGULAR);
}

static void
put_column_names(struct buffer *out, const struct column *columns, size_t count, bool with_order)
{
	for (size_t i = 0; i < count; i++) {
		buffer_put_string(out, i ? ", " : "");
		identifier_put(out, columns[i].name);
		if (with_order)
			buffer_put_string(out, columns[i].descending ? " DESC" : " ASC");
	}
}

static void
put_primary_key(struct buffer *out, const struct table *table)
{
	bool composite = table->partition_key_count > 1;
	buffer_printf(out, "%s\n    PRIMARY KEY (%s", table->view ? "" : ",", composite ? "(" : "");
	put_column_names(out, table->columns, table->partition_key_count, false);
	buffer_printf(out, "%s%s", composite ? ")" : "",
		      declared_clustering_count(table) ? ", " : "");
	put_column_names(out, table->columns + table->partition_key_count,
			 declared_clustering_count(table), false);
	buffer_put_u8(out, ')');
}

static void
put_live_columns(struct buffer *out, const struct table *table, bool internals)
{
	SCOPED(arena_free) struct arena arena = {0};
	const struct column **columns = columns_in_declared_order(&arena, table);
	bool simple_key = table_key_count(table) == 1;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = columns[i];
		if (table_hides_column(table, column) ||
		    (internals && can_replay_drop(table, column->name)))
			continue;
		buffer_put_string(out, i ? ",\n    " : " (\n    ");
		put_column(out, table, column);
		buffer_put_string(out, simple_key && i == 0 ? " PRIMARY KEY" : "");
	}
}

static void
put_columns(struct buffer *out, const struct table *table, bool internals)
{
	put_live_columns(out, table, internals);
	for (size_t i = 0; internals && i < table->dropped_count; i++) {
		const struct dropped_column *dropped = &table->dropped_columns[i];
		if (!can_replay_drop(table, dropped->name))
			continue;
		buffer_put_string(out, ",\n    ");
		put_declaration(out, dropped->name, dropped->type,
				is_declared_static(table, dropped->kind));
	}
	if (table_key_count(table) > 1)
		put_primary_key(out, table);
	buffer_put_string(out, "\n)");
}

static void
put_string_option(struct buffer *out, const char *name, const char *value)
{
	buffer_printf(out, NEXT_OPTION "%s = ", name);
	put_string(out, value);
}

static void
put_number_option(struct buffer *out, const char *name, double value)
{
	buffer_printf(out, NEXT_OPTION "%s = ", name);
	real_put_text(out, value, false);
}

static void
put_map_option(struct buffer *out, const char *name, struct option_map map)
{
	buffer_printf(out, NEXT_OPTION "%s = {", name);
	for (size_t i = 0; i < map.count; i++)
		put_entry(out, i ? ", " : "", map.items[i].key, map.items[i].value);
	buffer_put_u8(out, '}');
}

static void
put_options(struct buffer *out, const struct table *table)
{
	const struct table_options *options = &table->options;
	buffer_put_string(out, "additional_write_policy = ");
	put_string(out, options->additional_write_policy);
	buffer_printf(out, NEXT_OPTION "allow_auto_snapshot = %s",
		      boolean_text(options->allow_auto_snapshot));
	put_number_option(out, "bloom_filter_fp_chance", options->bloom_filter_fp_chance);
	put_map_option(out, "caching", options->caching);
	buffer_printf(out, NEXT_OPTION "cdc = %s", boolean_text(options->cdc));
	put_string_option(out, "comment", options->comment);
	put_map_option(out, "compaction", options->compaction);
	put_map_option(out, "compression", options->compression);
	put_string_option(out, "memtable", options->memtable);
	put_number_option(out, "crc_check_chance", options->crc_check_chance);
	if (table->view == NULL)
		buffer_printf(out, NEXT_OPTION "default_time_to_live = %d",
			      options->default_time_to_live);
	put_map_option(out, "extensions", options->extensions);
	buffer_printf(out, NEXT_OPTION "gc_grace_seconds = %d", options->gc_grace_seconds);
	buffer_printf(out, NEXT_OPTION "incremental_backups = %s",
		      boolean_text(options->incremental_backups));
	buffer_printf(out, NEXT_OPTION "max_index_interval = %d", options->max_index_interval);
	buffer_printf(out, NEXT_OPTION "memtable_flush_period_in_ms = %d",
		      options->memtable_flush_period_in_ms);
	buffer_printf(out, NEXT_OPTION "min_index_interval = %d", options->min_index_interval);
	put_string_option(out, "read_repair", options->read_repair);
	put_string_option(out, "speculative_retry", options->speculative_retry);
}

/** From WITH to where the options begin. */
static void
put_directives(struct buffer *out, const struct table *table, bool internals)
{
	buffer_put_string(out, table->is_compact ? " WITH COMPACT STORAGE" NEXT_OPTION : " WITH ");
	if (internals)
		buffer_printf(out, "ID = %s" NEXT_OPTION, uuid_format(table->id).text);
	if (declared_clustering_count(table) > 0) {
		buffer_put_string(out, "CLUSTERING ORDER BY (");
		put_column_names(out, table->columns + table->partition_key_count,
				 table->clustering_count, true);
		buffer_put_string(out, ")" NEXT_OPTION);
	}
}

static void
put_layout(struct buffer *out, const struct table *table, bool internals)
{
	put_qualified(out, table->keyspace, table->name);
	put_columns(out, table, internals);
	put_directives(out, table, internals);
}

static void
put_selection(struct buffer *out, const struct table *view)
{
	SCOPED(arena_free) struct arena arena = {0};
	const struct column **columns = columns_in_declared_order(&arena, view);
	for (size_t i = 0; i < view->column_count; i++) {
		buffer_put_string(out, i ? ", " : "");
		identifier_put(out, columns[i]->name);
	}
}

void
create_text_view(struct buffer *out, const struct table *view, const struct table *base,
		 bool internals)
{
	buffer_put_string(out, "CREATE MATERIALIZED VIEW ");
	put_qualified(out, view->keyspace, view->name);
	buffer_put_string(out, " AS\n    SELECT ");
	if (view->view->has_all_columns)
		buffer_put_u8(out, '*');
	else
		put_selection(out, view);
	buffer_put_string(out, "\n    FROM ");
	put_qualified(out, base->keyspace, base->name);
	buffer_printf(out, "\n    WHERE %s", view->view->where);
	put_primary_key(out, view);
	buffer_put_u8(out, '\n');
	put_directives(out, view, internals);
	put_options(out, view);
	buffer_put_u8(out, ';');
}

static void
put_alter(struct buffer *out, const struct table *table, const char *action)
{
	buffer_put_string(out, "\nALTER TABLE ");
	put_qualified(out, table->keyspace, table->name);
	buffer_printf(out, " %s ", action);
}

static void
put_drop(struct buffer *out, const struct table *table, const struct dropped_column *dropped)
{
	put_alter(out, table, "DROP");
	identifier_put(out, dropped->name);
	buffer_printf(out, " USING TIMESTAMP %" PRId64 ";", dropped->dropped_at);
	const struct column *again = table_column(table, dropped->name);
	if (again == NULL)
		return;
	put_alter(out, table, "ADD");
	put_column(out, table, again);
	buffer_put_u8(out, ';');
}

void
create_text_table(struct buffer *out, const struct table *table, bool internals)
{
	if (keyspace_is_virtual(table->keyspace)) {
		buffer_printf(out,
			      "/*\nWarning: Table %s.%s is a virtual table and cannot be recreated "
			      "with CQL.\nStructure, for reference:\nVIRTUAL TABLE ",
			      table->keyspace, table->name);
		put_layout(out, table, internals);
		buffer_put_string(out, "comment = ");
		put_string(out, table->options.comment);
		buffer_put_string(out, ";\n*/");
		return;
	}
	buffer_put_string(out, "CREATE TABLE ");
	put_layout(out, table, internals);
	put_options(out, table);
	buffer_put_u8(out, ';');
	for (size_t i = 0; internals && i < table->dropped_count; i++)
		if (can_replay_drop(table, table->dropped_columns[i].name))
			put_drop(out, table, &table->dropped_columns[i]);
}
