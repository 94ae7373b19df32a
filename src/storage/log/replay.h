/* replay.h: reading the commit log back, and telling a torn tail from damage. */
#pragma once
#include "storage/log/segments.h"

/** Takes the records of one group, which count on from @first_sequence. May yield. */
typedef struct error *replay_fn(void *context, struct arena *arena, uint64_t first_sequence,
				struct slice records);

/**
 * Give @replay every intact group in order, make them durable, and sort the files into
 * @segments' finished and stale ones. Sets @last_sequence, to 0 if there is no record. Yields.
 */
MUST_USE struct error *log_replay(struct segments *segments, struct arena *arena, replay_fn *replay,
				  void *context, uint64_t *last_sequence);
