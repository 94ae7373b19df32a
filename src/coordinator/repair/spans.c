#include "coordinator/repair/spans.h"

enum {
	SPANS_PER_STEP = 4,
	FIRST_STRIDE_WEIGHT = 8 << 10,
};

#define PARTITION_OVERRUN_WEIGHT (4 * MIB)

static bool
is_under_tombstone(const struct item_stream *items)
{
	return tombstone_is_set(items_in_force(items));
}

static bool
shows_nothing(const struct item_stream *items)
{
	return items->body.len == 0 && !is_under_tombstone(items);
}

/* At the stream's item, or at @sought if a range tombstone covers the way from there. */
static struct span
span_begin(struct item_stream *items, struct place sought)
{
	bool reaches_back = is_under_tombstone(items) && sought.position.len > 0 &&
			    (position_is_bound(sought.position) ||
			     position_kind(sought.position) == POSITION_ROW);
	struct place start = place_copy(items->arena, reaches_back ? sought : items->at);
	return (struct span){start, .digest = digest_begin(items, start)};
}

/* Add items, one at least, until the span weighs @weight or the stream is at @limit. */
static struct error *
extend(struct item_stream *items, struct span *span, uint64_t weight, struct place limit)
{
	for (span->end = limit; place_is_before(items->at, limit);) {
		digest_add(&span->digest, items);
		bool is_last = span->digest.weight >= weight;
		if (is_last)
			span->end = place_after(items->arena, items->at);
		TRY(items_next(items));
		if (!is_last)
			continue;
		if (is_under_tombstone(items))
			span->end = place_copy(items->arena, items->at);
		break;
	}
	return NULL;
}

struct error *
span_from(struct item_stream *items, struct place start, uint64_t weight, struct place limit,
	  struct span *span)
{
	TRY(items_seek(items, start));
	*span = (struct span){start, .digest = digest_begin(items, start)};
	return extend(items, span, weight, limit);
}

struct error *
spans_split(struct item_stream *items, const struct span *span, uint64_t weight, span_vec *spans)
{
	TRY(items_advance(items, span->start));
	for (struct place sought = span->start; place_is_before(items->at, span->end);
	     sought = items->at) {
		if (shows_nothing(items)) {
			TRY(items_next(items));
			continue;
		}
		struct span part = span_begin(items, sought);
		TRY(extend(items, &part, weight, span->end));
		if (part.digest.shown > 0)
			vec_push(items->arena, spans, part);
	}
	return NULL;
}

/* A partition that is sent whole is never seen half-written. */
static bool
should_stop(const struct cutting *cutting, struct place place)
{
	return cutting->weight >=
	       cutting->step_weight + (place.position.len > 0 ? PARTITION_OVERRUN_WEIGHT : 0);
}

/*
 * Bring the changes to the first new item from @start on, the limit, or a place to stop. @start
 * itself is that place if a new range tombstone covers it.
 */
static struct error *
find_change(struct cutting *cutting, struct place start, struct place *found)
{
	struct item_stream *changes = cutting->changes;
	TRY(items_seek(changes, start));
	*found = start;
	if (is_under_tombstone(changes))
		return NULL;
	while (place_is_before(changes->at, cutting->limit) && shows_nothing(changes) &&
	       !should_stop(cutting, changes->at)) {
		cutting->weight += changes->weight;
		TRY(items_next(changes));
	}
	*found = place_copy(changes->arena, changes->at);
	return NULL;
}

/*
 * Add a span from the stream's item. It grows by strides that double for as long as each holds
 * something new, so a lone change costs little and a dense run is sought in the changes but rarely.
 */
static struct error *
add_span(struct cutting *cutting, struct place *next)
{
	struct item_stream *items = cutting->items;
	struct span span = span_begin(items, *next);
	uint64_t most = cutting->step_weight / SPANS_PER_STEP;
	TRY(extend(items, &span, 0, cutting->limit));
	for (uint64_t stride = MIN(FIRST_STRIDE_WEIGHT, most);; stride *= 2) {
		TRY(find_change(cutting, span.end, next));
		if (span.digest.weight >= most || !place_is_before(*next, cutting->limit) ||
		    !place_is_before(items->at, cutting->limit))
			break;
		struct span longer = span;
		TRY(extend(items, &longer, MIN(span.digest.weight + stride, most), cutting->limit));
		if (!place_is_before(*next, longer.end))
			break;
		span = longer;
	}
	cutting->weight += span.digest.weight;
	if (span.digest.shown > 0)
		vec_push(items->arena, &cutting->spans, span);
	return NULL;
}

struct error *
spans_cover_changes(struct cutting *cutting, struct place start)
{
	struct place next;
	TRY(find_change(cutting, start, &next));
	while (place_is_before(next, cutting->limit) && !should_stop(cutting, next)) {
		if (cutting->weight >= cutting->step_weight)
			cutting->limit = place_after_partition(cutting->items->arena, next);
		TRY(items_seek(cutting->items, next));
		if (place_is_before(cutting->items->at, cutting->limit))
			TRY(add_span(cutting, &next));
		else
			next = cutting->limit;
	}
	cutting->next = place_is_before(next, cutting->limit) ? next : cutting->limit;
	return NULL;
}
