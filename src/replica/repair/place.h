/* place.h: where an item of repair is in its table. */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"

/** The partition's tombstone has an empty position. */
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
/** The first beyond its partition. */
struct place place_after_partition(struct arena *arena, struct place place);
/** Leaves out what it shares with @previous. */
void place_write(struct buffer *out, struct place place, struct place previous);
struct place place_read(struct reader *in, struct arena *arena, struct place previous);
