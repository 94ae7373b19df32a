/* schema_tables.c: system_schema and system_virtual_schema, the source of drivers' metadata. */
#include "cluster/state.h"
#include "coordinator/views/views.h"
#include "query/system/rows.h"
#include "runtime/fiber.h"
#include "runtime/runtime.h"
#include "types/hex.h"
#include "types/literal.h"
#include "types/type_name.h"
#include "types/value.h"

#define OPTION_COLUMNS                                                                             \
	"additional_write_policy text, allow_auto_snapshot boolean, "                              \
	"bloom_filter_fp_chance double, caching frozen<map<text, text>>, cdc boolean, "            \
	"comment text, compaction frozen<map<text, text>>, compression frozen<map<text, text>>, "  \
	"crc_check_chance double, dclocal_read_repair_chance double, default_time_to_live int, "   \
	"extensions frozen<map<text, blob>>, gc_grace_seconds int, id uuid, "                      \
	"incremental_backups boolean, max_index_interval int, memtable text, "                     \
	"memtable_flush_period_in_ms int, min_index_interval int, read_repair text, "              \
	"read_repair_chance double, speculative_retry text"

#define COLUMN_KEY "keyspace_name text key, table_name text asc, column_name text asc, "
#define COLUMN_COLUMNS                                                                             \
	COLUMN_KEY "clustering_order text, column_name_bytes blob, kind text, position int, "      \
		   "type text"

static const char *const kind_names[] = {
	[COLUMN_PARTITION_KEY] = "partition_key",
	[COLUMN_CLUSTERING] = "clustering",
	[COLUMN_STATIC] = "static",
	[COLUMN_REGULAR] = "regular",
};

typedef VEC(const struct keyspace *) keyspace_vec;

static keyspace_vec
wanted_keyspaces(struct system_rows *rows)
{
	const struct schema *schemas[] = {system_tables_schema(rows->service->system_tables),
					  rows->state->schema};
	bool wants_virtual = keyspace_is_virtual(rows->table->keyspace);
	keyspace_vec wanted = {0};
	for (size_t i = 0; i < ARRAY_SIZE(schemas); i++) {
		for (size_t j = 0; j < schemas[i]->keyspace_count; j++) {
			const struct keyspace *keyspace = schemas[i]->keyspaces[j];
			if (keyspace_is_virtual(keyspace->name) == wants_virtual &&
			    rows_want(rows, keyspace->name))
				vec_push(rows->arena, &wanted, keyspace);
		}
	}
	return wanted;
}

static void
for_each_table(struct system_rows *rows, void (*add)(struct system_rows *, const struct table *))
{
	keyspace_vec keyspaces = wanted_keyspaces(rows);
	vec_for_each(keyspace, &keyspaces) {
		for (size_t i = 0; i < (*keyspace)->table_count; i++) {
			if (rows_want_named(rows, (*keyspace)->tables[i]->name))
				add(rows, (*keyspace)->tables[i]);
			fiber_maybe_yield();
		}
	}
}

static void
set_names(struct system_rows *rows, const struct table *table, const char *column)
{
	rows_set(rows, "keyspace_name", slice_of_string(table->keyspace));
	rows_set(rows, "table_name", slice_of_string(table->name));
	if (column != NULL)
		rows_set(rows, "column_name", slice_of_string(column));
}

static void
fill_keyspaces(struct system_rows *rows)
{
	keyspace_vec keyspaces = wanted_keyspaces(rows);
	vec_for_each(keyspace, &keyspaces) {
		const struct keyspace *replicated =
			schema_keyspace(rows->state->schema, (*keyspace)->name);
		if (replicated != NULL && replicated != *keyspace)
			continue;
		rows_set_text(rows, "keyspace_name", (*keyspace)->name);
		if (!keyspace_is_virtual((*keyspace)->name)) {
			rows_set_boolean(rows, "durable_writes", (*keyspace)->durable_writes);
			rows_set_map(rows, "replication", (*keyspace)->replication);
		}
		rows_add(rows);
	}
}

