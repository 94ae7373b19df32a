#include "replica/repair/items.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	ITEM_WEIGHT = 32,
	STEPS_PER_SEEK = 4, /* Which cost about the same. */
};

void
item_rule_write(struct buffer *out, const struct item_rule *rule)
{
	buffer_put_le64(out, (uint64_t)rule->now);
	buffer_put_le64(out, (uint64_t)rule->from);
	buffer_put_le64(out, (uint64_t)rule->omit.deleted_before);
	buffer_put_le64(out, (uint64_t)rule->omit.written_before);
	buffer_put_le64(out, (uint64_t)rule->until);
	buffer_put_le16(out, rule->shard);
	buffer_put_le16(out, rule->shard_count);
	buffer_put_le64(out, rule->seed);
	buffer_put_u8(out, rule->is_one_pass);
}

struct item_rule
item_rule_read(struct reader *in)
{
	struct item_rule rule = {.now = (int64_t)reader_le64(in)};
	rule.from = (int64_t)reader_le64(in);
	rule.omit.deleted_before = (int64_t)reader_le64(in);
	rule.omit.written_before = (int64_t)reader_le64(in);
	rule.until = (int64_t)reader_le64(in);
	rule.shard = reader_le16(in);
	rule.shard_count = reader_le16(in);
	rule.seed = reader_le64(in);
	rule.is_one_pass = reader_u8(in);
	if (rule.shard >= rule.shard_count || rule.shard_count > CORES_MAX)
		reader_fail(in);
	return rule;
}

struct error *
items_open(struct item_stream *items, struct replica *replica, struct arena *arena,
	   const struct table *table, struct item_rule rule, uint64_t sequence)
{
	struct since since = {sequence, rule.from};
	*items = (struct item_stream){
		.latest = INT64_MIN,
		.rule = rule,
		.arena = arena,
		.stream = rule.is_one_pass
				  ? store_stream_once(replica->store, arena, table, since)
				  : store_stream_since(replica->store, arena, table, since),
		.table = table,
		.partitioner = replica->cluster->partitioner,
		.scratch = row_scratch_in(arena),
		.tombstone = buffer_in(arena),
	};
	return items->stream != NULL ? NULL : replica_table_gone(arena);
}

void
items_close(struct item_stream *items)
{
	stream_close(&items->stream);
}

static struct tombstone
unless_hidden(const struct item_stream *items, struct tombstone tombstone, struct tombstone cover)
{
	bool is_hidden = tombstone.timestamp <= cover.timestamp ||
			 tombstone.timestamp < items->rule.from ||
			 purge_allows(items->rule.omit, tombstone.timestamp, tombstone.deleted_at);
	return is_hidden ? NO_TOMBSTONE : tombstone;
}

struct tombstone
items_in_force(const struct item_stream *items)
{
	if (items->at.position.len == 0)
		return NO_TOMBSTONE;
	return unless_hidden(items, items->stream->range_tombstone,
			     items->stream->partition_tombstone);
}

static struct tombstone
above_bound(const struct item_stream *items)
{
	return unless_hidden(items, bound_read(items->stream->fragment.body).above,
			     items->stream->partition_tombstone);
}

static void
show_tombstone(struct item_stream *items, struct tombstone tombstone, struct tombstone unless)
{
	items->tombstone.len = 0;
	if (!tombstone_equal(tombstone, unless))
		tombstone_write(&items->tombstone, tombstone);
	items->body = buffer_slice(&items->tombstone);
}

static void
show_fragment(struct item_stream *items)
{
	const struct row_stream *stream = items->stream;
	struct fragment fragment = stream->fragment;
	items->at = (struct place){stream->partition, fragment.position};
	items->weight =
		ITEM_WEIGHT + stream->partition.len + fragment.position.len + fragment.body.len;
	if (position_is_bound(fragment.position)) {
		show_tombstone(items, above_bound(items), items_in_force(items));
		return;
	}
	struct row_filter filter = {
		items->table, items->rule.now,
		tombstone_max(stream->partition_tombstone, stream->range_tombstone),
		items->rule.omit};
	if (items->rule.from > filter.cover.timestamp)
		filter.cover.timestamp = items->rule.from - 1;
	bool live;
	items->body = row_apply_filter(&items->scratch, fragment.body, &filter, &live);
	if (items->body.len == 0)
		return;
	int64_t least = row_min_timestamp(items->body);
	if (least > items->rule.until)
		items->body = SLICE_EMPTY;
	else
		items->latest = MAX(items->latest, least);
}

