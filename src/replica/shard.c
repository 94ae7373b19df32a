#include "replica/shard.h"

#include "runtime/budget.h"
#include "runtime/trace.h"

#define CATCH_UP_TIMEOUT (10 * SECOND)
#define LARGE_RESULT_BYTES (16 * KIB)
#define UNCOLLECTED_SHARE_DIVISOR 64

struct error *
replica_table_gone(struct arena *arena)
{
	return error_invalid(arena, "The table was dropped or truncated while the statement ran");
}

struct shard_task {
	struct replica *replica;
	struct arena *arena;
	uint64_t position;
	replica_task_fn *task;
	void *context;
	struct error *error;
	struct slice steps; /* If it is traced. */
};

static struct error *
run_holding(struct replica *replica, struct arena *arena, replica_task_fn *task, void *context)
{
	uint64_t hold = cluster_hold(replica->cluster);
	struct error *error = task(replica, arena, context);
	cluster_let_go(replica->cluster, hold);
	return error;
}

static void
run_task(void *arg)
{
	struct shard_task *task = arg;
	struct cluster *cluster = task->replica->cluster;
	if (unlikely(cluster->state->position < task->position)) {
		RARE_PATH("replica: shard catches up");
		task->error = cluster_wait_for(cluster, task->arena, task->position,
					       deadline_after(CATCH_UP_TIMEOUT));
		if (task->error != NULL)
			return;
	}
	if (unlikely(cluster->state->placement_position > task->position)) {
		RARE_PATH("replica: placement changed between shards");
		task->error = error_stale_placement(task->arena);
		return;
	}
	task->error = run_holding(task->replica, task->arena, task->task, task->context);
}

static void
run_traced_task(void *arg)
{
	struct shard_task *task = arg;
	struct trace trace;
	trace_begin(&trace);
	run_task(task);
	task->steps = trace_hand_over(&trace, task->arena);
}

struct error *
replica_run_on(struct replica *replica, unsigned shard, struct arena *arena, replica_task_fn *task,
	       void *context)
{
	if (shard == core_index())
		return run_holding(replica, arena, task, context);
	struct shard_task call = {replica->shards[shard], arena, replica->cluster->state->position,
				  task, context};
	struct trace *trace = trace_current();
	core_call(shard, trace ? run_traced_task : run_task, &call);
	if (unlikely(trace != NULL))
		trace_merge(trace, TRACE_THIS_NODE, call.steps);
	return call.error;
}

struct shard_read {
	const struct read_command *command;
	struct read_result *result;
	size_t uncollected_bytes;
};

static struct error *
read_task(struct replica *replica, struct arena *arena, void *context)
{
	struct shard_read *read = context;
	return store_read(replica->store, arena, read->command, read->result);
}

/* A batch of mail is served before any reply leaves, and could hold a thousand large rows. */
static struct error *
paced_read_task(struct replica *replica, struct arena *arena, void *context)
{
	struct shard_read *read = context;
	while (unlikely(atomic_load(&replica->uncollected_bytes) >
			budget_limit() / UNCOLLECTED_SHARE_DIVISOR))
		fiber_sleep(100 * MICROSECOND);
	TRY(read_task(replica, arena, read));
	if (unlikely(read->result->image.len > LARGE_RESULT_BYTES)) {
		read->uncollected_bytes = read->result->image.len;
		atomic_fetch_add(&replica->uncollected_bytes, read->uncollected_bytes);
	}
	return NULL;
}

struct error *
replica_read_on(struct replica *replica, unsigned shard, struct arena *arena,
		const struct read_command *command, struct read_result *result)
{
	struct shard_read read = {command, result};
	if (shard == core_index())
		return read_task(replica, arena, &read);
	struct error *error = replica_run_on(replica, shard, arena, paced_read_task, &read);
	if (unlikely(read.uncollected_bytes > 0))
		atomic_fetch_sub(&replica->shards[shard]->uncollected_bytes,
				 read.uncollected_bytes);
	return error;
}

struct shard_write {
	const struct mutation *mutations;
	size_t count;
};

static struct error *
write_task(struct replica *replica, struct arena *arena, void *context)
{
	struct shard_write *write = context;
	return store_write(replica->store, arena, write->mutations, write->count);
}

struct error *
replica_write_on(struct replica *replica, unsigned shard, struct arena *arena,
		 const struct mutation *mutations, size_t count)
{
	return replica_run_on(replica, shard, arena, write_task,
			      &(struct shard_write){mutations, count});
}

/*
 * Stamps that were only unique, by a residue for each shard, would run ahead of the clock on a
 * large machine, and would not keep the order of one client's writes through two connections.
 */
int64_t
replica_timestamp(struct replica *replica)
{
	int64_t now = clock_wall_us();
	int64_t last = atomic_load_explicit(replica->last_timestamp, memory_order_relaxed);
	while (!atomic_compare_exchange_weak(replica->last_timestamp, &last, MAX(now, last + 1)))
		continue;
	return MAX(now, last + 1);
}

void
replica_observe_timestamp(struct replica *replica, int64_t timestamp)
{
	if (timestamp > clock_wall_us() + CLOCK_SKEW_MAX_US)
		return;
	int64_t last = atomic_load_explicit(replica->last_timestamp, memory_order_relaxed);
	while (last < timestamp &&
	       !atomic_compare_exchange_weak(replica->last_timestamp, &last, timestamp))
		continue;
}