static void
set_extensions(struct system_rows *rows, struct option_map extensions)
{
	struct slice *items = arena_array(rows->arena, struct slice, 2 * extensions.count);
	for (size_t i = 0; i < extensions.count; i++) {
		items[2 * i] = slice_of_string(extensions.items[i].key);
		if (!hex_parse(rows->arena, slice_of_string(extensions.items[i].value),
			       &items[2 * i + 1]))
			items[2 * i + 1] = SLICE_EMPTY;
	}
	rows_set_items(rows, "extensions", items, 2 * extensions.count);
}

static void
set_options(struct system_rows *rows, const struct table_options *options)
{
	rows_set_text(rows, "additional_write_policy", options->additional_write_policy);
	rows_set_double(rows, "bloom_filter_fp_chance", options->bloom_filter_fp_chance);
	rows_set_map(rows, "caching", options->caching);
	rows_set_map(rows, "compaction", options->compaction);
	rows_set_map(rows, "compression", options->compression);
	rows_set_double(rows, "crc_check_chance", options->crc_check_chance);
	rows_set_integer(rows, "default_time_to_live", options->default_time_to_live);
	set_extensions(rows, options->extensions);
	rows_set_integer(rows, "gc_grace_seconds", options->gc_grace_seconds);
	rows_set_integer(rows, "max_index_interval", options->max_index_interval);
	rows_set_integer(rows, "memtable_flush_period_in_ms", options->memtable_flush_period_in_ms);
	rows_set_integer(rows, "min_index_interval", options->min_index_interval);
	rows_set_text(rows, "read_repair", options->read_repair);
	rows_set_text(rows, "speculative_retry", options->speculative_retry);
	/* No longer options, but older drivers read them. */
	rows_set_double(rows, "dclocal_read_repair_chance", 0);
	rows_set_double(rows, "read_repair_chance", 0);
	/* Cassandra leaves these null while they have their defaults. */
	if (!options->allow_auto_snapshot)
		rows_set_boolean(rows, "allow_auto_snapshot", false);
	if (options->cdc)
		rows_set_boolean(rows, "cdc", true);
	if (!options->incremental_backups)
		rows_set_boolean(rows, "incremental_backups", false);
	if (strcmp(options->memtable, table_options_default.memtable) != 0)
		rows_set_text(rows, "memtable", options->memtable);
}

static void
set_flags(struct system_rows *rows, const struct table *table)
{
	struct slice flags[3];
	size_t count = 0;
	if (table->flags & TABLE_COMPOUND)
		flags[count++] = SLICE_LITERAL("compound");
	if (table->is_counter)
		flags[count++] = SLICE_LITERAL("counter");
	if (table->flags & TABLE_DENSE)
		flags[count++] = SLICE_LITERAL("dense");
	rows_set_items(rows, "flags", flags, count);
}

static void
add_table(struct system_rows *rows, const struct table *table)
{
	if (table->view != NULL)
		return;
	set_names(rows, table, NULL);
	rows_set_text(rows, "comment", table->options.comment);
	if (!keyspace_is_virtual(table->keyspace)) {
		rows_set_uuid(rows, "id", table->id);
		set_flags(rows, table);
		set_options(rows, &table->options);
	}
	rows_add(rows);
}

static void
add_view(struct system_rows *rows, const struct table *table)
{
	const struct view_definition *view = table->view;
	if (view == NULL)
		return;
	rows_set_text(rows, "keyspace_name", table->keyspace);
	rows_set_text(rows, "view_name", table->name);
	rows_set_uuid(rows, "base_table_id", view->base);
	rows_set_text(rows, "base_table_name",
		      schema_table_by_id(rows->state->schema, view->base)->name);
	rows_set_boolean(rows, "include_all_columns", view->has_all_columns);
	rows_set_text(rows, "where_clause", view->where);
	rows_set_text(rows, "comment", table->options.comment);
	rows_set_uuid(rows, "id", table->id);
	set_options(rows, &table->options);
	rows_add(rows);
}

