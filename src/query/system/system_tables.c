#include "query/system/system_tables.h"

#include "cluster/cluster.h"
#include "query/system/rows.h"
#include "runtime/clock.h"
#include "runtime/runtime.h"
#include "runtime/trace.h"
#include "schema/change.h"

static const struct system_table *const catalogues[] = {
	node_tables,	schema_tables, estimate_tables, activity_tables,
	storage_tables, index_tables,  auth_tables,	operation_tables};

static const char *const keyspaces[] = {"system", "system_auth", "system_schema", "system_views",
					"system_virtual_schema"};

struct system_tables {
	struct system_sources sources;
	const struct schema *schema;
};

static void
put_keyspaces(struct arena *arena, struct buffer *change)
{
	struct option_map replication = {0};
	option_map_set(arena, &replication, "class", LOCAL_STRATEGY);
	for (size_t i = 0; i < ARRAY_SIZE(keyspaces); i++)
		schema_put_keyspace(change, keyspaces[i], replication, true);
}

static void
put_tables(struct arena *arena, struct buffer *change, const struct system_table *catalogue)
{
	for (const struct system_table *table = catalogue; table->name != NULL; table++) {
		struct table_draft draft =
			table_draft_describe(arena, table->keyspace, table->name, table->columns);
		draft.options.comment = table->comment;
		draft.options.gc_grace_seconds = 0;
		schema_put_table(change, &draft);
	}
}

struct system_tables *
system_tables_new(const struct system_sources *sources)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct buffer change = buffer_in(&arena);
	put_keyspaces(&arena, &change);
	for (size_t i = 0; i < ARRAY_SIZE(catalogues); i++)
		put_tables(&arena, &change, catalogues[i]);

	struct system_tables *tables = xcalloc(1, sizeof(*tables));
	tables->sources = *sources;
	SCOPED(schema_release) const struct schema *empty = schema_new();
	struct error *error =
		schema_apply(&arena, empty, buffer_slice(&change), 1, &tables->schema);
	ASSERT(error == NULL);
	/* Nobody else has seen them yet. */
	for (size_t i = 0; i < tables->schema->table_count; i++)
		((struct table *)tables->schema->tables[i])->is_system = true;
	return tables;
}

void
system_tables_free(struct system_tables *tables)
{
	schema_unref(tables->schema);
	free(tables);
}

const struct schema *
system_tables_schema(const struct system_tables *tables)
{
	return tables->schema;
}

bool
keyspace_is_virtual(const char *keyspace)
{
	return strcmp(keyspace, "system_views") == 0 ||
	       strcmp(keyspace, "system_virtual_schema") == 0;
}

static const struct system_table *
definition_of(const struct table *table)
{
	for (size_t i = 0; i < ARRAY_SIZE(catalogues); i++)
		for (const struct system_table *known = catalogues[i]; known->name != NULL; known++)
			if (strcmp(known->name, table->name) == 0 &&
			    strcmp(known->keyspace, table->keyspace) == 0)
				return known;
	UNREACHABLE();
}

struct error *
system_tables_read(struct query_service *service, struct arena *arena, const struct table *table,
		   const struct read_command *command, struct read_result *result)
{
	SCOPED(cluster_state_release)
	const struct cluster_state *state = cluster_state_ref(service->cluster->state);
	SCOPED(arena_free) struct arena scratch = {0};
	struct system_rows rows = {
		&scratch,	 service,
		state,		 &service->system_tables->sources,
		table,		 command,
		clock_wall_us(), arena_array(&scratch, struct slice, table->column_count)};
	const struct system_table *definition = definition_of(table);
	TRACE("Producing the rows of %s.%s", table->keyspace, table->name);
	if (definition->fill != NULL)
		definition->fill(&rows);
	TRY(error_copy(arena, rows.error));
	SCOPED(stream_close)
	struct row_stream *stream =
		image_stream(arena, arena_copy(arena, rows_image(&rows)), command->reversed);
	return read_execute(arena, stream, table, command, NULL, result);
}

struct store *
rows_store(const struct system_rows *rows)
{
	return rows->service->shards[core_index()]->system_tables->sources.store;
}
