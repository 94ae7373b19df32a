/*
 * Where one replica's word is enough, the nodes search and their hits are merged. Otherwise no
 * replica may judge a row, as another can hold a newer value or the rest of it. They only propose
 * candidates for a part of the predicate that one cell decides, and the replica with the winning
 * cell is sure to propose its row. Each candidate is then read at the level, and judged here.
 */
#include "coordinator/search.h"

#include "coordinator/faults.h"
#include "coordinator/search_round.h"
#include "replica/parallel.h"
#include "row/search/bm25.h"
#include "row/search/source.h"

enum {
	LIST_ROWS_MIN = 16,
	LIST_ROWS_MAX = 4096,
	LIST_BYTES = 128 << 10,
};

struct cluster_source {
	struct search_source base;
	struct coordinator *coordinator;
	const struct table *table;
	enum consistency consistency;
};

static struct cluster_source *
source_of(struct search_source *base)
{
	return container_of(base, struct cluster_source, base);
}

/* Only speed depends on it, so this shard's data stands for the cluster's. */
static struct error *
estimate(struct search_source *base, __attribute__((unused)) struct arena *arena,
	 const struct predicate *test, uint64_t *entries)
{
	*entries =
		store_estimate(source_of(base)->coordinator->store, source_of(base)->table, test);
	return NULL;
}

struct listing {
	struct candidates base;
	const struct cluster_source *source;
	struct arena *arena;
	struct search search;
	struct arena round; /* Holds the latest list. */
	struct reader rest;
	struct slice last;
	bool wants_list;
	struct buffer after;
};

static struct error *
fetch_list(struct listing *listing)
{
	struct search *search = &listing->search;
	arena_reset(&listing->round);
	struct search_round round = {listing->source->coordinator, SEARCH_FOR_CANDIDATES, search,
				     listing->source->consistency};
	TRY(error_copy(listing->arena, search_round_run(&round, &listing->round)));
	listing->rest = reader_of(round.result.hits);
	listing->last = round.result.last;
	listing->wants_list = false;
	search->read.row_limit = MIN(2 * search->read.row_limit, LIST_ROWS_MAX);
	return NULL;
}

static struct error *
listing_next(struct candidates *base, struct slice *place)
{
	struct listing *listing = container_of(base, struct listing, base);
	if (listing->wants_list)
		TRY(fetch_list(listing));
	struct hit hit;
	base->is_pause = !hit_read(&listing->rest, &hit);
	*place = base->is_pause ? listing->last : hit.place;
	if (base->is_pause) {
		buffer_set(&listing->after, listing->last);
		listing->search.after = buffer_slice(&listing->after);
		listing->wants_list = true;
	}
	return NULL;
}

static void
listing_close(struct candidates *base)
{
	arena_free(&container_of(base, struct listing, base)->round);
}

static struct error *
open_listing(struct search_source *base, struct arena *arena, const struct search *search,
	     struct candidates **candidates)
{
	struct listing *listing = arena_alloc(arena, sizeof(*listing));
	*listing = (struct listing){
		{listing_next, listing_close}, source_of(base), arena, *search, .wants_list = true,
		.after = buffer_in(arena)};
	listing->search.read.row_limit = MIN(search->read.row_limit, LIST_ROWS_MAX) + LIST_ROWS_MIN;
	listing->search.read.byte_limit = LIST_BYTES;
	*candidates = &listing->base;
	return NULL;
}

static struct error *
read_rows(struct search_source *base, struct arena *arena, const struct read_command *command,
	  struct read_result *result)
{
	const struct cluster_source *source = source_of(base);
	return coordinator_read(source->coordinator, arena, source->table, command,
				source->consistency, result);
}

struct wave {
	struct search_source *source;
	const struct read_command *command;
	const struct row_fetch *fetches;
	struct read_result *results;
};

