/* admin_tables.c: endpoints that act on the tables named by ?keyspace=K&tables=A,B, or on all. */
#include "cluster/cluster.h"
#include "http/admin.h"
#include "http/json_writer.h"
#include "replica/replica.h"
#include "runtime/runtime.h"

/** Copied out, since a table belongs to one shard and one version of the schema. */
struct chosen_table {
	struct uuid id;
	const char *keyspace;
	const char *name;
	struct table_statistics statistics;
};

struct table_job {
	struct admin_target *target;
	VEC(struct chosen_table) tables;
	bool compacts;
};

static const struct schema *
current_schema(const struct table_job *job)
{
	return job->target->clusters[core_index()]->state->schema;
}

static void
choose(struct table_job *job, struct arena *arena, const struct table *const *tables, size_t count)
{
	for (size_t index = 0; index < count; index++)
		vec_push(arena, &job->tables,
			 (struct chosen_table){tables[index]->id,
					       arena_strdup(arena, tables[index]->keyspace),
					       arena_strdup(arena, tables[index]->name)});
}

static struct error *
choose_tables(struct table_job *job, struct http_exchange *exchange)
{
	struct arena *arena = exchange->arena;
	const struct schema *schema = current_schema(job);
	const char *keyspace_name = http_query_parameter(exchange, "keyspace");
	const char *names = http_query_parameter(exchange, "tables");
	if (keyspace_name == NULL && names != NULL)
		return error_invalid(arena, "tables need a keyspace");
	if (keyspace_name == NULL) {
		choose(job, arena, schema->tables, schema->table_count);
		return NULL;
	}
	const struct keyspace *keyspace = schema_keyspace(schema, keyspace_name);
	/* The server's own keyspaces store nothing, so there is nothing to do for them. */
	if (keyspace == NULL && keyspace_is_system(keyspace_name))
		return NULL;
	if (keyspace == NULL)
		return error_invalid(arena, "Keyspace [%s] does not exist", keyspace_name);
	if (names == NULL)
		choose(job, arena, keyspace->tables, keyspace->table_count);
	char *rest = names != NULL ? arena_strdup(arena, names) : NULL;
	for (const char *name; (name = strsep(&rest, ",")) != NULL;) {
		const struct table *table = keyspace_table(keyspace, name);
		if (table == NULL)
			return error_invalid(arena, "Table [%s.%s] does not exist", keyspace_name,
					     name);
		choose(job, arena, &table, 1);
	}
	return NULL;
}

static void
add_shard_statistics(void *arg)
{
	struct table_job *job = arg;
	struct store *store = replica_store(job->target->replicas[core_index()]);
	vec_for_each(table, &job->tables)
		store_add_statistics(store, table->id, &table->statistics);
}

static void
gather_statistics(struct table_job *job)
{
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, add_shard_statistics, job);
}

static void
answer_with_statistics(struct table_job *job, struct buffer *out)
{
	gather_statistics(job);
	json_open(out, NULL, '{');
	json_open(out, "tables", '[');
	vec_for_each(table, &job->tables) {
		json_open(out, NULL, '{');
		json_add_string(out, "keyspace", table->keyspace);
		json_add_string(out, "name", table->name);
		json_add_count(out, "file_count", table->statistics.file_count);
		json_add_count(out, "file_bytes", table->statistics.file_bytes);
		json_add_count(out, "partitions", table->statistics.partitions);
		json_add_count(out, "memtable_bytes", table->statistics.memtable_bytes);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
}

uint64_t
admin_load_bytes(struct admin_target *target, struct arena *arena)
{
	struct table_job job = {target};
	choose(&job, arena, current_schema(&job)->tables, current_schema(&job)->table_count);
	gather_statistics(&job);
	uint64_t bytes = 0;
	vec_for_each(table, &job.tables)
		bytes += table->statistics.file_bytes + table->statistics.memtable_bytes;
	return bytes;
}

struct error *
admin_table_statistics(struct admin_target *target, struct http_exchange *exchange)
{
	struct table_job job = {target};
	TRY(choose_tables(&job, exchange));
	answer_with_statistics(&job, &exchange->response);
	return NULL;
}

static struct error *
work_on_shard(void *arg, struct arena *arena)
{
	struct table_job *job = arg;
	struct store *store = replica_store(job->target->replicas[core_index()]);
	vec_for_each(table, &job->tables) {
		struct error *error = store_flush(store, arena, table->id);
		if (error == NULL && job->compacts)
			error = store_compact(store, arena, table->id);
		/* One that was dropped meanwhile needs nothing more. */
		if (error != NULL && schema_table_by_id(current_schema(job), table->id) != NULL)
			return error_prefix(arena, error, "%s.%s", table->keyspace, table->name);
	}
	return NULL;
}

static struct error *
run_job(struct table_job *job, struct http_exchange *exchange)
{
	TRY(choose_tables(job, exchange));
	TRY(core_try_all(exchange->arena, work_on_shard, job));
	answer_with_statistics(job, &exchange->response);
	return NULL;
}

struct error *
admin_flush(struct admin_target *target, struct http_exchange *exchange)
{
	return run_job(&(struct table_job){target}, exchange);
}

struct error *
admin_compact(struct admin_target *target, struct http_exchange *exchange)
{
	return run_job(&(struct table_job){target, .compacts = true}, exchange);
}
