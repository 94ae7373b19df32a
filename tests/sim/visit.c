#include "sim/visit.h"

#include "replica/shard.h"

#define POLL_INTERVAL (20 * MILLISECOND)

struct visit {
	struct machine *machine;
	const char *table;
	visit_fn *fn;
	void *context;
	const char *complaint;
	bool is_over;
	struct node *node; /* A machine forgets it as soon as it begins to stop. */
};

static struct error *
visit_shard(void *arg, struct arena *arena)
{
	const struct visit *visit = arg;
	struct replica *replica = visit->node->replicas[core_index()];
	const struct table *found = schema_table(replica->schema, "ks", visit->table);
	if (found == NULL)
		return NULL;
	SCOPED(table_release) const struct table *table = table_ref(found);
	return visit->fn(visit->context, arena, replica, table);
}

static void
run_visit(void *arg)
{
	struct visit *visit = arg;
	struct machine *machine = visit->machine;
	if (machine->state == MACHINE_SERVING &&
	    machine->crashes_seen == sim_crash_count(machine->host)) {
		visit->node = machine->node;
		/* A node that stops waits for this lock. */
		SCOPED(mutex_release) struct mutex *lock = mutex_lock(&machine->node->changing);
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = core_try_all(&arena, visit_shard, visit);
		if (error != NULL)
			visit->complaint = arena_strdup(&machine->run->arena, error->message);
	}
	visit->is_over = true;
}

static const struct visit *
spawn(struct machine *machine, const char *table, visit_fn *fn, void *context)
{
	struct visit *visit = arena_new(&machine->run->arena, struct visit);
	*visit = (struct visit){machine, table, fn, context};
	sim_spawn(machine->host, run_visit, visit);
	return visit;
}

void
visit_begin(struct machine *machine, const char *table, visit_fn *fn, void *context)
{
	spawn(machine, table, fn, context);
}

const char *
visit(struct machine *machine, const char *table, visit_fn *fn, void *context)
{
	const struct visit *begun = spawn(machine, table, fn, context);
	while (!begun->is_over)
		fiber_sleep(POLL_INTERVAL);
	return begun->complaint;
}

struct error *
visit_compact(__attribute__((unused)) void *context, struct arena *arena, struct replica *replica,
	      const struct table *table)
{
	TRY(store_flush(replica->store, arena, table->id));
	return store_compact(replica->store, arena, table->id);
}

struct error *
visit_merge_files(__attribute__((unused)) void *context, struct arena *arena,
		  struct replica *replica, const struct table *table)
{
	return store_compact(replica->store, arena, table->id);
}

struct error *
visit_flush(__attribute__((unused)) void *context, struct arena *arena, struct replica *replica,
	    const struct table *table)
{
	return store_flush(replica->store, arena, table->id);
}

struct error *
visit_purge(void *context, struct arena *arena, struct replica *replica, const struct table *table)
{
	TRY(visit_compact(context, arena, replica, table));
	SCOPED(stream_close) struct row_stream *stream = NULL;
	TRY(store_stream(replica->store, arena, table->id, (struct stream_scope){0}, &stream));
	struct row_summary summary = ROW_SUMMARY_EMPTY;
	TRY(stream->ops->seek_partition(stream, SLICE_EMPTY));
	while (!slice_is_null(stream->partition)) {
		TRY(stream_rewind(stream));
		while (!slice_is_null(stream->fragment.position)) {
			if (position_is_bound(stream->fragment.position))
				row_summary_add_tombstone(&summary,
							  bound_read(stream->fragment.body).above);
			else
				row_summary_add(&summary, stream->fragment.body);
			TRY(stream->ops->next(stream));
		}
		TRY(stream->ops->next_partition(stream));
	}
	return summary.min_deletion == INT64_MAX
		       ? NULL
		       : error_new(arena, ERROR_SERVER, "shard %u has a tombstone", core_index());
}
