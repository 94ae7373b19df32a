#include "coordinator/search_round.h"

#include "coordinator/faults.h"
#include "replica/parallel.h"
#include "replica/read_parts.h"
#include "runtime/trace.h"

/** What one node is asked. */
struct errand {
	node_id node;
	VEC(struct key_range) keys;
	struct error *error;
};

struct attempt {
	struct search_round *round;
	struct arena *arena;
	uint64_t deadline;
	uint64_t placement_position; /* That the errands were planned under. */
	VEC(struct errand) errands;
	struct search_result *parts;

	VEC(node_id) failed;
	struct faults faults;
	bool met_unbuilt_index;
};

static bool
has_failed(const struct attempt *attempt, node_id node)
{
	vec_for_each(failed, &attempt->failed)
		if (*failed == node)
			return true;
	return false;
}

static void
assign(struct attempt *attempt, node_id node, struct key_range keys)
{
	size_t at = 0;
	while (at < attempt->errands.count && attempt->errands.items[at].node != node)
		at++;
	if (at == attempt->errands.count)
		vec_push(attempt->arena, &attempt->errands, (struct errand){node});
	struct errand *errand = &attempt->errands.items[at];
	struct key_range *last =
		errand->keys.count ? &errand->keys.items[errand->keys.count - 1] : NULL;
	if (last != NULL && !attempt->round->search->names_partitions &&
	    slice_equal(last->end, keys.start))
		last->end = keys.end;
	else
		vec_push(attempt->arena, &errand->keys, keys);
}

static struct error *
plan_piece(struct attempt *attempt, const struct placement *placement,
	   const struct replica_set *set, struct key_range keys)
{
	struct search_round *round = attempt->round;
	struct arena *arena = attempt->arena;
	struct replica_plan plan = plan_of_set(round->coordinator, arena, PLAN_READ, placement, set,
					       round->consistency);
	TRY(plan_check(&plan, arena));
	struct tally tally = tally_begin(arena, &plan);
	size_t asked = 0;
	for (size_t i = 0; i < plan.count && tally.missing > 0; i++) {
		if (has_failed(attempt, plan.targets[i].node) ||
		    !tally_add(&tally, &plan.targets[i]))
			continue;
		assign(attempt, plan.targets[i].node, keys);
		asked++;
	}
	round->needs_several |= asked > 1 && round->task == SEARCH_FOR_HITS;
	if (tally.missing == 0 &&
	    (attempt->failed.count == 0 || clock_monotonic_ns() < attempt->deadline))
		return NULL;
	struct error *error = faults_error(&attempt->faults, arena, &plan,
					   MIN(tally.received, plan.required - 1), NULL);
	if (attempt->met_unbuilt_index && error->os_error == 0)
		error->os_error = EINPROGRESS;
	return error;
}

static struct error *
plan_keys(struct attempt *attempt, const struct placement *placement, struct key_range keys)
{
	if (attempt->round->search->names_partitions)
		return plan_piece(attempt, placement, placement_replicas(placement, keys.start),
				  keys);
	for (;;) {
		struct slice end;
		const struct replica_set *set =
			placement_range(placement, attempt->arena, keys.start, &end);
		end = key_end_min(arena_copy(attempt->arena, end), keys.end);
		TRY(plan_piece(attempt, placement, set, (struct key_range){keys.start, end}));
		if (attempt->round->needs_several || slice_is_null(end) ||
		    slice_equal(end, keys.end))
			return NULL;
		keys.start = end;
	}
}

/* In key order, what lies before the cursor needs no replica. */
static struct slice
first_partition(struct arena *arena, const struct search *search)
{
	struct buffer partition = buffer_in(arena);
	if (search->ordering.kind == ORDER_BY_KEY && !slice_is_null(search->after))
		row_key_split(entry_parse(search->after).row, &partition);
	return buffer_slice(&partition);
}

