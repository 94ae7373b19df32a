/* execute.c: from candidates to hits. See source.h. */
#include "row/search/ranking.h"
#include "row/search/rescore.h"
#include "row/search/selection.h"
#include "row/search/strategy.h"
#include "runtime/fiber.h"
#include "runtime/trace.h"

enum {
	CHUNK_BYTES = 256 << 10,
	FIRST_CHUNK_ROWS = 64,
	CHUNK_ROWS_MAX = 4096,
	FIRST_FETCH_ROWS = 16,
	HIT_BYTES_USUAL = 320,
	/* A pass gives what it has after this many steps or this long, well within any timeout. */
	STEPS_MAX = 1 << 20,
};

#define PASS_TIME SECOND

/** One walk over candidates or keys. */
struct pass {
	struct arena *arena;
	struct search_source *source;
	const struct search *search;
	struct search route; /* The search that candidates and the cursor are of. */
	bool lists_candidates;
	struct selection *sorted; /* If set, hits come in key order and go there. */

	struct matcher matcher;
	struct read_command command;
	struct arena rows;
	bool covers_all; /* No key or position lies beyond the search. */
	struct buffer partition;
	struct buffer place;
	struct buffer value;

	struct buffer reached; /* The place up to which the route is covered; empty at first. */
	struct buffer hits;
	uint32_t count;
	uint64_t steps;
	uint64_t step_limit;
	uint64_t deadline;
	bool has_stopped;
	uint32_t chunk_rows;
	size_t fetch_rows;
	size_t fetched_bytes; /* Of the latest batch. */
};

static bool
search_covers_all(const struct search *search)
{
	const struct position_range *range = search->read.ranges;
	return search->key_count == 1 && search->keys->start.len == 0 &&
	       slice_is_null(search->keys->end) && search->read.range_count == 1 &&
	       slice_equal(range->start, POSITION_FIRST) && slice_equal(range->end, POSITION_LAST);
}

static struct pass
pass_begin(struct arena *arena, struct search_source *source, const struct search *search)
{
	struct pass pass = {
		arena,
		source,
		search,
		*search,
		.matcher.search = search,
		.command = search->read,
		.covers_all = search_covers_all(search),
		.partition = buffer_in(arena),
		.place = buffer_in(arena),
		.value = buffer_in(arena),
		.reached = buffer_in(arena),
		.hits = buffer_in(arena),
		.step_limit = STEPS_MAX,
		.deadline = deadline_after(PASS_TIME),
		.chunk_rows = FIRST_CHUNK_ROWS,
		.fetch_rows = FIRST_FETCH_ROWS,
	};
	pass.command.with_static_row = search->table->static_count > 0;
	pass.command.with_tombstones = false;
	pass.command.partition_row_limit = READ_NO_LIMIT;
	pass.command.byte_limit = CHUNK_BYTES;
	buffer_put(&pass.reached, search->after);
	return pass;
}

static void
pass_end(struct pass *pass)
{
	matcher_free(&pass->matcher);
	arena_free(&pass->rows);
}

static bool
is_spent(const struct pass *pass)
{
	return pass->steps >= pass->step_limit || clock_monotonic_ns() > pass->deadline;
}

static void
add_hit(struct pass *pass, struct hit hit)
{
	hit_write(&pass->hits, hit);
	const struct read_command *limits = &pass->search->read;
	pass->has_stopped =
		++pass->count >= limits->row_limit || pass->hits.len > limits->byte_limit;
}

static void
add_to_sorted(struct pass *pass, struct hit hit)
{
	struct slice after = pass->search->after;
	if ((!slice_is_null(after) && search_compare(pass->search, hit.place, after) <= 0) ||
	    !selection_wants(pass->sorted, hit.place))
		return;
	pass->value.len = 0;
	buffer_put_sized(&pass->value, hit.static_body);
	buffer_put_sized(&pass->value, hit.body);
	selection_add(pass->sorted, hit.place, buffer_slice(&pass->value));
}

static void
take_hit(struct pass *pass, struct slice place, const struct keyed_row *row)
{
	struct hit hit = {place};
	if (!pass->lists_candidates) {
		hit.static_body =
			pass->search->read.with_static_row ? row->static_body : SLICE_EMPTY;
		hit.body = row->fragment.body;
	}
	if (pass->sorted != NULL) {
		add_to_sorted(pass, hit);
		return;
	}
	add_hit(pass, hit);
	if (pass->has_stopped)
		buffer_set(&pass->reached, hit.place);
}

/*
 * The route has come to @row by way of @term, and of @place unless that is null. False if the row
 * no longer has what the route found it by.
 */
