/* follow.c: a pass follows candidates, and fetches their rows in batches. */
#include "row/search/execute/pass.h"
#include "row/search/execute/rescore.h"
#include "row/search/ranking.h"
#include "runtime/fiber.h"

enum {
	HIT_BYTES_USUAL = 320
};

/** Candidates that wait to be fetched together. They lie in pass->rows. */
struct batch {
	size_t count;
	struct row_fetch fetches[FETCH_MAX];
};

static bool
judge_fetched(void *context, const struct row_fetch *fetch, const struct keyed_row *row)
{
	struct pass *pass = context;
	if (row == NULL || !pass_judge_row(pass, entry_parse(fetch->place).term, fetch->place, row))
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
		return pass_read_partition(pass, entry.term, buffer_slice(&partition));
	pass_add_hit(pass, (struct hit){place});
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

struct error *
pass_follow_candidates(struct pass *pass, const struct predicate *predicate)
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
		if (!pass->has_stopped && pass_is_spent(pass))
			TRY(stop_at(pass, &batch, place));
	}
	return NULL;
}
