#include "sim/disks/rig.h"

#include "query/query.h"
#include "replica/replica.h"
#include "storage/integrity/integrity.h"
#include "types/value.h"

struct job {
	struct rig *rig;
	core_task_fn *task;
	void *arg;
	bool is_everywhere;
	const char *failure;
};

static void
run_job(void *arg)
{
	struct job *job = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = job->is_everywhere ? core_try_all(&arena, job->task, job->arg)
						 : job->task(job->arg, &arena);
	job->failure = error != NULL ? arena_strdup(&job->rig->run->arena, error->message) : NULL;
}

static const char *
perform(struct job job)
{
	struct rig *rig = job.rig;
	if (!sim_call(rig->host, run_job, &job)) {
		rig->node = NULL;
		job.failure = RIG_DIED;
	}
	if (job.failure != NULL)
		trace(rig->run, "failed: %s", job.failure);
	return job.failure;
}

const char *
rig_on_cores(struct rig *rig, core_task_fn *task, void *arg)
{
	return perform((struct job){rig, task, arg ?: rig, true});
}

void
rig_init(struct rig *rig, struct run *run)
{
	run->sim = sim_new(1);
	if (run->logs)
		sim_show_log(run->sim, LOG_LEVEL_DEBUG);
	*rig = (struct rig){run, sim_add_host(run->sim, 1)};
	rig->config = node_config_default(RIG_DIRECTORY, sim_host_address(rig->host), 64 * MIB);
	rig->config.store = (struct store_config){.log_segment_bytes = 64 * KIB,
						  .log_total_bytes = MIB,
						  .memtable_bytes = 96 * KIB,
						  .file_bytes = 8 * KIB};
	rig->config.cluster.num_tokens = 1;
	rig->config.cluster.log_entries_kept = 4;
}

static struct error *
stop_node(void *arg, struct arena *arena)
{
	(void)arena;
	struct rig *rig = arg;
	if (rig->node != NULL)
		node_close(rig->node);
	rig->node = NULL;
	return NULL;
}

static struct error *
start_node(void *arg, struct arena *arena)
{
	struct rig *rig = arg;
	struct error *error =
		node_open(arena, &rig->config, &rig->node) ?: node_start(rig->node, arena);
	if (error != NULL)
		TRY(stop_node(rig, arena));
	return error;
}

const char *
rig_start(struct rig *rig, unsigned shards)
{
	trace(rig->run, "starting with %u shards", shards);
	/* Whatever the last process left running ends with it. */
	sim_crash(rig->host);
	sim_set_cores(rig->host, shards);
	rig->shards = shards;
	rig->node = NULL;
	return perform((struct job){rig, start_node, rig});
}

const char *
rig_stop(struct rig *rig)
{
	return perform((struct job){rig, stop_node, rig});
}

void
rig_cut_power(struct rig *rig)
{
	sim_power_cut(rig->host);
	rig->node = NULL;
}

struct query {
	struct rig *rig;
	const char *text;
};

static struct error *
run_query(void *arg, struct arena *arena)
{
	const struct query *query = arg;
	struct rig *rig = query->rig;
	struct query_service *service = rig->node->services[0];
	struct request request = {.arena = arena,
				  .protocol_version = 5,
				  .consistency = CONSISTENCY_ONE,
				  .serial_consistency = CONSISTENCY_SERIAL,
				  .timestamp = INT64_MIN,
				  .now = clock_wall_us() / 1000000};
	SCOPED(prepared_release) struct prepared *prepared = NULL;
	struct result result = {0};
	TRY(query_plan(service, &request, slice_of_string(query->text), &prepared));
	TRY(query_execute(service, &request, prepared, &result));
	rig->values.count = 0;
	rig->column_count = result.columns.count;
	for (struct reader in = reader_of(result.rows); reader_left(&in) > 0;) {
		int32_t size = (int32_t)reader_be32(&in);
		vec_push(&rig->run->arena, &rig->values,
			 size <= 0 ? ABSENT : value_as_integer(reader_bytes(&in, (size_t)size)));
	}
	rig->run->operations++;
	return NULL;
}