static struct error *
fetch_row(void *context, struct arena *arena, size_t index)
{
	const struct wave *wave = context;
	const struct row_fetch *fetch = &wave->fetches[index];
	struct position_range range = {position_with_kind(arena, fetch->position, POSITION_BEFORE),
				       position_with_kind(arena, fetch->position, POSITION_AFTER)};
	struct read_command command = *wave->command;
	command.partition = fetch->partition;
	command.ranges = &range;
	command.range_count = 1;
	command.static_row_alone = command.reversed = false;
	command.after = (struct read_cursor){0};
	command.row_limit = command.byte_limit = READ_NO_LIMIT;
	return read_rows(wave->source, arena, &command, &wave->results[index]);
}

static struct error *
fetch_rows(struct search_source *base, struct arena *arena, const struct read_command *command,
	   const struct row_fetch *fetches, size_t count, row_judge_fn *judge, void *context)
{
	struct wave wave = {base, command, fetches, arena_array(arena, struct read_result, count)};
	TRY(parallel_run(source_of(base)->coordinator->replica, arena, count, fetch_row, &wave));
	for (size_t i = 0; i < count; i++) {
		struct image_rows rows = {image_reader_of(wave.results[i].image)};
		if (!judge(context, &fetches[i], image_rows_next(&rows) ? &rows.row : NULL))
			break;
	}
	return NULL;
}

static const struct search_source_ops cluster_ops = {estimate, open_listing, read_rows, fetch_rows};

/* Spares a node on its own the walk round the ring. */
static bool
is_alone(const struct cluster *cluster, const struct table *table, enum consistency consistency)
{
	const struct placement *placement = cluster_state_placement(cluster->state, table);
	return cluster->state->ring->member_count == 1 && placement != NULL &&
	       own_answer_suffices(placement, consistency) &&
	       placement_replicas(placement, SLICE_EMPTY)->count == 1;
}

struct error *
coordinator_search(struct coordinator *coordinator, struct arena *arena,
		   const struct search *search, enum consistency consistency,
		   struct search_result *result)
{
	const struct cluster *cluster = coordinator->cluster;
	if (consistency == CONSISTENCY_ANY)
		return error_invalid(arena, "ANY ConsistencyLevel is only supported for writes");
	if (predicate_count_tests(search->predicate) > PREDICATE_TESTS_MAX)
		return error_invalid(arena,
				     "A query that uses an index can have at most %d conditions "
				     "and words; an IN counts as one",
				     PREDICATE_TESTS_MAX);
	/* As for other reads, only named partitions have their transactions settled. */
	if (consistency_is_serial(consistency) && !search->names_partitions)
		consistency = consistency_quorum_of(consistency);
	bool reads_all = consistency_is_serial(consistency) || search->read.reversed;

	if (!reads_all && is_alone(cluster, search->table, consistency)) {
		struct error *error = replica_search(coordinator->replica, arena, SEARCH_FOR_HITS,
						     search, result);
		if (likely(error == NULL && cluster->state->ring->member_count == 1))
			return NULL;
		if (error != NULL && error->os_error != ESTALE)
			return faults_of_one(cluster, arena, cluster->self, error, consistency,
					     NULL);
	}
	if (!reads_all) {
		struct search_round round = {coordinator, SEARCH_FOR_HITS, search, consistency};
		TRY(search_round_run(&round, arena));
		*result = round.result;
		if (!round.needs_several)
			return NULL;
	}
	RARE_PATH("search: judged by the coordinator");
	struct cluster_source source = {
		{&cluster_ops, FETCH_MAX, .is_divided = true, .lacks_indexes = reads_all},
		coordinator,
		search->table,
		consistency};
	return search_execute(arena, &source.base, search, result);
}

struct error *
coordinator_weigh_search(struct coordinator *coordinator, struct arena *arena,
			 struct search *search)
{
	struct search_round round = {coordinator, SEARCH_FOR_TOTALS, search, CONSISTENCY_ONE};
	TRY(search_round_run(&round, arena));
	uint64_t totals[BM25_FIRST_TERM + BM25_TERMS_MAX];
	struct reader in = reader_of(round.result.hits);
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		totals[i] = reader_varint(&in);
	search->ordering.argument = bm25_weigh(arena, search->ordering.argument, totals);
	return NULL;
}