static bool
judge_row(struct pass *pass, struct slice term, struct slice place, const struct keyed_row *row)
{
	matcher_enter(&pass->matcher, row);
	if (!matcher_holds(&pass->matcher, pass->search->predicate))
		return pass->route.predicate != pass->search->predicate &&
		       matcher_holds(&pass->matcher, pass->route.predicate);
	struct slice own = matcher_order_term(&pass->matcher);
	if (slice_is_null(own))
		return pass->sorted != NULL;
	if (pass->sorted == NULL && !slice_equal(own, term)) {
		RARE_PATH("search: row has moved in the order");
		return false;
	}
	if (pass->sorted != NULL || slice_is_null(place))
		place = place_set(&pass->place, own, row->partition, row->fragment.position);
	take_hit(pass, place, row);
	return true;
}

/* Where a read goes on, if the route has come as far as @term. It borrows pass->partition. */
static struct read_cursor
cursor_within(struct pass *pass, struct slice term)
{
	struct entry reached = entry_parse(buffer_slice(&pass->reached));
	if (reached.row.len == 0 || !slice_equal(reached.term, term))
		return (struct read_cursor){0};
	struct slice position = row_key_split(reached.row, &pass->partition);
	bool is_done = row_key_is_wide(position) ||
		       slice_equal(position, search_partition_end(&pass->route));
	/* Any count but 0 says that the static row does not stand alone. */
	return (struct read_cursor){buffer_slice(&pass->partition), is_done ? SLICE_NULL : position,
				    1};
}

static void
keep_cursor(struct buffer *bytes, struct read_cursor *cursor)
{
	struct buffer kept = {0};
	buffer_put(&kept, cursor->partition);
	buffer_put(&kept, cursor->position);
	buffer_free(bytes);
	*bytes = kept;
	cursor->partition.ptr = kept.data;
	cursor->position.ptr = cursor->position.len ? kept.data + cursor->partition.len : NULL;
}

/* Judge all that is left of @partition, or of @keys if that is null. */
static struct error *
read_through(struct pass *pass, struct slice term, struct slice partition, struct key_range keys)
{
	struct read_command command = pass->command;
	command.partition = partition;
	command.keys = keys;
	command.reversed |= pass->route.ordering.descending;
	command.after = cursor_within(pass, term);
	if (!slice_is_null(partition) && !slice_equal(partition, command.after.partition))
		command.after = (struct read_cursor){0};
	SCOPED(buffer_free) struct buffer cursor = {0};
	for (;;) {
		command.row_limit = pass->chunk_rows;
		struct read_result chunk;
		arena_reset(&pass->rows);
		TRY(error_copy(pass->arena, pass->source->ops->read(pass->source, &pass->rows,
								    &command, &chunk)));
		pass->steps += chunk.rows + 1;
		search_note_waste(pass->source, pass->arena, chunk.waste);
		for (struct image_rows rows = {image_reader_of(chunk.image)};
		     !pass->has_stopped && image_rows_next(&rows);)
			judge_row(pass, term, SLICE_NULL, &rows.row);
		if (pass->has_stopped || !chunk.more)
			return NULL;
		pass->chunk_rows = MIN(2 * pass->chunk_rows, CHUNK_ROWS_MAX);
		command.after = chunk.last;
		keep_cursor(&cursor, &command.after);
		struct slice position = command.after.position;
		bool may_stop =
			position.len == 0 || command.after.rows > 0 || !command.static_row_alone;
		if (may_stop && is_spent(pass)) {
			place_set(&pass->reached, term, command.after.partition,
				  position.len ? position : search_partition_end(&pass->route));
			pass->has_stopped = true;
			return NULL;
		}
		fiber_maybe_yield();
	}
}

static struct error *
read_partition(struct pass *pass, struct slice term, struct slice partition)
{
	TRY(read_through(pass, term, partition, KEY_RANGE_ALL));
	if (!pass->has_stopped) {
		place_set(&pass->reached, term, partition, search_partition_end(&pass->route));
		pass->has_stopped = is_spent(pass);
	}
	return NULL;
}

static struct error *
read_all_keys(struct pass *pass)
{
	const struct search *search = pass->search;
	TRACE("Searching %s.%s without an index", search->table->keyspace, search->table->name);
	RARE_PATH("search: scan");
	for (size_t i = search_find_keys(search, cursor_within(pass, SLICE_EMPTY).partition);
	     i < search->key_count && !pass->has_stopped; i++)
		TRY(search->names_partitions
			    ? read_partition(pass, SLICE_EMPTY, search->keys[i].start)
			    : read_through(pass, SLICE_EMPTY, SLICE_NULL, search->keys[i]));
	return NULL;
}

/** Candidates that wait to be fetched together. They lie in pass->rows. */
struct batch {
	size_t count;
	struct row_fetch fetches[FETCH_MAX];
};

