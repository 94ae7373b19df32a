/* largepartitions.c: the partitions with the most bytes and the most tombstones, by reading all. */
#include "cluster/cluster.h"
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "row/key_text.h"
#include "runtime/runtime.h"
#include "storage/statistics/census.h"

#define SECONDS_MAX UINT32_MAX

enum {
	DEFAULT_SHOWN = 10,
	SHOWN_MAX = 100,
};

enum ranking {
	BY_BYTES,
	BY_TOMBSTONES,
	RANKINGS,
};

static const char *const ranking_keys[RANKINGS] = {"largest", "most_deleted"};

struct finding {
	struct uuid table;
	uint64_t score;
	struct partition_measure measure; /* Owns its key. */
};

/** In descending order. */
struct podium {
	struct finding places[SHOWN_MAX];
	size_t count;
};

struct search {
	struct admin_call *call;
	uint64_t shown;
	uint64_t deadline;
	_Atomic bool is_cut_short;
	struct podium (*podiums)[RANKINGS]; /* By shard. */
};

struct shard_search {
	struct census census;
	struct search *search;
	uint64_t partitions;
};

static void
consider(struct podium *podium, size_t shown, struct finding finding)
{
	if (finding.score == 0 ||
	    (podium->count == shown && finding.score <= podium->places[shown - 1].score))
		return;
	if (podium->count == shown)
		free((void *)podium->places[--podium->count].measure.partition.ptr);
	struct slice key = finding.measure.partition;
	finding.measure.partition.ptr = memcpy(xmalloc(key.len), key.ptr, key.len);
	size_t at = podium->count++;
	for (; at > 0 && podium->places[at - 1].score < finding.score; at--)
		podium->places[at] = podium->places[at - 1];
	podium->places[at] = finding;
}

static void
visit(struct census *census, const struct partition_measure *measure)
{
	struct shard_search *shard = container_of(census, struct shard_search, census);
	struct podium *podiums = shard->search->podiums[core_index()];
	consider(&podiums[BY_BYTES], shard->search->shown,
		 (struct finding){census->table, measure->bytes, *measure});
	consider(&podiums[BY_TOMBSTONES], shard->search->shown,
		 (struct finding){census->table, measure->tombstones, *measure});
	shard->partitions++;
}

static void
check_time(void *arg)
{
	struct search *search = arg;
	if (search->call->target->stopping.is_set || clock_monotonic_ns() >= search->deadline ||
	    http_client_has_left(search->call->exchange))
		search->is_cut_short = true;
}

static struct error *
search_shard(void *context, struct arena *arena, struct store *store, struct uuid table)
{
	struct search *search = context;
	struct shard_search shard = {{store, table, visit}, search};
	enum fiber_class class = fiber_set_class(FIBER_BACKGROUND);
	struct error *error = NULL;
	while (error == NULL && !shard.census.is_finished) {
		core_call(0, check_time, search);
		if (search->is_cut_short)
			break;
		arena_reset(arena);
		error = census_step(&shard.census, arena);
		progress_advance(&search->call->progress, shard.partitions);
		shard.partitions = 0;
	}
	fiber_set_class(class);
	census_free(&shard.census);
	return error;
}

static struct error *
expect_partitions(void *context, struct arena *arena, struct store *store, struct uuid table)
{
	(void)arena;
	struct table_statistics statistics = {0};
	store_add_statistics(store, table, &statistics);
	progress_expect(context, statistics.partitions);
	return NULL;
}

static void
add_finding(struct admin_call *call, const struct finding *finding)
{
	const struct table *table = admin_table(call->target, finding->table);
	if (table == NULL)
		return;
	struct buffer *out = call->out;
	json_open(out, NULL, '{');
	json_add_string(out, "keyspace", table->keyspace);
	json_add_string(out, "table", table->name);
	json_add_string(out, "key",
			partition_text(call->arena, call->target->clusters[0]->partitioner, table,
				       finding->measure.partition));
	json_add_count(out, "bytes", finding->measure.bytes);
	json_add_count(out, "rows", finding->measure.rows);
	json_add_count(out, "tombstones", finding->measure.tombstones);
	json_close(out, '}');
}

static void
clear(struct podium *podium)
{
	while (podium->count > 0)
		free((void *)podium->places[--podium->count].measure.partition.ptr);
}

static void
answer_and_clear(struct search *search, enum ranking ranking)
{
	struct podium *all = &search->podiums[0][ranking];
	for (unsigned core = 1; core < core_count(); core++) {
		struct podium *podium = &search->podiums[core][ranking];
		for (size_t at = 0; at < podium->count; at++)
			consider(all, search->shown, podium->places[at]);
		clear(podium);
	}
	json_open(search->call->out, ranking_keys[ranking], '[');
	for (size_t at = 0; at < all->count; at++)
		add_finding(search->call, &all->places[at]);
	json_close(search->call->out, ']');
	clear(all);
}

static struct error *
search_tables(struct search *search, const chosen_tables *tables)
{
	struct admin_call *call = search->call;
	vec_for_each(table, tables)
		TRY(admin_on_shards(call, table, expect_partitions, &call->progress));
	vec_for_each(table, tables)
		TRY(admin_on_shards(call, table, search_shard, search));
	return NULL;
}

static struct error *
run_largepartitions(struct admin_call *call)
{
	struct search search = {call, DEFAULT_SHOWN};
	uint64_t seconds = SECONDS_MAX;
	chosen_tables tables;
	TRY(admin_number(call, "top", 1, SHOWN_MAX, &search.shown));
	TRY(admin_number(call, "seconds", 0, SECONDS_MAX, &seconds));
	TRY(admin_choose_tables(call, &tables));
	search.deadline = deadline_after(seconds * SECOND);
	search.podiums = arena_calloc(call->arena, core_count(), sizeof(*search.podiums));
	struct error *error = search_tables(&search, &tables);
	json_open(call->out, NULL, '{');
	json_add_boolean(call->out, "complete", !search.is_cut_short);
	for (size_t ranking = 0; ranking < RANKINGS; ranking++)
		answer_and_clear(&search, ranking);
	json_close(call->out, '}');
	return error;
}

static void
report_largepartitions(struct arena *arena, const struct json *answer)
{
#define ROW "\t%-32s %-32s %12s %10s %10s\n"
	static const char *const headings[RANKINGS] = {"Largest", "Most tombstones"};
	for (size_t ranking = 0; ranking < RANKINGS; ranking++) {
		printf("%s:\n" ROW, headings[ranking], "Table", "Partition", "Size", "Rows",
		       "Tombstones");
		json_for_each(found, report_member(answer, ranking_keys[ranking]))
			printf(ROW, report_table_name(arena, found),
			       report_text(arena, found, "key"),
			       report_bytes(arena, found, "bytes"),
			       report_text(arena, found, "rows"),
			       report_text(arena, found, "tombstones"));
	}
	if (!report_has_value(answer, "complete", "true"))
		puts("It stopped before it had read everything.");
}

static const struct admin_option options[] = {
	{"top", "k", "N", "how many partitions to list (10)"},
	{"seconds", NULL, "N", "stop after so long, and list what was found"},
	{0},
};

const struct admin_verb verb_largepartitions = {
	.name = "largepartitions",
	.help = "read this node's data, and list the largest and the most deleted partitions",
	.arguments = TABLES_ARGUMENTS,
	.options = options,
	.unit = "partitions",
	/* It changes nothing, but any web page can have a browser send a GET. */
	.changes = true,
	.skips_audit = true,
	.access = ADMIN_SUPERUSER,
	.run = run_largepartitions,
	.report = report_largepartitions,
};
