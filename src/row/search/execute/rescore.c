#include "row/search/execute/rescore.h"

#include "row/search/matcher.h"
#include "row/search/selection.h"
#include "runtime/fiber.h"
#include "runtime/trace.h"

/* After this long it gives what it is sure of, well within any timeout. */
#define RESCORING_TIME SECOND

enum {
	BEST_BYTES_USUAL = 32 << 10 /* A dozen embeddings. */
};

struct rescoring {
	struct arena *arena;
	struct search_source *source;
	const struct search *search;
	struct read_command command;
	bool is_wide;
	bool with_bodies;

	struct matcher matcher;
	struct buffer partition;
	struct buffer place;
	struct buffer value;

	struct selection best;
	size_t sorted_count; /* How many items it had when it was last put in order. */
	struct buffer worst; /* Empty until the best fill the limits. */
	uint64_t fetched;

	struct arena rows;
	size_t waiting;
	struct row_fetch fetches[FETCH_MAX];
};

static void
rescoring_free(struct rescoring *self)
{
	matcher_free(&self->matcher);
	selection_free(&self->best);
	arena_free(&self->rows);
}

static void
judge(struct rescoring *self, const struct keyed_row *row)
{
	const struct search *search = self->search;
	matcher_enter(&self->matcher, row);
	if (!self->is_wide && !matcher_holds(&self->matcher, search->predicate))
		return;
	struct slice term = matcher_order_term(&self->matcher);
	if (slice_is_null(term))
		return;
	struct slice place = place_set(&self->place, term, row->partition,
				       self->is_wide ? POSITION_LAST : row->fragment.position);
	if (slice_compare(place, search->after) <= 0 || !selection_wants(&self->best, place))
		return;
	if (self->is_wide)
		place = place_set(&self->place, term, row->partition, POSITION_OF_STATIC_ROW);
	bool with_bodies = self->with_bodies && !self->is_wide;
	self->value.len = 0;
	buffer_put_sized(&self->value, with_bodies && search->read.with_static_row
					       ? row->static_body
					       : SLICE_EMPTY);
	buffer_put_sized(&self->value, with_bodies ? row->fragment.body : SLICE_EMPTY);
	selection_add(&self->best, place, buffer_slice(&self->value));
}

static bool
judge_fetched(void *context, const struct row_fetch *fetch, const struct keyed_row *row)
{
	struct rescoring *self = context;
	if (row != NULL)
		judge(self, row);
	else
		search_note_waste(self->source, self->arena,
				  (struct read_waste){1, fetch->partition});
	return true;
}

/* Any live row of a partition has its score. */
static struct error *
judge_partitions(struct rescoring *self, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		self->command.partition = self->fetches[i].partition;
		struct read_result first;
		TRY(self->source->ops->read(self->source, &self->rows, &self->command, &first));
		struct image_rows rows = {image_reader_of(first.image)};
		if (image_rows_next(&rows))
			judge(self, &rows.row);
	}
	return NULL;
}

static bool
is_full(const struct selection *best)
{
	return best->items.count >= best->limit || best->bytes > best->byte_limit;
}

static void
sort_best(struct rescoring *self)
{
	struct selection *best = &self->best;
	selection_finish(best);
	self->sorted_count = best->items.count;
	if (is_full(best))
		buffer_set(&self->worst, best->items.items[best->items.count - 1].key);
}

static struct error *
fetch_waiting(struct rescoring *self)
{
	size_t count = self->waiting;
	self->waiting = 0;
	self->fetched += count;
	TRY(error_copy(self->arena,
		       self->is_wide ? judge_partitions(self, count)
				     : self->source->ops->fetch(self->source, &self->rows,
								&self->command, self->fetches,
								count, judge_fetched, self)));
	arena_reset(&self->rows);
	const struct selection *best = &self->best;
	if (is_full(best) && (self->worst.len == 0 ||
			      best->items.count > self->sorted_count + self->sorted_count / 16))
		sort_best(self);
	return NULL;
}

static struct error *
take_candidate(struct rescoring *self, struct slice place)
{
	struct slice position = row_key_split(entry_parse(place).row, &self->partition);
	struct slice partition = buffer_slice(&self->partition);
	if (!search_covers(self->search, partition, position))
		return NULL;
	self->fetches[self->waiting++] = row_fetch_of(&self->rows, place);

	const struct selection *best = &self->best;
	size_t held = MIN(best->items.count, best->limit);
	size_t wanted = best->limit - held + (self->fetched - held) / 4;
	return self->waiting >= MIN(wanted, self->source->fetch_max) ? fetch_waiting(self) : NULL;
}

/*
 * @reach is the bound up to which all candidates are judged, or null if that is all of them. A pass
 * repeats those that tie with where the last one ended, so it goes on for at least as long again.
 */
static struct error *
read_candidates(struct rescoring *self, struct candidates *bounds, struct slice *reach)
{
	uint64_t start = clock_monotonic_ns(), deadline = NO_DEADLINE;
	for (;;) {
		TRY(bounds->next(bounds, reach));
		if (slice_is_null(*reach) ||
		    (self->worst.len > 0 && slice_compare(*reach, buffer_slice(&self->worst)) > 0))
			return fetch_waiting(self);
		TRY(take_candidate(self, *reach));
		fiber_maybe_yield();
		if (slice_compare(*reach, self->search->after) <= 0)
			continue;
		uint64_t now = clock_monotonic_ns();
		if (deadline == NO_DEADLINE)
			deadline = now + MAX(RESCORING_TIME, now - start);
		if (now > deadline) {
			RARE_PATH("search: rescoring ran out of time");
			return fetch_waiting(self);
		}
	}
}

struct error *
search_rescore(struct arena *arena, struct search_source *source, const struct search *search,
	       const struct read_command *command, struct candidates *bounds, bool with_bodies,
	       struct search_result *result)
{
	SCOPED(rescoring_free)
	struct rescoring self = {
		.arena = arena,
		.source = source,
		.search = search,
		.command = *command,
		.is_wide = term_source_is_wide(&search->ordering.source),
		.with_bodies = with_bodies,
		.matcher = {search},
		.partition = buffer_in(arena),
		.place = buffer_in(arena),
		.value = buffer_in(arena),
		.best = {search->read.row_limit, search->read.byte_limit},
		.worst = buffer_in(arena),
	};
	self.command.static_row_alone = true;
	self.command.after = (struct read_cursor){0};
	self.command.ranges = &POSITION_RANGE_ALL;
	self.command.range_count = self.command.row_limit = 1;
	self.command.byte_limit = READ_NO_LIMIT;
	arena_grow(&self.best.arena, BEST_BYTES_USUAL);
	struct slice reach;
	TRY(read_candidates(&self, bounds, &reach));
	TRACE("Scored %zu rows", (size_t)self.fetched);

	sort_best(&self);
	struct slice last = self.best.cutoff;
	if (!slice_is_null(reach) && (slice_is_null(last) || slice_compare(reach, last) < 0))
		last = reach;
	*result = (struct search_result){.last = arena_copy(arena, last)};
	struct buffer hits = buffer_in(arena);
	buffer_reserve(&hits, self.best.bytes + self.best.items.count * VARINT_MAX_BYTES);
	vec_for_each(item, &self.best.items) {
		if (!slice_is_null(last) && slice_compare(item->key, last) > 0)
			break;
		buffer_put_sized(&hits, item->key);
		buffer_put(&hits, selected_value(item));
		result->count++;
	}
	result->hits = buffer_slice(&hits);
	return NULL;
}