struct build_inquiry {
	struct query_service *const *shards;
	struct uuid view;
	bool is_built;
};

static void
ask_if_built(void *arg)
{
	struct build_inquiry *inquiry = arg;
	inquiry->is_built =
		views_is_built(inquiry->shards[core_index()]->coordinator, inquiry->view);
}

static void
add_if_built(struct system_rows *rows, const struct table *table)
{
	struct build_inquiry inquiry = {rows->service->shards, table->id, table->view != NULL};
	for (unsigned shard = 0; shard < core_count() && inquiry.is_built; shard++)
		core_call(shard, ask_if_built, &inquiry);
	if (!inquiry.is_built)
		return;
	rows_set_text(rows, "keyspace_name", table->keyspace);
	rows_set_text(rows, "view_name", table->name);
	rows_set_boolean(rows, "status_replicated", false);
	rows_add(rows);
}

static void
add_columns(struct system_rows *rows, const struct table *table)
{
	for (uint32_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		const char *order = column->descending ? "desc" : "asc";
		set_names(rows, table, column->name);
		rows_set_text(rows, "clustering_order",
			      column->kind == COLUMN_CLUSTERING ? order : "none");
		rows_set_text(rows, "column_name_bytes", column->name);
		rows_set_text(rows, "kind", kind_names[column->kind]);
		rows_set_integer(rows, "position",
				 column_is_key(column) ? (int64_t)column->position : -1);
		rows_set_text(rows, "type", type_name(rows->arena, column->type));
		rows_add(rows);
	}
}

static void
add_dropped_columns(struct system_rows *rows, const struct table *table)
{
	for (uint32_t i = 0; i < table->dropped_count; i++) {
		const struct dropped_column *column = &table->dropped_columns[i];
		set_names(rows, table, column->name);
		rows_set_integer(rows, "dropped_time", column->dropped_at / 1000);
		rows_set_text(rows, "kind", kind_names[column->kind]);
		rows_set_text(rows, "type", type_name(rows->arena, column->type));
		rows_add(rows);
	}
}

static void
set_mask(struct system_rows *rows, const struct column_mask *mask)
{
	size_t count = mask->argument_count;
	struct slice *nulls = arena_array(rows->arena, struct slice, 3 * count);
	struct slice *types = nulls + count, *values = types + count;
	for (size_t i = 0; i < count; i++) {
		struct buffer text = buffer_in(rows->arena);
		if (!slice_is_null(mask->arguments[i]))
			value_put_text(&text, mask->argument_types[i], mask->arguments[i]);
		nulls[i] = value_of_boolean(slice_is_null(mask->arguments[i]));
		types[i] = slice_of_string(type_name(rows->arena, mask->argument_types[i]));
		values[i] = buffer_slice(&text);
	}
	rows_set_items(rows, "function_argument_nulls", nulls, count);
	rows_set_items(rows, "function_argument_types", types, count);
	rows_set_items(rows, "function_argument_values", values, count);
	rows_set_text(rows, "function_keyspace", "system");
	rows_set_text(rows, "function_name", mask->function);
}

static void
add_column_masks(struct system_rows *rows, const struct table *table)
{
	for (uint32_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].mask.function == NULL)
			continue;
		set_names(rows, table, table->columns[i].name);
		set_mask(rows, &table->columns[i].mask);
		rows_add(rows);
	}
}

static void
add_type(struct system_rows *rows, const struct type *udt)
{
	size_t count = udt->parameter_count;
	struct slice *names = arena_array(rows->arena, struct slice, 2 * count);
	struct slice *types = names + count;
	for (size_t i = 0; i < count; i++) {
		names[i] = slice_of_string(udt->field_names[i]);
		types[i] = slice_of_string(type_name(rows->arena, udt->parameters[i]));
	}
	rows_set_text(rows, "keyspace_name", udt->keyspace);
	rows_set_text(rows, "type_name", udt->name);
	rows_set_items(rows, "field_names", names, count);
	rows_set_items(rows, "field_types", types, count);
	rows_add(rows);
}

