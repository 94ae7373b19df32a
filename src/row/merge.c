#include "row/reconcile.h"
#include "row/stream.h"

struct source_list {
	struct row_stream **items;
	size_t count;
};

struct merge {
	struct row_stream stream;
	struct source_list all;
	struct source_list in_partition;
	struct source_list at_fragment;
	struct row_scratch scratch;
	struct buffer bound;
	struct buffer candidate; /* Where a skip ends. */
};

#define for_each_source(source, list)                                                              \
	for (struct row_stream **at_ = (list).items, *source;                                      \
	     at_ < (list).items + (list).count && (source = *at_); at_++)

static struct merge *
merge_of(struct row_stream *stream)
{
	return container_of(stream, struct merge, stream);
}

/* Keep in @least the sources that tie for first; @order compares @source with them. */
static void
compete(struct source_list *least, struct row_stream *source, int order)
{
	if (order < 0)
		least->count = 0;
	if (order <= 0)
		least->items[least->count++] = source;
}

static void
choose_partition(struct merge *merge)
{
	struct source_list *least = &merge->in_partition;
	least->count = 0;
	for_each_source(source, merge->all)
		if (!slice_is_null(source->partition))
			compete(least, source,
				least->count
					? key_compare(source->partition, least->items[0]->partition)
					: 0);

	struct row_stream *stream = &merge->stream;
	stream->partition = least->count ? least->items[0]->partition : SLICE_NULL;
	stream->partition_tombstone = NO_TOMBSTONE;
	for_each_source(source, *least)
		stream->partition_tombstone =
			tombstone_max(stream->partition_tombstone, source->partition_tombstone);
}

static struct error *
merge_seek_partition(struct row_stream *stream, struct slice key)
{
	struct merge *merge = merge_of(stream);
	for_each_source(source, merge->all)
		TRY(source->ops->seek_partition(source, key));
	choose_partition(merge);
	return NULL;
}

static struct error *
merge_next_partition(struct row_stream *stream)
{
	struct merge *merge = merge_of(stream);
	for_each_source(source, merge->in_partition)
		TRY(source->ops->next_partition(source));
	choose_partition(merge);
	return NULL;
}

/* Find the sources whose fragment comes first, and the tombstone in force before it. */
static void
choose_position(struct merge *merge)
{
	struct row_stream *stream = &merge->stream;
	struct source_list *least = &merge->at_fragment;
	least->count = 0;
	stream->range_tombstone = NO_TOMBSTONE;
	for_each_source(source, merge->in_partition) {
		if (slice_is_null(source->fragment.position))
			continue;
		stream->range_tombstone =
			tombstone_max(stream->range_tombstone, source->range_tombstone);
		compete(least, source,
			least->count ? stream_compare(stream, source->fragment.position,
						      least->items[0]->fragment.position)
				     : 0);
	}
	stream->fragment = least->count ? least->items[0]->fragment : (struct fragment){0};
}

/* False if a later tombstone of another source hides the change. */
static bool
merge_bounds(struct merge *merge)
{
	struct row_stream *stream = &merge->stream;
	struct tombstone beyond = NO_TOMBSTONE;
	for_each_source(source, merge->in_partition) {
		if (slice_is_null(source->fragment.position))
			continue;
		struct row_stream passed = *source;
		if (slice_equal(source->fragment.position, stream->fragment.position))
			stream_pass_fragment(&passed);
		beyond = tombstone_max(beyond, passed.range_tombstone);
	}
	merge->bound.len = 0;
	bound_write(&merge->bound, stream->reversed
					   ? (struct bound){beyond, stream->range_tombstone}
					   : (struct bound){stream->range_tombstone, beyond});
	stream->fragment.body = buffer_slice(&merge->bound);
	return !tombstone_equal(beyond, stream->range_tombstone);
}

static struct error *
pass_fragment(struct merge *merge)
{
	for_each_source(source, merge->at_fragment)
		TRY(source->ops->next(source));
	return NULL;
}

static struct error *
choose_fragment(struct merge *merge)
{
	struct fragment *fragment = &merge->stream.fragment;
	for (;;) {
		choose_position(merge);
		if (slice_is_null(fragment->position) || !position_is_bound(fragment->position))
			break;
		if (merge_bounds(merge))
			return NULL;
		TRY(pass_fragment(merge));
	}
	for (size_t i = 1; i < merge->at_fragment.count; i++)
		fragment->body = row_merge(&merge->scratch, fragment->body,
					   merge->at_fragment.items[i]->fragment.body);
	return NULL;
}

static struct error *
merge_seek(struct row_stream *stream, struct slice position)
{
	struct merge *merge = merge_of(stream);
	for_each_source(source, merge->in_partition)
		TRY(source->ops->seek(source, position));
	return choose_fragment(merge);
}

static struct error *
merge_next(struct row_stream *stream)
{
	TRY(pass_fragment(merge_of(stream)));
	return choose_fragment(merge_of(stream));
}

/*
 * Each source but @fixed looks for its next live candidate. All then meet at the first of those,
 * for what the others have passed may shadow it.
 */
