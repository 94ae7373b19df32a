/* inspection.c: in the end each node holds only what it owns (hazard 3). */
#include <errno.h>

#include "replica/replica.h"
#include "sim/machine.h"
#include "sim/operator/operator.h"

#define HEALING_TIME_MAX (120 * SECOND)

static struct error *
inspect_table(struct machine *machine, struct arena *arena, const struct cluster *cluster,
	      const struct table *table)
{
	SCOPED(stream_close) struct row_stream *stream = NULL;
	struct error *error = store_stream(replica_store(machine->node->replicas[core_index()]),
					   arena, table->id, (struct stream_scope){0}, &stream)
				      ?: stream->ops->seek_partition(stream, SLICE_EMPTY);
	for (; error == NULL && !slice_is_null(stream->partition);
	     error = stream->ops->next_partition(stream)) {
		const struct replica_set *set = placement_replicas(
			cluster_state_placement(cluster->state, table), stream->partition);
		size_t i = 0;
		while (i < set->count && set->nodes[i] != cluster->self)
			i++;
		if (i == set->count)
			fail(machine->run,
			     "operator: node %u holds a partition of %s that is not its own",
			     machine->number, table->name);
		sim_tally(machine->run->sim, "checked: a partition is on its owner");
	}
	return error;
}

/* It may be the first to meet some damage. */
static void
inspect_once_healed(struct machine *machine, const struct cluster *cluster,
		    const struct table *table)
{
	SCOPED(arena_free) struct arena arena = {0};
	uint64_t deadline = now(machine->run) + HEALING_TIME_MAX;
	for (struct error *error; (error = inspect_table(machine, &arena, cluster, table)) != NULL;
	     fiber_sleep(SECOND))
		if (error->os_error != EBADMSG || now(machine->run) > deadline)
			fail(machine->run, "node %u cannot read %s: %s", machine->number,
			     table->name, error->message);
}

static void
inspect_shard(void *arg)
{
	struct machine *machine = arg;
	const struct cluster *cluster = machine->node->clusters[core_index()];
	SCOPED(schema_release) const struct schema *schema = schema_ref(cluster->state->schema);
	const struct keyspace *keyspace = schema_keyspace(schema, "ks");
	for (size_t i = 0; i < keyspace->table_count; i++)
		inspect_once_healed(machine, cluster, keyspace->tables[i]);
}

static void
inspect_machine(void *machine)
{
	core_call_all(inspect_shard, machine);
}

void
operator_inspect(struct run *run)
{
	if (run->ring_rests_since == NEVER)
		fail(run, "operator: the ring has not come to rest");
	for (unsigned i = 0; i < run->machine_count; i++)
		if (machine_is_in_use(&run->machines[i]))
			sim_call(run->machines[i].host, inspect_machine, &run->machines[i]);
}