static void
fill_types(struct system_rows *rows)
{
	keyspace_vec keyspaces = wanted_keyspaces(rows);
	vec_for_each(keyspace, &keyspaces)
		for (size_t i = 0; i < (*keyspace)->type_count; i++)
			if (rows_want_named(rows, (*keyspace)->types[i]->name))
				add_type(rows, (*keyspace)->types[i]);
}

static void
fill_tables(struct system_rows *rows)
{
	for_each_table(rows, add_table);
}

static void
fill_views(struct system_rows *rows)
{
	for_each_table(rows, add_view);
}

static void
fill_built_views(struct system_rows *rows)
{
	for_each_table(rows, add_if_built);
}

static void
fill_columns(struct system_rows *rows)
{
	for_each_table(rows, add_columns);
}

static void
fill_dropped_columns(struct system_rows *rows)
{
	for_each_table(rows, add_dropped_columns);
}

static void
fill_column_masks(struct system_rows *rows)
{
	for_each_table(rows, add_column_masks);
}

const struct system_table schema_tables[] = {
	{"system_schema", "keyspaces", "Keyspaces",
	 "keyspace_name text key, durable_writes boolean, replication frozen<map<text, text>>",
	 fill_keyspaces},
	{"system_schema", "tables", "Tables and their options",
	 "keyspace_name text key, table_name text asc, flags frozen<set<text>>, " OPTION_COLUMNS,
	 fill_tables},
	{"system_schema", "columns", "Columns", COLUMN_COLUMNS, fill_columns},
	{"system_schema", "dropped_columns", "Columns that were dropped",
	 COLUMN_KEY "dropped_time timestamp, kind text, type text", fill_dropped_columns},
	{"system_schema", "column_masks", "Masks on columns",
	 COLUMN_KEY "function_argument_nulls frozen<list<boolean>>, "
		    "function_argument_types frozen<list<text>>, "
		    "function_argument_values frozen<list<text>>, function_keyspace text, "
		    "function_name text",
	 fill_column_masks},
	{"system_schema", "types", "User-defined types",
	 "keyspace_name text key, type_name text asc, field_names frozen<list<text>>, "
	 "field_types frozen<list<text>>",
	 fill_types},
	{"system_schema", "functions", "User-defined functions",
	 "keyspace_name text key, function_name text asc, argument_types frozen<list<text>> asc, "
	 "argument_names frozen<list<text>>, body text, called_on_null_input boolean, "
	 "language text, return_type text"},
	{"system_schema", "aggregates", "User-defined aggregates",
	 "keyspace_name text key, aggregate_name text asc, argument_types frozen<list<text>> asc, "
	 "final_func text, initcond text, return_type text, state_func text, state_type text"},
	{"system_schema", "triggers", "Triggers",
	 "keyspace_name text key, table_name text asc, trigger_name text asc, "
	 "options frozen<map<text, text>>"},
	{"system_schema", "views", "Materialized views",
	 "keyspace_name text key, view_name text asc, base_table_id uuid, base_table_name text, "
	 "include_all_columns boolean, where_clause text, " OPTION_COLUMNS,
	 fill_views},
	{"system", "built_views", "The materialized views that this node has built",
	 "keyspace_name text key, view_name text asc, status_replicated boolean", fill_built_views},
	{"system_virtual_schema", "keyspaces", "Virtual keyspaces", "keyspace_name text key",
	 fill_keyspaces},
	{"system_virtual_schema", "tables", "Virtual tables",
	 "keyspace_name text key, table_name text asc, comment text", fill_tables},
	{"system_virtual_schema", "columns", "Columns of virtual tables", COLUMN_COLUMNS,
	 fill_columns},
	{0},
};
