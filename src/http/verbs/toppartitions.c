/* toppartitions.c: the partitions that are read and written most, over a few seconds. */
#include <strings.h>

#include "cluster/cluster.h"
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "row/key_text.h"
#include "runtime/runtime.h"
#include "storage/statistics/activity.h"

enum {
	DEFAULT_MILLISECONDS = 10000,
	MILLISECONDS_MAX = 3600 * 1000,
	DEFAULT_CAPACITY = 256,
	CAPACITY_MAX = 1024,
	DEFAULT_SHOWN = 10,
	POLL_MILLISECONDS = 100,
};

static const struct heat_name {
	const char *sampler;
	const char *heading;
	const char *unit;
} heats[HEAT_COUNT] = {
	[HEAT_READS] = {"READS", "Frequency of reads by partition", "Count"},
	[HEAT_WRITES] = {"WRITES", "Frequency of writes by partition", "Count"},
	[HEAT_WRITE_BYTES] = {"WRITE_SIZE", "Bytes written by partition", "Bytes"},
};

struct hot_partition {
	const struct chosen_table *table;
	struct top_key counted;
};

struct sampling_call {
	struct admin_call *call;
	chosen_tables tables;
	uint64_t milliseconds;
	uint64_t capacity;
	uint64_t shown;
	bool is_wanted[HEAT_COUNT];
	struct partition_watch **watches; /* By core, then by table. */
	VEC(struct hot_partition) hottest[HEAT_COUNT];
};

static struct error *
choose_samplers(struct sampling_call *sampling)
{
	struct arena *arena = sampling->call->arena;
	char *rest = arena_strdup(arena, admin_argument(sampling->call, "samplers")
						 ?: "READS,WRITES,WRITE_SIZE");
	for (const char *name; (name = strsep(&rest, ",")) != NULL;) {
		size_t heat = 0;
		while (heat < HEAT_COUNT && strcasecmp(name, heats[heat].sampler) != 0)
			heat++;
		if (heat == HEAT_COUNT)
			return error_invalid(arena, "'%s' is not READS, WRITES or WRITE_SIZE",
					     name);
		sampling->is_wanted[heat] = true;
	}
	return NULL;
}

static struct error *
read_arguments(struct sampling_call *sampling)
{
	struct admin_call *call = sampling->call;
	const char *first = admin_argument(call, "keyspace");
	bool is_duration_alone = first != NULL && first[strspn(first, "0123456789")] == '\0' &&
				 admin_argument(call, "table") == NULL;
	TRY(admin_number(call, is_duration_alone ? "keyspace" : "milliseconds", 1, MILLISECONDS_MAX,
			 &sampling->milliseconds));
	TRY(admin_number(call, "capacity", 1, CAPACITY_MAX, &sampling->capacity));
	TRY(admin_number(call, "top", 1, CAPACITY_MAX, &sampling->shown));
	TRY(choose_samplers(sampling));
	if (!is_duration_alone)
		return admin_choose_tables(call, &sampling->tables);
	sampling->tables = admin_all_tables(call);
	return NULL;
}

static void
begin_watching(void *arg)
{
	struct sampling_call *sampling = arg;
	struct partition_watch *watches = xcalloc(sampling->tables.count + 1, sizeof(*watches));
	sampling->watches[core_index()] = watches;
	for (size_t index = 0; index < sampling->tables.count; index++) {
		for (size_t heat = 0; heat < HEAT_COUNT; heat++)
			watches[index].top[heat].capacity = sampling->capacity;
		store_watch_partitions(admin_store(sampling->call->target),
				       sampling->tables.items[index].id, &watches[index]);
	}
}

/* The hottest stay in descending order. A partition is on one shard, so none comes twice. */
static void
consider(struct sampling_call *sampling, enum heat heat, struct hot_partition candidate)
{
	struct arena *arena = sampling->call->arena;
	__auto_type hottest = &sampling->hottest[heat];
	if (hottest->count == sampling->shown) {
		if (candidate.counted.weight <= hottest->items[hottest->count - 1].counted.weight)
			return;
		hottest->count--;
	}
	candidate.counted.key = arena_copy(arena, candidate.counted.key);
	vec_push(arena, hottest, candidate);
	size_t at = hottest->count - 1;
	for (; at > 0 && hottest->items[at - 1].counted.weight < candidate.counted.weight; at--)
		hottest->items[at] = hottest->items[at - 1];
	hottest->items[at] = candidate;
}

