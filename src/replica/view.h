/*
 * view.h: a table's rows as repair compares them. Replicas that hold the same data see the same
 * items, however it lies in their memtables, files and shards.
 *
 * The items are partition tombstones, rows and range-tombstone bounds. One is hidden if it is
 * shadowed or the rule leaves it out. Whatever shadows a cell has no earlier timestamp, so leaving
 * out the early ones revives nothing.
 */
#pragma once
#include "replica/shard.h"
#include "row/reconcile.h"
#include "storage/arrivals.h"

/** Where an item is. The partition's tombstone has an empty position. */
struct place {
	struct slice partition; /* Null beyond all others. */
	struct slice position;
};

#define PLACE_FIRST ((struct place){SLICE_EMPTY, SLICE_EMPTY})

static inline struct place
place_of_key(struct slice partition)
{
	return (struct place){partition, SLICE_EMPTY};
}

static inline bool
place_is_before(struct place a, struct place b)
{
	if (slice_is_null(a.partition) || slice_is_null(b.partition))
		return !slice_is_null(a.partition);
	int order = slice_compare(a.partition, b.partition);
	return order != 0 ? order < 0 : slice_compare(a.position, b.position) < 0;
}

struct place place_copy(struct arena *arena, struct place place);
/** The next after it that there could be. */
struct place place_after(struct arena *arena, struct place place);
/** Leaves out what it shares with @previous. */
void place_write(struct buffer *out, struct place place, struct place previous);
struct place place_read(struct reader *in, struct arena *arena, struct place previous);

struct view_rule {
	int64_t now;		 /* What has expired by then is seen as a tombstone. */
	int64_t from;		 /* Earlier timestamps are left out, */
	struct purge_limit omit; /* and so are these tombstones. */
	int64_t until;		 /* Rows that are all later than this are left out too. */
	/* Only the partitions that this shard of so many would own. */
	uint16_t shard;
	uint16_t shard_count;
	uint64_t seed; /* Of the hashes. */
};

void view_rule_write(struct buffer *out, const struct view_rule *rule);
struct view_rule view_rule_read(struct reader *in);

/** A snapshot. Zeroed, it is closed. */
struct view {
	struct place at; /* Valid until the view moves. */
	struct slice
		body;	/* The item, empty if it is hidden. For a bound, the tombstone above it. */
	size_t weight;	/* What passing it costs, in bytes. */
	int64_t latest; /* No row shown so far is all later than this. */

	struct view_rule rule;
	struct arena *arena; /* For its user, who may change it. */
	struct row_stream *stream;
	const struct table *table;
	enum partitioner partitioner;
	struct row_scratch scratch;
	struct buffer tombstone;
	uint64_t partition_seed;
};

/** Over at least what arrived after @sequence. Borrows @table. Seek first. Does not yield. */
MUST_USE struct error *view_open(struct view *view, struct replica *replica, struct arena *arena,
				 const struct table *table, struct view_rule rule,
				 uint64_t sequence);
/** For SCOPED(). */
void view_close(struct view *view);

/** To the first item at or after @place, which the view did not show. Yields. */
MUST_USE struct error *view_seek(struct view *view, struct place place);
/** Yields. */
MUST_USE struct error *view_next(struct view *view);
/** The range tombstone in force on the way to the item, unless it is hidden. */
struct tombstone view_in_force(const struct view *view);

/** The hash of a stretch is the sum of its items', so shards can each work out a part. */
struct digest {
	uint64_t hash;
	uint64_t shown;
	uint64_t weight;
};

/** For a stretch that begins at the item, which is not added yet. */
struct digest digest_begin(const struct view *view);
void digest_add(struct digest *digest, const struct view *view);
