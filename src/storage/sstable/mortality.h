/* mortality.h: how much of a file is deleted or expires, and when. */
#pragma once
#include "row/row.h"

enum {
	MORTALITY_STEPS = 16,
	MORTALITY_SAMPLES = 128,
};

/** Rows, bounds and partition tombstones count 1 each. A row that dies in part counts in part. */
struct mortality {
	uint64_t items;
	uint64_t mortal_items;
	/* By each, another sixteenth of the mortal items has died. The last one is exact. */
	int64_t times[MORTALITY_STEPS];
};

/** Of the last tombstone or expiry. Only if there are mortal items. */
static inline int64_t
mortality_last_time(const struct mortality *mortality)
{
	return mortality->times[MORTALITY_STEPS - 1];
}

/** About how many items died before @time. */
uint64_t mortality_dead_before(const struct mortality *mortality, int64_t time);
/** When more than @share of all items have died; INT64_MAX if they never do. */
int64_t mortality_time_of_share(const struct mortality *mortality, double share);

void mortality_write(struct buffer *out, const struct mortality *mortality);
void mortality_read(struct reader *in, struct mortality *mortality);

/** Keeps an even sample of the times that it is told. Zeroed, it is empty. */
struct mortality_sampler {
	double weight;
	int64_t last_time;
	unsigned thinnings; /* A sample stands for 2 to the power of this. */
	size_t count;
	int64_t samples[MORTALITY_SAMPLES];
};

void mortality_note_tombstone(struct mortality_sampler *sampler, int64_t deleted_at);
void mortality_note_row(struct mortality_sampler *sampler, struct slice body);
struct mortality mortality_conclude(struct mortality_sampler *sampler, uint64_t items);