static void
end_watching(void *arg)
{
	struct sampling_call *sampling = arg;
	struct partition_watch *watches = sampling->watches[core_index()];
	for (size_t index = 0; index < sampling->tables.count; index++) {
		for (size_t heat = 0; heat < HEAT_COUNT; heat++) {
			vec_for_each(key, &watches[index].top[heat].keys)
				consider(sampling, heat,
					 (struct hot_partition){&sampling->tables.items[index],
								**key});
		}
		partition_watch_end(&watches[index]);
		fiber_maybe_yield();
	}
	free(watches);
}

static void
add_hottest(struct sampling_call *sampling, enum heat heat)
{
	struct buffer *out = sampling->call->out;
	json_open(out, heats[heat].sampler, '[');
	vec_for_each(hot, &sampling->hottest[heat]) {
		const struct table *table = admin_table(sampling->call->target, hot->table->id);
		if (table == NULL)
			continue;
		json_open(out, NULL, '{');
		json_add_string(out, "keyspace", table->keyspace);
		json_add_string(out, "table", table->name);
		json_add_string(out, "key",
				partition_text(sampling->call->arena,
					       sampling->call->target->clusters[0]->partitioner,
					       table, hot->counted.key));
		json_add_count(out, "count", hot->counted.weight);
		json_add_count(out, "error", hot->counted.error);
		json_close(out, '}');
	}
	json_close(out, ']');
}

/*
 * A watch that nobody waits for would hold its connection, and slow its tables, for up to an hour.
 */
static void
wait_while_wanted(struct admin_call *call, uint64_t milliseconds)
{
	progress_expect(&call->progress, milliseconds);
	uint64_t start = clock_monotonic_ns();
	for (uint64_t elapsed = 0; elapsed < milliseconds;) {
		elapsed = MIN(elapsed + POLL_MILLISECONDS, milliseconds);
		if (event_wait_until(&call->target->stopping, start + elapsed * MILLISECOND) ||
		    http_client_has_left(call->exchange))
			return;
		call->progress.done = elapsed;
	}
}

static struct error *
run_toppartitions(struct admin_call *call)
{
	struct sampling_call sampling = {call, .milliseconds = DEFAULT_MILLISECONDS,
					 .capacity = DEFAULT_CAPACITY, .shown = DEFAULT_SHOWN};
	TRY(read_arguments(&sampling));
	sampling.watches = arena_array(call->arena, struct partition_watch *, core_count());
	core_call_all(begin_watching, &sampling);
	wait_while_wanted(call, sampling.milliseconds);
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, end_watching, &sampling);

	json_open(call->out, NULL, '{');
	for (size_t heat = 0; heat < HEAT_COUNT; heat++) {
		if (sampling.is_wanted[heat])
			add_hottest(&sampling, heat);
	}
	json_close(call->out, '}');
	return NULL;
}

static void
report_toppartitions(struct arena *arena, const struct json *answer)
{
#define ROW "\t%-32s %-32s %10s %8s\n"
	for (size_t heat = 0; heat < HEAT_COUNT; heat++) {
		const struct json *hottest = report_member(answer, heats[heat].sampler);
		if (hottest->kind != JSON_ARRAY)
			continue;
		printf("%s:\n", heats[heat].heading);
		if (hottest->count == 0)
			puts("\tNothing recorded during sampling period...");
		else
			printf(ROW, "Table", "Partition", heats[heat].unit, "+/-");
		json_for_each(hot, hottest)
			printf(ROW, report_table_name(arena, hot), report_text(arena, hot, "key"),
			       report_text(arena, hot, "count"), report_text(arena, hot, "error"));
		putchar('\n');
	}
}

static const struct admin_option options[] = {
	{"samplers", "a", "NAME,...", "any of READS, WRITES and WRITE_SIZE; all by default"},
	{"top", "k", "N", "how many partitions to list (10)"},
	{"capacity", "s", "N", "how many each shard tracks of a table (256)"},
	{0},
};

const struct admin_verb verb_toppartitions = {
	.name = "toppartitions",
	.help = "watch for a while, and list the busiest partitions",
	.arguments = "[KEYSPACE] [TABLE] [MILLISECONDS]",
	.options = options,
	.unit = "ms",
	.access = ADMIN_SUPERUSER,
	.run = run_toppartitions,
	.report = report_toppartitions,
};
