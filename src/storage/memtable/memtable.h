/* memtable.h: a table's recent writes, in order. Nothing here yields. */
#pragma once
#include "base/list.h"
#include "row/mutation.h"
#include "row/reconcile.h"
#include "storage/memtable/tree.h"

struct snapshot {
	struct list link;
	uint64_t stamp;
};

/** Neighbouring rows of one partition that hold no value, which a read has walked over. */
struct dead_stretch {
	const struct tree *rows; /* NULL if there is none. */
	struct tree_key *lowest;
	struct tree_key *highest;
	uint64_t stamp; /* Earlier snapshots may see values there. */
	int64_t latest; /* No timestamp in it is later. */
};

enum {
	DEAD_STRETCH_BITS = 6
};

struct memtable {
	size_t references;
	struct pool pool;
	struct tree partitions;
	uint64_t partition_count;
	int64_t min_timestamp;
	int64_t min_recent_timestamp; /* Of tombstones too, since the owner last reset it. */
	uint64_t first_sequence;      /* The log is needed from here on. */

	uint64_t stamp;		  /* Counts mutations. A stream sees those up to its opening. */
	uint64_t newest_snapshot; /* Of the open streams; 0 if there are none. */
	struct list snapshots;	  /* Of the open streams, oldest first. */
	/* So that not every read walks a queue from its start. Found by a hash of the partition. */
	struct dead_stretch dead[1 << DEAD_STRETCH_BITS];
	size_t *bytes_total;
	size_t bytes_counted;
	struct memtable_indexes *indexes; /* See index/in_memory.h. May be NULL. */
};

/** With one reference. Until it is freed, its size is kept added to *@bytes_total. */
struct memtable *memtable_new(uint64_t first_sequence, size_t *bytes_total);
/** NULL is ignored. */
void memtable_unref(struct memtable *memtable);

/**
 * Start fetching what applying up to TREE_PREFETCH_MAX @mutations will touch, and give a hint for
 * each. Their table has one row in a partition unless it @has_clustering.
 */
void memtable_prefetch(const struct memtable *memtable, const struct mutation *mutations,
		       size_t count, bool has_clustering, struct tree_key **hints);
/** @hint is NULL, or one that memtable_prefetch() gave for this memtable. */
void memtable_apply(struct memtable *memtable, struct row_scratch *scratch,
		    const struct mutation *mutation, struct tree_key *hint);

/** Bring *bytes_total up to date with the pool. */
static inline void
memtable_count_bytes(struct memtable *memtable)
{
	*memtable->bytes_total += memtable->pool.bytes_used - memtable->bytes_counted;
	memtable->bytes_counted = memtable->pool.bytes_used;
}

/** A snapshot, which holds a reference. NULL if the memtable has nothing in @scope. */
struct row_stream *memtable_stream(struct memtable *memtable, struct arena *arena,
				   struct stream_scope scope);
