#include "query/monitor/survey.h"

#include "query/service.h"
#include "runtime/runtime.h"

/* Each shard in turn adds to it. */
struct survey {
	struct query_service *const *services;
	const struct uuid *table;
	struct latencies *latencies;

	struct arena *arena;
	query_tallies tallies;
	struct hash_map by_key;
};

static void
add_timings(struct latencies *sum, const struct table_timings *timings)
{
	for (size_t kind = 0; timings != NULL && kind < ARRAY_SIZE(timings->by_kind); kind++) {
		if (timings->by_kind[kind] != NULL)
			timing_merge(&sum->nanoseconds[kind], timings->by_kind[kind]);
	}
}

void
survey_add_table(const struct query_service *service, const struct uuid *table,
		 struct latencies *latencies)
{
	add_timings(latencies, hash_map_get(&service->monitor->tables, uuid_slice(table)));
}

static void
add_latencies(void *arg)
{
	struct survey *survey = arg;
	const struct query_monitor *monitor = survey->services[core_index()]->monitor;
	if (survey->table != NULL) {
		survey_add_table(survey->services[core_index()], survey->table, survey->latencies);
		return;
	}
	hash_map_for_each(entry, &monitor->tables)
		add_timings(survey->latencies, entry->value);
	for (size_t kind = 0; kind < REQUEST_KINDS; kind++)
		timing_merge(&survey->latencies->nanoseconds[kind], &monitor->elsewhere[kind]);
}

void
survey_latencies(struct query_service *const *services, const struct uuid *table,
		 struct latencies *latencies)
{
	*latencies = (struct latencies){0};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, add_latencies, &(struct survey){services, table, latencies});
}

static void
add_tallies(void *arg)
{
	struct survey *survey = arg;
	struct query_monitor *monitor = survey->services[core_index()]->monitor;
	monitor_follow_schema(monitor);
	hash_map_for_each(entry, &monitor->tallies) {
		const struct query_tally *tally = entry->value;
		struct query_tally *sum = hash_map_get(&survey->by_key, tally->key);
		if (sum == NULL) {
			sum = arena_new(survey->arena, struct query_tally);
			*sum = (struct query_tally){
				arena_copy(survey->arena, tally->key), tally->table,
				arena_strdup(survey->arena, tally->outline), tally->kind};
			hash_map_put(&survey->by_key, sum->key, sum);
			vec_push(survey->arena, &survey->tallies, sum);
		}
		sum->count += tally->count;
		sum->samples += tally->samples;
		sum->sampled_ns += tally->sampled_ns;
	}
}

static int
compare_tallies(const void *a, const void *b)
{
	const struct query_tally *first = *(struct query_tally *const *)a;
	const struct query_tally *second = *(struct query_tally *const *)b;
	if (first->count != second->count)
		return first->count > second->count ? -1 : 1;
	return strcmp(first->outline, second->outline);
}

query_tallies
survey_tallies(struct query_service *const *services, struct arena *arena)
{
	struct survey survey = {services, .arena = arena};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, add_tallies, &survey);
	hash_map_free(&survey.by_key);
	if (survey.tallies.count > 0)
		qsort((void *)survey.tallies.items, survey.tallies.count,
		      sizeof(struct query_tally *), compare_tallies);
	return survey.tallies;
}
