/* time_window.c: merging only runs of one window and lane, so that they expire together. */
#include "storage/compaction/strategy.h"
#include "storage/files/windows.h"

enum {
	/* A past window's large run is rewritten only for others that make up this part of it. */
	STRAGGLER_DIVISOR = 4
};

struct placed_run {
	struct placing placing;
	struct run *run;
};

static int
compare_placed(const void *left, const void *right)
{
	const struct placed_run *a = left, *b = right;
	return placing_compare(a->placing, b->placing)
		       ?: COMPARE(a->run->files[0].sstable->id.number,
				  b->run->files[0].sstable->id.number);
}

void
time_window_sort(struct time_window_options options, struct arena *arena, run_vec *runs)
{
	if (runs->count < 2)
		return;
	struct placed_run *placed = arena_array(arena, struct placed_run, runs->count);
	for (size_t i = 0; i < runs->count; i++)
		placed[i] = (struct placed_run){placing_of_run(options, runs->items[i]),
						runs->items[i]};
	qsort(placed, runs->count, sizeof(*placed), compare_placed);
	for (size_t i = 0; i < runs->count; i++)
		runs->items[i] = placed[i].run;
}

size_t
time_window_group_length(struct time_window_options options, const run_vec *runs, size_t start)
{
	struct placing placing = placing_of_run(options, runs->items[start]);
	size_t end = start + 1;
	while (end < runs->count &&
	       placing_compare(placing_of_run(options, runs->items[end]), placing) == 0)
		end++;
	return end - start;
}

static void
propose_past_window(struct choice *choice, struct run **runs, size_t count, struct run_label label)
{
	runs_sort_by_size(runs, count);
	uint64_t bytes = runs_bytes(&(run_vec){runs, count});
	for (; count > 1; count--) {
		uint64_t largest = runs[count - 1]->bytes;
		bytes -= largest;
		if (largest < choice->files->table->storage.min_sstable_size ||
		    bytes >= largest / STRAGGLER_DIVISOR) {
			RARE_PATH("compaction: past window due");
			choice_propose(choice, runs, count, label);
			return;
		}
	}
}

/* What has expired, and is soon to be unlinked, is not worth a merge. */
static bool
awaits_unlinking(const struct choice *choice, const struct run *run)
{
	bool expires = run->label.lane == LANE_EXPIRING || run->label.lane == LANE_LATE;
	int64_t live_until = run_summary(run).live_until;
	return expires && live_until > 0 && live_until <= choice->now;
}

void
time_window_choose(struct choice *choice)
{
	struct time_window_options options = choice->files->table->storage.time_window;
	run_vec runs = {0};
	vec_for_each(run, &choice->free_runs) {
		if (!awaits_unlinking(choice, *run))
			vec_push(choice->arena, &runs, *run);
	}
	time_window_sort(options, choice->arena, &runs);
	for (size_t start = 0, length; start < runs.count; start += length) {
		length = time_window_group_length(options, &runs, start);
		struct placing placing = placing_of_run(options, runs.items[start]);
		struct run_label label = {.lane = placing.lane};
		if (placing.window < window_of_second(options, choice->now))
			propose_past_window(choice, runs.items + start, length, label);
		else
			choice_propose_tiers(choice, runs.items + start, length, label);
	}
}
