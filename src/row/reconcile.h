/* reconcile.h: merging versions of a row, and removing from it what is dead. */
#pragma once
#include "base/vec.h"
#include "row/row.h"
#include "schema/table.h"

/** Reused from row to row. A result lies in it, or is an input, until its next use. */
struct row_scratch {
	VEC(struct cell) cells;
	struct buffer body;
	struct buffer spare;
	struct buffer counters;
};

/** With a NULL @arena it lives on the heap until row_scratch_free(). */
static inline struct row_scratch
row_scratch_in(struct arena *arena)
{
	return (struct row_scratch){
		.body.arena = arena, .spare.arena = arena, .counters.arena = arena};
}

void row_scratch_free(struct row_scratch *scratch);

/** Keep the later of each field. */
void row_header_merge(struct row_header *into, const struct row_header *other);

/**
 * Make a row of @cells, which are in order but may repeat: keep the winner of each, and drop from
 * them and @header what the row's own tombstones shadow. Returns how many cells are left.
 */
size_t row_settle(struct row_scratch *scratch, struct row_header *header, struct cell *cells,
		  size_t count);

/** Commutative, associative and idempotent. Either input may be @scratch's last result. */
struct slice row_merge(struct row_scratch *scratch, struct slice a, struct slice b);

/** Which tombstones and expired data may go: those within both limits. */
struct purge_limit {
	int64_t deleted_before;
	int64_t written_before; /* A timestamp. */
};

#define PURGE_NOTHING ((struct purge_limit){INT64_MIN, INT64_MIN})

static inline bool
purge_allows(struct purge_limit limit, int64_t timestamp, int64_t deleted_at)
{
	return deleted_at < limit.deleted_before && timestamp < limit.written_before;
}

struct row_filter {
	const struct table *table; /* Cells of its dropped columns go. */
	int64_t now;
	struct tombstone cover; /* The partition's or a range's, whichever is later. */
	struct purge_limit purge;
	bool live_only; /* Keep only what a client sees. */
};

/**
 * @body without what is shadowed or purged, and with expired values as tombstones; empty if nothing
 * is left. @live says whether a client would see the row.
 */
struct slice row_apply_filter(struct row_scratch *scratch, struct slice body,
			      const struct row_filter *filter, bool *live);