static bool
judge_fetched(void *context, const struct row_fetch *fetch, const struct keyed_row *row)
{
	struct pass *pass = context;
	if (row == NULL || !judge_row(pass, entry_parse(fetch->place).term, fetch->place, row))
		search_note_waste(pass->source, pass->arena,
				  (struct read_waste){1, fetch->partition});
	if (row != NULL)
		pass->fetched_bytes += row->static_body.len + row->fragment.body.len;
	return !pass->has_stopped;
}

static struct error *
fetch_batch(struct pass *pass, struct batch *batch)
{
	size_t count = batch->count;
	if (count == 0)
		return NULL;
	batch->count = pass->fetched_bytes = 0;
	if (pass->sorted == NULL)
		buffer_reserve(&pass->hits, count * HIT_BYTES_USUAL);
	TRY(error_copy(pass->arena,
		       pass->source->ops->fetch(pass->source, &pass->rows, &pass->command,
						batch->fetches, count, judge_fetched, pass)));
	if (!pass->has_stopped)
		buffer_set(&pass->reached, batch->fetches[count - 1].place);
	pass->fetch_rows =
		MIN(2 * pass->fetch_rows, count * CHUNK_BYTES / (pass->fetched_bytes + 1) + 1);
	pass->steps += count;
	return NULL;
}

static bool
batch_is_full(const struct pass *pass, const struct batch *batch)
{
	/* Where few candidates are hits, asking for only what is missing would take many rounds. */
	uint64_t missing = pass->search->read.row_limit - pass->count;
	uint64_t wanted = pass->sorted ? FETCH_MAX : missing + (pass->steps - pass->count) / 2;
	return batch->count >= MIN(MIN(wanted, pass->fetch_rows), pass->source->fetch_max);
}

static bool
is_covered(const struct pass *pass, struct slice place)
{
	return pass->reached.len > 0 &&
	       search_compare(&pass->route, place, buffer_slice(&pass->reached)) <= 0;
}

static struct error *
take_partition(struct pass *pass, struct batch *batch, struct slice place)
{
	TRY(fetch_batch(pass, batch));
	struct entry entry = entry_parse(place);
	SCOPED(buffer_free) struct buffer partition = {0};
	row_key_split(entry.row, &partition);
	struct slice end = place_set(&pass->place, entry.term, buffer_slice(&partition),
				     search_partition_end(&pass->route));
	if (pass->has_stopped || is_covered(pass, end))
		return NULL;
	if (!pass->lists_candidates)
		return read_partition(pass, entry.term, buffer_slice(&partition));
	add_hit(pass, (struct hit){place});
	buffer_set(&pass->reached, end);
	return NULL;
}

static struct error *
take_candidate(struct pass *pass, struct batch *batch, struct slice place)
{
	struct slice row = entry_parse(place).row;
	if (!pass->covers_all) {
		struct slice position = row_key_split(row, &pass->partition);
		if (!search_covers(pass->search, buffer_slice(&pass->partition), position))
			return NULL;
	}
	if (row_key_is_wide(row))
		return take_partition(pass, batch, place);
	if (is_covered(pass, place))
		return NULL;
	if (batch->count == 0)
		arena_reset(&pass->rows);
	batch->fetches[batch->count++] = row_fetch_of(&pass->rows, place);
	return batch_is_full(pass, batch) ? fetch_batch(pass, batch) : NULL;
}

/* Give what there is, with the route covered up to @place. */
static struct error *
stop_at(struct pass *pass, struct batch *batch, struct slice place)
{
	TRY(fetch_batch(pass, batch));
	if (pass->has_stopped || row_key_is_wide(entry_parse(place).row))
		return NULL;
	pass->has_stopped =
		!is_covered(pass, place) || slice_equal(place, buffer_slice(&pass->reached));
	pass->has_stopped &= !slice_equal(place, pass->route.after);
	if (pass->has_stopped)
		buffer_set(&pass->reached, place);
	return NULL;
}

static struct error *
follow_bounds(struct pass *pass, struct batch *batch, struct candidates *bounds)
{
	struct search_result best;
	TRY(search_rescore(pass->arena, pass->source, pass->search, &pass->command, bounds,
			   !pass->lists_candidates, &best));
	if (term_source_is_wide(&pass->search->ordering.source)) {
		struct reader in = reader_of(best.hits);
		for (struct hit hit; !pass->has_stopped && hit_read(&in, &hit);)
			TRY(take_partition(pass, batch, hit.place));
	} else {
		buffer_put(&pass->hits, best.hits);
		pass->count = best.count;
	}
	if (pass->has_stopped || slice_is_null(best.last))
		return NULL;
	pass->has_stopped = true;
	if (!is_covered(pass, best.last))
		buffer_set(&pass->reached, best.last);
	return NULL;
}

