#include "row/search/execute/pass.h"

#include "runtime/core.h"

enum {
	FIRST_CHUNK_ROWS = 64,
	FIRST_FETCH_ROWS = 16,
	/* A pass gives what it has after this many steps or this long, well within any timeout. */
	STEPS_MAX = 1 << 20,
};

#define PASS_TIME SECOND

static bool
search_covers_all(const struct search *search)
{
	const struct position_range *range = search->read.ranges;
	return search->key_count == 1 && search->keys->start.len == 0 &&
	       slice_is_null(search->keys->end) && search->read.range_count == 1 &&
	       slice_equal(range->start, POSITION_FIRST) && slice_equal(range->end, POSITION_LAST);
}

struct pass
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

void
pass_end(struct pass *pass)
{
	matcher_free(&pass->matcher);
	arena_free(&pass->rows);
}

void
pass_add_hit(struct pass *pass, struct hit hit)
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
	pass_add_hit(pass, hit);
	if (pass->has_stopped)
		buffer_set(&pass->reached, hit.place);
}

bool
pass_judge_row(struct pass *pass, struct slice term, struct slice place,
	       const struct keyed_row *row)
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