static bool
is_foreign(const struct item_stream *items, struct slice key)
{
	return items->rule.shard_count != core_count() && !slice_is_null(key) &&
	       partition_shard(items->partitioner, key, items->rule.shard_count) !=
		       items->rule.shard;
}

/* Show the tombstone of the stream's partition, or of the next one that the rule's shard owns. */
static struct error *
enter_partition(struct item_stream *items)
{
	struct row_stream *stream = items->stream;
	while (is_foreign(items, stream->partition)) {
		SCOPED(arena_free) struct arena scratch = {0};
		struct slice key = stream->partition;
		do
			key = partition_shard_end(items->partitioner, &scratch, key,
						  items->rule.shard_count);
		while (is_foreign(items, key));
		if (slice_is_null(key)) {
			items->at = place_of_key(SLICE_NULL);
			return NULL;
		}
		TRY(stream->ops->seek_partition(stream, key));
	}
	items->at = place_of_key(stream->partition);
	if (slice_is_null(stream->partition))
		return NULL;
	items->weight = stream->partition.len;
	items->partition_seed = XXH3_64bits_withSeed(stream->partition.ptr, stream->partition.len,
						     items->rule.seed);
	show_tombstone(items, unless_hidden(items, stream->partition_tombstone, NO_TOMBSTONE),
		       NO_TOMBSTONE);
	return NULL;
}

static struct error *
show_next(struct item_stream *items)
{
	struct row_stream *stream = items->stream;
	if (!slice_is_null(stream->fragment.position)) {
		show_fragment(items);
		return NULL;
	}
	TRY(stream->ops->next_partition(stream));
	return enter_partition(items);
}

struct error *
items_seek(struct item_stream *items, struct place place)
{
	struct row_stream *stream = items->stream;
	if (slice_is_null(place.partition)) {
		items->at = place;
		return NULL;
	}
	if (place.position.len == 0 || !slice_equal(items->at.partition, place.partition)) {
		TRY(stream->ops->seek_partition(stream, place.partition));
		TRY(enter_partition(items));
		if (!place_is_before(items->at, place))
			return NULL;
	}
	TRY(stream->ops->seek(stream, place.position));
	return show_next(items);
}

struct error *
items_next(struct item_stream *items)
{
	struct row_stream *stream = items->stream;
	fiber_maybe_yield();
	TRY(items->at.position.len == 0 ? stream_rewind(stream) : stream->ops->next(stream));
	return show_next(items);
}

struct error *
items_advance(struct item_stream *items, struct place place)
{
	for (unsigned steps = 0; place_is_before(items->at, place); steps++) {
		if (steps == STEPS_PER_SEEK)
			return items_seek(items, place);
		TRY(items_next(items));
	}
	return NULL;
}

static bool
is_at_bound(const struct item_stream *items, struct place place)
{
	return items->at.position.len > 0 && position_is_bound(items->at.position) &&
	       !place_is_before(place, items->at);
}

/*
 * A tombstone that begins with the stretch counts as one that reaches into it. Otherwise replicas
 * that differ only before the stretch would send it to each other for ever.
 */
struct digest
digest_begin(const struct item_stream *items, struct place start)
{
	bool has_first = is_at_bound(items, start);
	struct tombstone in_force = has_first ? above_bound(items) : items_in_force(items);
	if (!tombstone_is_set(in_force))
		return (struct digest){.has_next = has_first};
	uint8_t bytes[2 * sizeof(uint64_t)];
	store_le64(bytes, (uint64_t)in_force.timestamp);
	store_le64(bytes + sizeof(uint64_t), (uint64_t)in_force.deleted_at);
	return (struct digest){XXH3_64bits_withSeed(bytes, sizeof(bytes), ~items->partition_seed),
			       1, .has_next = has_first};
}

void
digest_add(struct digest *digest, const struct item_stream *items)
{
	digest->weight += items->weight;
	bool is_counted = digest->has_next;
	digest->has_next = false;
	if (items->body.len == 0 || is_counted)
		return;
	struct slice position = items->at.position;
	digest->hash += XXH3_64bits_withSeed(
		items->body.ptr, items->body.len,
		XXH3_64bits_withSeed(position.ptr, position.len, items->partition_seed));
	digest->shown++;
}