static struct error *
meet_at_candidate(struct merge *merge, struct dead_rule rule, const struct row_stream *fixed)
{
	for_each_source(source, merge->at_fragment)
		if (source == fixed || source->ops->skip_fragments == NULL)
			return NULL;
	for_each_source(source, merge->in_partition)
		if (source != fixed && source->ops->skip_fragments != NULL)
			TRY(source->ops->skip_fragments(source, rule));
	choose_position(merge);
	if (slice_is_null(merge->stream.fragment.position))
		return NULL;
	buffer_set(&merge->candidate, merge->stream.fragment.position);
	struct slice candidate = buffer_slice(&merge->candidate);
	for_each_source(source, merge->in_partition)
		if (!slice_equal(source->fragment.position, candidate))
			TRY(source->ops->seek(source, candidate));
	return choose_fragment(merge);
}

static struct error *
merge_skip_fragments(struct row_stream *stream, struct dead_rule rule)
{
	struct merge *merge = merge_of(stream);
	TRY(meet_at_candidate(merge, rule, NULL));
	if (stream->range_tombstone.timestamp <= rule.shadowed_through)
		return NULL;
	/* A range tombstone lasts at least until the next fragment of its source. */
	rule.shadowed_through = stream->range_tombstone.timestamp;
	for_each_source(source, merge->in_partition)
		if (!slice_is_null(source->fragment.position) &&
		    source->range_tombstone.timestamp == rule.shadowed_through)
			return meet_at_candidate(merge, rule, source);
	return NULL;
}

static struct error *
merge_skip_partitions(struct row_stream *stream, int64_t now)
{
	struct merge *merge = merge_of(stream);
	for_each_source(source, merge->in_partition)
		if (source->ops->skip_partitions == NULL)
			return NULL;
	for_each_source(source, merge->all)
		if (source->ops->skip_partitions != NULL)
			TRY(source->ops->skip_partitions(source, now));
	choose_partition(merge);
	if (slice_is_null(stream->partition))
		return NULL;
	buffer_set(&merge->candidate, stream->partition);
	return merge_seek_partition(stream, buffer_slice(&merge->candidate));
}

/* While one source leads alone, it copies up to where another comes in. */
static struct error *
merge_copy_rows(struct row_stream *stream, struct slice end, struct bulk_copy *copy)
{
	struct merge *merge = merge_of(stream);
	while (merge->at_fragment.count == 1 && !position_is_bound(stream->fragment.position)) {
		struct row_stream *leader = merge->at_fragment.items[0];
		if (leader->ops->copy_rows == NULL)
			break;
		struct slice lead_end = end;
		for_each_source(source, merge->in_partition)
			if (source != leader && !slice_is_null(source->fragment.position) &&
			    stream_compare(stream, source->fragment.position, lead_end) < 0)
				lead_end = source->fragment.position;
		uint32_t rows_left = copy->rows_left;
		TRY(leader->ops->copy_rows(leader, lead_end, copy));
		if (copy->rows_left == rows_left)
			break;
		TRY(choose_fragment(merge));
	}
	return NULL;
}

static struct error *
merge_copy_partitions(struct row_stream *stream, struct slice end, struct bulk_copy *copy)
{
	struct merge *merge = merge_of(stream);
	while (merge->in_partition.count == 1) {
		struct row_stream *leader = merge->in_partition.items[0];
		if (leader->ops->copy_partitions == NULL)
			break;
		struct slice lead_end = end;
		for_each_source(source, merge->all)
			if (source != leader && !slice_is_null(source->partition) &&
			    (slice_is_null(lead_end) ||
			     key_compare(source->partition, lead_end) < 0))
				lead_end = source->partition;
		uint32_t rows_left = copy->rows_left;
		TRY(leader->ops->copy_partitions(leader, lead_end, copy));
		if (copy->rows_left == rows_left)
			break;
		choose_partition(merge);
	}
	return NULL;
}

static void
merge_close(struct row_stream *stream)
{
	for_each_source(source, merge_of(stream)->all)
		source->ops->close(source);
}

static const struct row_stream_ops merge_ops = {
	merge_seek_partition,
	merge_next_partition,
	merge_seek,
	merge_next,
	merge_close,
	merge_skip_fragments,
	merge_skip_partitions,
	merge_copy_rows,
	merge_copy_partitions,
};

struct row_stream *
stream_merge(struct arena *arena, struct row_stream *const *sources, size_t count, bool reversed)
{
	if (count == 1)
		return sources[0];
	struct merge *merge = arena_new(arena, struct merge);
	struct row_stream **lists = arena_array(arena, struct row_stream *, 3 * count);
	for (size_t i = 0; i < count; i++)
		lists[i] = sources[i];
	merge->stream.ops = &merge_ops;
	merge->stream.reversed = reversed;
	merge->all = (struct source_list){lists, count};
	merge->in_partition.items = lists + count;
	merge->at_fragment.items = lists + 2 * count;
	merge->scratch = row_scratch_in(arena);
	merge->bound = buffer_in(arena);
	merge->candidate.arena = arena;
	return &merge->stream;
}
