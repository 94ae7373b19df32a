/*
 * items.h: a table's rows as repair compares them. Replicas that hold the same data see the same
 * items, however it lies in their memtables, files and shards.
 *
 * The items are partition tombstones, rows and range-tombstone bounds. One is hidden if it is
 * shadowed or the rule leaves it out. Whatever shadows a cell has no earlier timestamp, so leaving
 * out the early ones revives nothing.
 */
#pragma once
#include "replica/repair/place.h"
#include "replica/shard.h"
#include "row/reconcile.h"
#include "storage/arrivals.h"

struct item_rule {
	int64_t now;		 /* What has expired by then is seen as a tombstone. */
	int64_t from;		 /* Earlier timestamps are left out, */
	struct purge_limit omit; /* and so are these tombstones. */
	int64_t until;		 /* Rows that are all later than this are left out too. */
	/* Only the partitions that this shard of so many would own. */
	uint16_t shard;
	uint16_t shard_count;
	uint64_t seed;	  /* Of the hashes. */
	bool is_one_pass; /* Too many are read for the cache to be of use. */
};

void item_rule_write(struct buffer *out, const struct item_rule *rule);
struct item_rule item_rule_read(struct reader *in);

/** A snapshot. Zeroed, it is closed. */
struct item_stream {
	struct place at; /* Valid until the stream moves. */
	struct slice
		body;	/* The item, empty if it is hidden. For a bound, the tombstone above it. */
	size_t weight;	/* What passing it costs, in bytes. */
	int64_t latest; /* No row shown so far is all later than this. */

	struct item_rule rule;
	struct arena *arena; /* For its user, who may change it. */
	struct row_stream *stream;
	const struct table *table;
	enum partitioner partitioner;
	struct row_scratch scratch;
	struct buffer tombstone;
	uint64_t partition_seed;
};

/** Over at least what arrived after @sequence. Borrows @table. Seek first. Does not yield. */
MUST_USE struct error *items_open(struct item_stream *items, struct replica *replica,
				  struct arena *arena, const struct table *table,
				  struct item_rule rule, uint64_t sequence);
/** For SCOPED(). */
void items_close(struct item_stream *items);

/** To the first item at or after @place, which the stream did not show. Yields. */
MUST_USE struct error *items_seek(struct item_stream *items, struct place place);
/** The same if no item that it has passed is at or after @place. Cheaper when that is near. */
MUST_USE struct error *items_advance(struct item_stream *items, struct place place);
/** Yields. */
MUST_USE struct error *items_next(struct item_stream *items);
/** The range tombstone in force on the way to the item, unless it is hidden. */
struct tombstone items_in_force(const struct item_stream *items);

/** The hash of a stretch is the sum of its items', so shards can each work out a part. */
struct digest {
	uint64_t hash;
	uint64_t shown;
	uint64_t weight;
	bool has_next; /* The next item is in the hash already. */
};

/** For a stretch from @start, whose first item is the stream's. Add that next. */
struct digest digest_begin(const struct item_stream *items, struct place start);
void digest_add(struct digest *digest, const struct item_stream *items);
