#include "coordinator/repair/glance.h"

#include "coordinator/repair/peer.h"

static struct item_rule
rule_for_everything(void)
{
	return (struct item_rule){
		.now = clock_wall_us() / 1000000,
		.from = INT64_MIN,
		.omit = PURGE_NOTHING,
		.until = INT64_MAX,
		.shard = (uint16_t)core_index(),
		.shard_count = (uint16_t)core_count(),
		.seed = random_u64(),
		.is_one_pass = true,
	};
}

static struct error *
compare(struct repair *repair, struct step *step, struct item_stream *items, struct span span,
	bool *differs)
{
	bool matches = true;
	vec_for_each(node, step->only) {
		struct peer_repair peer = {repair, items, *node,
					   repair->cluster->peers[*node].shard_count,
					   &step->totals};
		if (matches && *node != repair->cluster->self)
			TRY(peer_matches(&peer, span, &matches));
	}
	*differs = !matches;
	return NULL;
}

struct error *
glance_run(struct repair *repair, struct arena *arena, struct step *step, bool *differs)
{
	step->down = step->failed = NO_NODE;
	struct place start;
	TRY(step_cursor_get(arena, step->cursor, &start));
	SCOPED(items_close) struct item_stream items = {0};
	TRY(items_open(&items, repair->replica, arena, step->table, rule_for_everything(), 0));
	struct span span;
	TRY(span_from(&items, start, repair->step_bytes, place_of_key(step->end), &span));
	step->totals.compared_bytes += span.digest.weight;
	TRY(compare(repair, step, &items, span, differs));
	repair_totals_add(&repair->statistics.totals, &step->totals);
	bool leaves_partition = *differs && span.end.position.len > 0;
	step_end(step, leaves_partition ? place_after_partition(arena, span.end) : span.end);
	return NULL;
}