const char *
rig_query(struct rig *rig, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct query query = {rig, arena_vprintf(&rig->run->arena, format, args)};
	va_end(args);
	trace(rig->run, "%.120s", query.text);
	return perform((struct job){rig, run_query, &query});
}

struct store *
rig_store(const struct rig *rig)
{
	return replica_store(rig->node->replicas[core_index()]);
}

const struct table *
rig_table(const struct rig *rig, const char *name)
{
	return keyspace_table(
		schema_keyspace(rig->node->clusters[core_index()]->state->schema, "ks"), name);
}

static struct error *
flush_shard(void *rig, struct arena *arena)
{
	stored_tables tables = store_list_tables(rig_store(rig), arena);
	vec_for_each(table, &tables)
		TRY(store_flush(rig_store(rig), arena, table->id));
	return NULL;
}

const char *
rig_flush(struct rig *rig)
{
	return rig_on_cores(rig, flush_shard, NULL);
}

static struct error *
compact_shard(void *rig, struct arena *arena)
{
	return store_compact(rig_store(rig), arena, rig_table(rig, "rows")->id);
}

const char *
rig_compact(struct rig *rig)
{
	return rig_on_cores(rig, compact_shard, NULL);
}

void
model_write(struct rig *rig, int key, int row, int32_t value, bool is_acknowledged)
{
	struct modelled_row *modelled = &rig->rows[key][row];
	modelled->doubts = is_acknowledged ? 0 : modelled->doubts + 1;
	ASSERT(modelled->doubts <= DOUBTS_MAX);
	modelled->values[modelled->doubts] = value;
}

bool
model_allows(const struct rig *rig, int key, int row, int32_t value)
{
	const struct modelled_row *modelled = &rig->rows[key][row];
	for (size_t i = 0; i <= modelled->doubts; i++)
		if (modelled->values[i] == value)
			return true;
	return false;
}

const char *
rig_read_partition(struct rig *rig, int key, int32_t shown[ROWS])
{
	const char *failure = rig_query(rig, "SELECT c, v%s FROM ks.rows WHERE k = %d",
					rig->has_added_column ? ", added" : "", key);
	memset(shown, 0, ROWS * sizeof(*shown));
	for (size_t at = 0; at < rig->values.count && failure == NULL; at += rig->column_count) {
		int64_t row = rig->values.items[at];
		if (row < 0 || row >= ROWS || shown[row] != ABSENT ||
		    rig->values.items[at + 1] == ABSENT)
			fail(rig->run, "partition %d has a row %" PRId64 " that nobody wrote", key,
			     row);
		shown[row] = (int32_t)rig->values.items[at + 1];
	}
	return failure;
}

static unsigned
count_failure(const struct rig *rig, const char *failure, const char *damaged_file)
{
	if (failure != NULL && (damaged_file == NULL || strstr(failure, damaged_file) == NULL))
		fail(rig->run, "a read fails: %s", failure);
	return failure != NULL;
}

unsigned
rig_check(struct rig *rig, const char *damaged_file)
{
	if (!rig->has_tables)
		return 0;
	unsigned failures = 0;
	for (int key = 0; key < KEYS; key++) {
		int32_t shown[ROWS];
		const char *failure = rig_read_partition(rig, key, shown);
		failures += count_failure(rig, failure, damaged_file);
		for (int row = 0; row < ROWS && failure == NULL; row++)
			if (!model_allows(rig, key, row, shown[row]))
				fail(rig->run, "row %d of partition %d reads as %d, not %d", row,
				     key, shown[row], rig->rows[key][row].values[0]);
	}
	const char *failure = rig_query(rig, "SELECT n FROM ks.counts WHERE k = 0");
	int64_t count = rig->values.count > 0 ? rig->values.items[0] : 0;
	if (failure == NULL &&
	    (count < rig->counted || count > rig->counted + rig->perhaps_counted))
		fail(rig->run, "the counter is %" PRId64 ", not %" PRId64, count, rig->counted);
	return failures + count_failure(rig, failure, damaged_file);
}
