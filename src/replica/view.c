#include "replica/view.h"

#include <xxhash.h>

enum {
	ITEM_WEIGHT = 32
};

enum place_form {
	PLACE_WHOLE,
	PLACE_IN_SAME_PARTITION,
	PLACE_JUST_AFTER,
	PLACE_LAST,
};

struct place
place_copy(struct arena *arena, struct place place)
{
	return (struct place){arena_copy(arena, place.partition),
			      arena_copy(arena, place.position)};
}

static struct slice
position_after(struct arena *arena, struct slice position)
{
	return slice_of(arena_string(arena, position), position.len + 1);
}

struct place
place_after(struct arena *arena, struct place place)
{
	return (struct place){arena_copy(arena, place.partition),
			      position_after(arena, place.position)};
}

void
place_write(struct buffer *out, struct place place, struct place previous)
{
	struct slice position = place.position;
	if (slice_is_null(place.partition)) {
		buffer_put_u8(out, PLACE_LAST);
	} else if (!slice_equal(place.partition, previous.partition)) {
		buffer_put_u8(out, PLACE_WHOLE);
		buffer_put_sized(out, place.partition);
		buffer_put_sized(out, position);
	} else if (position.len == previous.position.len + 1 &&
		   position.ptr[position.len - 1] == 0 &&
		   slice_starts_with(position, previous.position)) {
		buffer_put_u8(out, PLACE_JUST_AFTER);
	} else {
		buffer_put_u8(out, PLACE_IN_SAME_PARTITION);
		buffer_put_sized(out, position);
	}
}

struct place
place_read(struct reader *in, struct arena *arena, struct place previous)
{
	enum place_form form = reader_u8(in);
	if (form == PLACE_LAST)
		return place_of_key(SLICE_NULL);
	if (form == PLACE_JUST_AFTER)
		return (struct place){previous.partition, position_after(arena, previous.position)};
	struct slice partition = form == PLACE_WHOLE ? reader_sized(in) : previous.partition;
	return (struct place){partition, reader_sized(in)};
}

void
view_rule_write(struct buffer *out, const struct view_rule *rule)
{
	buffer_put_le64(out, (uint64_t)rule->now);
	buffer_put_le64(out, (uint64_t)rule->from);
	buffer_put_le64(out, (uint64_t)rule->omit.deleted_before);
	buffer_put_le64(out, (uint64_t)rule->omit.written_before);
	buffer_put_le64(out, (uint64_t)rule->until);
	buffer_put_le16(out, rule->shard);
	buffer_put_le16(out, rule->shard_count);
	buffer_put_le64(out, rule->seed);
}

struct view_rule
view_rule_read(struct reader *in)
{
	struct view_rule rule = {.now = (int64_t)reader_le64(in)};
	rule.from = (int64_t)reader_le64(in);
	rule.omit.deleted_before = (int64_t)reader_le64(in);
	rule.omit.written_before = (int64_t)reader_le64(in);
	rule.until = (int64_t)reader_le64(in);
	rule.shard = reader_le16(in);
	rule.shard_count = reader_le16(in);
	rule.seed = reader_le64(in);
	if (rule.shard >= rule.shard_count || rule.shard_count > CORES_MAX)
		reader_fail(in);
	return rule;
}

struct error *
view_open(struct view *view, struct replica *replica, struct arena *arena,
	  const struct table *table, struct view_rule rule, uint64_t sequence)
{
	*view = (struct view){
		.latest = INT64_MIN,
		.rule = rule,
		.arena = arena,
		.stream = store_stream_since(replica->store, arena, table,
					     (struct since){sequence, rule.from}),
		.table = table,
		.partitioner = replica->cluster->partitioner,
		.scratch = row_scratch_in(arena),
		.tombstone = buffer_in(arena),
	};
	return view->stream != NULL ? NULL : replica_table_gone(arena);
}

void
view_close(struct view *view)
{
	stream_close(&view->stream);
}

static struct tombstone
unless_hidden(const struct view *view, struct tombstone tombstone, struct tombstone cover)
{
	bool is_hidden = tombstone.timestamp <= cover.timestamp ||
			 tombstone.timestamp < view->rule.from ||
			 purge_allows(view->rule.omit, tombstone.timestamp, tombstone.deleted_at);
	return is_hidden ? NO_TOMBSTONE : tombstone;
}

struct tombstone
view_in_force(const struct view *view)
{
	if (view->at.position.len == 0)
		return NO_TOMBSTONE;
	return unless_hidden(view, view->stream->range_tombstone,
			     view->stream->partition_tombstone);
}

