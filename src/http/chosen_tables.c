#include "http/chosen_tables.h"

#include "cluster/cluster.h"
#include "replica/replica.h"
#include "runtime/runtime.h"

static const struct schema *
current_schema(const struct admin_target *target)
{
	return target->clusters[core_index()]->state->schema;
}

static void
choose(chosen_tables *chosen, struct arena *arena, const struct table *const *tables, size_t count)
{
	for (size_t index = 0; index < count; index++)
		vec_push(arena, chosen,
			 (struct chosen_table){tables[index]->id,
					       arena_strdup(arena, tables[index]->keyspace),
					       arena_strdup(arena, tables[index]->name)});
}

static struct error *
choose_in_keyspace(chosen_tables *chosen, struct arena *arena, const struct schema *schema,
		   const char *keyspace_name, const char *names)
{
	const struct keyspace *keyspace = schema_keyspace(schema, keyspace_name);
	/* The server's own keyspaces store nothing, so there is nothing to do for them. */
	if (keyspace == NULL && keyspace_is_system(keyspace_name))
		return NULL;
	if (keyspace == NULL)
		return error_invalid(arena, "Keyspace [%s] does not exist", keyspace_name);
	if (names == NULL)
		choose(chosen, arena, keyspace->tables, keyspace->table_count);
	char *rest = names != NULL ? arena_strdup(arena, names) : NULL;
	for (char *name; (name = strsep(&rest, ",")) != NULL;) {
		char *dot = strchr(name, '.');
		if (dot != NULL) {
			*dot = '\0';
			TRY(choose_in_keyspace(chosen, arena, schema, name, dot + 1));
			continue;
		}
		const struct table *table = keyspace_table(keyspace, name);
		if (table == NULL)
			return error_invalid(arena, "Table [%s.%s] does not exist", keyspace_name,
					     name);
		choose(chosen, arena, &table, 1);
	}
	return NULL;
}

chosen_tables
admin_all_tables(const struct admin_call *call)
{
	const struct schema *schema = current_schema(call->target);
	chosen_tables tables = {0};
	choose(&tables, call->arena, schema->tables, schema->table_count);
	return tables;
}

struct error *
admin_choose_tables(const struct admin_call *call, chosen_tables *tables)
{
	struct arena *arena = call->arena;
	const struct schema *schema = current_schema(call->target);
	const char *keyspace = admin_argument(call, "keyspace");
	const char *names = admin_argument(call, "tables") ?: admin_argument(call, "table");
	*tables = (chosen_tables){0};
	if (keyspace == NULL && names != NULL)
		return error_invalid(arena, "tables need a keyspace");
	if (keyspace == NULL) {
		*tables = admin_all_tables(call);
		return NULL;
	}
	if (strchr(keyspace, '.') != NULL) {
		names = names != NULL ? arena_printf(arena, "%s,%s", keyspace, names) : keyspace;
		keyspace = arena_string(arena, slice_of(keyspace, strcspn(keyspace, ".")));
	}
	return choose_in_keyspace(tables, arena, schema, keyspace, names);
}

struct store *
admin_store(const struct admin_target *target)
{
	return replica_store(target->replicas[core_index()]);
}

const struct table *
admin_table(const struct admin_target *target, struct uuid id)
{
	return schema_table_by_id(current_schema(target), id);
}

struct shard_work {
	const struct admin_target *target;
	const struct chosen_table *table;
	table_task_fn *task;
	void *context;
};

static struct error *
work_on_shard(void *arg, struct arena *arena)
{
	const struct shard_work *work = arg;
	const struct chosen_table *table = work->table;
	struct error *error =
		work->task(work->context, arena, admin_store(work->target), table->id);
	if (error == NULL ||
	    (admin_table(work->target, table->id) == NULL && error->code == ERROR_INVALID))
		return NULL;
	return error_prefix(arena, error, "%s.%s", table->keyspace, table->name);
}

struct error *
admin_on_shards(struct admin_call *call, const struct chosen_table *table, table_task_fn *task,
		void *context)
{
	admin_step(call, "%s.%s", table->keyspace, table->name);
	return core_try_all(call->arena, work_on_shard,
			    &(struct shard_work){call->target, table, task, context});
}

struct load_sum {
	const struct admin_target *target;
	struct table_statistics statistics;
};

static void
add_shard_load(void *arg)
{
	struct load_sum *sum = arg;
	const struct schema *schema = current_schema(sum->target);
	for (size_t index = 0; index < schema->table_count; index++)
		store_add_statistics(admin_store(sum->target), schema->tables[index]->id,
				     &sum->statistics);
}

uint64_t
admin_load_bytes(const struct admin_target *target)
{
	struct load_sum sum = {target};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, add_shard_load, &sum);
	return sum.statistics.file_bytes + sum.statistics.memtable_bytes;
}
