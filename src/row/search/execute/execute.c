/* execute.c: the passes that a search's strategy calls for. See source.h. */
#include "row/search/execute/pass.h"
#include "row/search/execute/strategy.h"
#include "runtime/trace.h"

static struct error *
run_pass(struct pass *pass, const struct predicate *predicate, struct search_result *result)
{
	TRY(predicate != NULL ? pass_follow_candidates(pass, predicate) : pass_read_keys(pass));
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