static void
show_tombstone(struct view *view, struct tombstone tombstone, struct tombstone unless)
{
	view->tombstone.len = 0;
	if (!tombstone_equal(tombstone, unless))
		tombstone_write(&view->tombstone, tombstone);
	view->body = buffer_slice(&view->tombstone);
}

static void
show_fragment(struct view *view)
{
	const struct row_stream *stream = view->stream;
	struct fragment fragment = stream->fragment;
	view->at = (struct place){stream->partition, fragment.position};
	view->weight =
		ITEM_WEIGHT + stream->partition.len + fragment.position.len + fragment.body.len;
	if (position_is_bound(fragment.position)) {
		show_tombstone(view,
			       unless_hidden(view, bound_read(fragment.body).above,
					     stream->partition_tombstone),
			       view_in_force(view));
		return;
	}
	struct row_filter filter = {
		view->table, view->rule.now,
		tombstone_max(stream->partition_tombstone, stream->range_tombstone),
		view->rule.omit};
	if (view->rule.from > filter.cover.timestamp)
		filter.cover.timestamp = view->rule.from - 1;
	bool live;
	view->body = row_apply_filter(&view->scratch, fragment.body, &filter, &live);
	if (view->body.len == 0)
		return;
	int64_t least = row_min_timestamp(view->body);
	if (least > view->rule.until)
		view->body = SLICE_EMPTY;
	else
		view->latest = MAX(view->latest, least);
}

static bool
is_foreign(const struct view *view, struct slice key)
{
	return view->rule.shard_count != core_count() && !slice_is_null(key) &&
	       partition_shard(view->partitioner, key, view->rule.shard_count) != view->rule.shard;
}

/* Show the tombstone of the stream's partition, or of the next one that the rule's shard owns. */
static struct error *
enter_partition(struct view *view)
{
	struct row_stream *stream = view->stream;
	while (is_foreign(view, stream->partition)) {
		SCOPED(arena_free) struct arena scratch = {0};
		struct slice key = stream->partition;
		do
			key = partition_shard_end(view->partitioner, &scratch, key,
						  view->rule.shard_count);
		while (is_foreign(view, key));
		if (slice_is_null(key)) {
			view->at = place_of_key(SLICE_NULL);
			return NULL;
		}
		TRY(stream->ops->seek_partition(stream, key));
	}
	view->at = place_of_key(stream->partition);
	if (slice_is_null(stream->partition))
		return NULL;
	view->weight = stream->partition.len;
	view->partition_seed =
		XXH3_64bits_withSeed(stream->partition.ptr, stream->partition.len, view->rule.seed);
	show_tombstone(view, unless_hidden(view, stream->partition_tombstone, NO_TOMBSTONE),
		       NO_TOMBSTONE);
	return NULL;
}

static struct error *
show_next(struct view *view)
{
	struct row_stream *stream = view->stream;
	if (!slice_is_null(stream->fragment.position)) {
		show_fragment(view);
		return NULL;
	}
	TRY(stream->ops->next_partition(stream));
	return enter_partition(view);
}

struct error *
view_seek(struct view *view, struct place place)
{
	struct row_stream *stream = view->stream;
	if (slice_is_null(place.partition)) {
		view->at = place;
		return NULL;
	}
	if (place.position.len == 0 || !slice_equal(view->at.partition, place.partition)) {
		TRY(stream->ops->seek_partition(stream, place.partition));
		TRY(enter_partition(view));
		if (!place_is_before(view->at, place))
			return NULL;
	}
	TRY(stream->ops->seek(stream, place.position));
	return show_next(view);
}

struct error *
view_next(struct view *view)
{
	struct row_stream *stream = view->stream;
	fiber_maybe_yield();
	TRY(view->at.position.len == 0 ? stream_rewind(stream) : stream->ops->next(stream));
	return show_next(view);
}

struct digest
digest_begin(const struct view *view)
{
	struct tombstone in_force = view_in_force(view);
	if (!tombstone_is_set(in_force))
		return (struct digest){0};
	uint8_t bytes[2 * sizeof(uint64_t)];
	store_le64(bytes, (uint64_t)in_force.timestamp);
	store_le64(bytes + sizeof(uint64_t), (uint64_t)in_force.deleted_at);
	return (struct digest){XXH3_64bits_withSeed(bytes, sizeof(bytes), ~view->partition_seed),
			       1};
}

void
digest_add(struct digest *digest, const struct view *view)
{
	digest->weight += view->weight;
	if (view->body.len == 0)
		return;
	struct slice position = view->at.position;
	digest->hash += XXH3_64bits_withSeed(
		view->body.ptr, view->body.len,
		XXH3_64bits_withSeed(position.ptr, position.len, view->partition_seed));
	digest->shown++;
}