static struct error *
follow_candidates(struct pass *pass, const struct predicate *predicate)
{
	pass->route.predicate = predicate;
	SCOPED(candidates_close) struct candidates *candidates = NULL;
	TRY(pass->source->ops->open(pass->source, pass->arena, &pass->route, &candidates));
	struct batch batch;
	batch.count = 0;
	const struct ranking *ranking = ranking_of(pass->route.ordering.kind);
	if (ranking != NULL && ranking->proposes_bounds && !pass->source->is_divided)
		return follow_bounds(pass, &batch, candidates);
	while (!pass->has_stopped) {
		struct slice place;
		TRY(candidates->next(candidates, &place));
		if (slice_is_null(place))
			return fetch_batch(pass, &batch);
		if (!candidates->is_pause)
			TRY(take_candidate(pass, &batch, place));
		fiber_maybe_yield();
		if (!pass->has_stopped && is_spent(pass))
			TRY(stop_at(pass, &batch, place));
	}
	return NULL;
}

static struct error *
run_pass(struct pass *pass, const struct predicate *predicate, struct search_result *result)
{
	TRY(predicate != NULL ? follow_candidates(pass, predicate) : read_all_keys(pass));
	*result = (struct search_result){buffer_slice(&pass->hits), pass->count,
					 pass->has_stopped ? buffer_slice(&pass->reached)
							   : SLICE_NULL};
	return NULL;
}

static struct error *
run_in_order(struct arena *arena, struct search_source *source, const struct search *search,
	     const struct predicate *predicate, struct search_result *result)
{
	SCOPED(pass_end) struct pass pass = pass_begin(arena, source, search);
	return run_pass(&pass, predicate, result);
}

/* Leaves @is_done false if there are more rows than the budget allows. */
static struct error *
gather_and_sort(struct arena *arena, struct search_source *source, const struct search *search,
		const struct search_strategy *strategy, struct search_result *result, bool *is_done)
{
	SCOPED(selection_free)
	struct selection sorted = {search->read.row_limit, search->read.byte_limit,
				   search->ordering.descending};
	SCOPED(pass_end) struct pass pass = pass_begin(arena, source, search);
	pass.sorted = &sorted;
	pass.route.ordering = (struct ordering){ORDER_BY_KEY};
	pass.route.after = SLICE_NULL;
	pass.route.read.row_limit = CHUNK_ROWS_MAX;
	pass.reached.len = 0;
	pass.step_limit = strategy->sort_budget;
	pass.deadline = NO_DEADLINE;
	TRY(run_pass(&pass, strategy->driver, result));
	*is_done = !pass.has_stopped;
	if (!*is_done)
		return NULL;

	RARE_PATH("search: matches sorted");
	TRACE("Sorted the matches among %zu rows", (size_t)pass.steps);
	selection_finish(&sorted);
	vec_for_each(item, &sorted.items) {
		buffer_put_sized(&pass.hits, item->key);
		buffer_put(&pass.hits, selected_value(item));
	}
	*result = (struct search_result){buffer_slice(&pass.hits), (uint32_t)sorted.items.count,
					 arena_copy(arena, sorted.cutoff)};
	return NULL;
}

static struct error *
run_strategy(struct arena *arena, struct search_source *source, const struct search *search,
	     struct search_result *result)
{
	struct search_strategy strategy;
	TRY(search_choose_strategy(arena, source, search, &strategy));
	if (search->ordering.kind == ORDER_BY_KEY)
		return run_in_order(arena, source, search, strategy.driver, result);
	bool is_done = false;
	if (strategy.sort_budget > 0)
		TRY(gather_and_sort(arena, source, search, &strategy, result, &is_done));
	if (is_done)
		return NULL;
	SCOPED(pass_end) struct pass pass = pass_begin(arena, source, search);
	pass.route.matches = strategy.walk_matches;
	return run_pass(&pass, strategy.walk, result);
}

struct error *
search_execute(struct arena *arena, struct search_source *source, const struct search *search,
	       struct search_result *result)
{
	struct error *error = run_strategy(arena, source, search, result);
	if (error == NULL || error->os_error != EINPROGRESS || !search->may_scan ||
	    search->ordering.kind != ORDER_BY_KEY)
		return error;
	return run_in_order(arena, source, search, NULL, result);
}

struct error *
search_list_candidates(struct arena *arena, struct search_source *source,
		       const struct search *search, struct search_result *result)
{
	SCOPED(pass_end) struct pass pass = pass_begin(arena, source, search);
	pass.lists_candidates = true;
	return run_pass(&pass, search->predicate, result);
}