static struct error *
plan_errands(struct attempt *attempt)
{
	const struct search *search = attempt->round->search;
	const struct placement *placement =
		cluster_state_placement(attempt->round->coordinator->cluster->state, search->table);
	if (placement == NULL)
		return replica_table_gone(attempt->arena);
	attempt->errands.count = 0;
	attempt->placement_position =
		attempt->round->coordinator->cluster->state->placement_position;
	struct slice first = first_partition(attempt->arena, search);
	for (size_t i = search_find_keys(search, first); i < search->key_count; i++) {
		struct key_range keys = search->keys[i];
		if (slice_compare(first, keys.start) > 0)
			keys.start = first;
		TRY(plan_keys(attempt, placement, keys));
	}
	return NULL;
}

static struct error *
ask_node(const struct attempt *attempt, struct arena *arena, const struct errand *errand,
	 struct search_result *result)
{
	const struct search_round *round = attempt->round;
	struct cluster *cluster = round->coordinator->cluster;
	struct search search = *round->search;
	search.keys = errand->keys.items;
	search.key_count = errand->keys.count;
	if (round->task == SEARCH_FOR_HITS)
		search.read.row_limit = search_share_of_limit(&search, attempt->errands.count);
	if (errand->node == cluster->self)
		return replica_search(round->coordinator->replica, arena, round->task, &search,
				      result);

	TRACE("Sending a search to %s", cluster_member_name(cluster, errand->node).text);
	struct slice reply;
	TRY(messaging_call(cluster, arena, plan_destination(cluster, errand->node, SLICE_NULL),
			   VERB_REPLICA, search_message(arena, round->task, &search),
			   attempt->deadline, &reply));
	return search_reply_parse(round->task, reply, result) ? NULL : message_malformed(arena);
}

static struct error *
check_placement(const struct attempt *attempt, struct arena *arena)
{
	if (attempt->round->coordinator->cluster->state->placement_position ==
	    attempt->placement_position)
		return NULL;
	return error_os(arena, ESTALE, "Placement has changed");
}

static struct error *
run_errand(void *context, struct arena *arena, size_t index)
{
	struct attempt *attempt = context;
	struct errand *errand = &attempt->errands.items[index];
	/*
	 * A later message would claim the new placement, and this node may have given up a range.
	 */
	errand->error = check_placement(attempt, arena) ?: ask_node(attempt, arena, errand, &attempt->parts[index]) ?: check_placement(attempt, arena);
	return NULL;
}

static struct error *
run_attempt(struct attempt *attempt)
{
	struct search_round *round = attempt->round;
	struct arena *arena = attempt->arena;
	for (;;) {
		TRY(plan_errands(attempt));
		if (round->needs_several)
			return NULL;
		size_t count = attempt->errands.count, failed_before = attempt->failed.count;
		attempt->parts = arena_array(arena, struct search_result, count);
		TRY(parallel_run(round->coordinator->replica, arena, count, run_errand, attempt));
		vec_for_each(errand, &attempt->errands) {
			if (errand->error == NULL)
				continue;
			RARE_PATH("search: a node failed");
			vec_push(arena, &attempt->failed, errand->node);
			attempt->met_unbuilt_index |= errand->error->os_error == EINPROGRESS;
			faults_add(&attempt->faults, arena, round->coordinator->cluster,
				   errand->node, errand->error);
		}
		if (attempt->faults.refusal != NULL)
			return attempt->faults.refusal;
		if (attempt->failed.count > failed_before)
			continue;
		round->result = search_answers_combine(arena, round->task, round->search,
						       attempt->parts, count);
		return NULL;
	}
}

struct error *
search_round_run(struct search_round *round, struct arena *arena)
{
	uint64_t deadline = deadline_after_ms(round->coordinator->config.range_request_timeout_ms);
	struct error *error;
	do
		error = run_attempt(&(struct attempt){round, arena, deadline});
	while (faults_allow_replan(round->coordinator, arena, error, deadline));
	return error;
}
