/* waste.c: weighing the dead rows that reads step over against a flush or a rewrite. */
#include "storage/compaction/scheduler.h"
#include "storage/sstable/run_stream.h"

enum {
	/* Bytes are flushed or rewritten once reads have wasted a step for every so many. */
	BYTES_PER_WASTED_STEP = 64,
	STEPS_PER_WEIGHING = 8192,
};

#define FLUSH_INTERVAL_MIN (250 * MILLISECOND)

static bool
is_worth(uint64_t steps, uint64_t bytes)
{
	return steps >= bytes / BYTES_PER_WASTED_STEP;
}

/* Dead rows cannot be skipped in a memtable, and its tombstones cannot sift a file. */
static bool
weigh_flush(struct table_files *files, struct slice partition, uint64_t steps)
{
	const struct memtable_ops *memtables = files->shard->config.memtables;
	if (memtables == NULL || !memtables_may_hold(files, partition))
		return false;
	files->waste.toward_flush += steps;
	if (clock_monotonic_ns() < files->waste.next_flush_at ||
	    !is_worth(files->waste.toward_flush, memtables->bytes(files->owner)))
		return false;
	RARE_PATH("compaction: reads ask for a flush");
	files->waste.toward_flush = 0;
	files->waste.next_flush_at = deadline_after(FLUSH_INTERVAL_MIN);
	files->wants_flush = true;
	return true;
}

/* The file of @run, if any, that may have rows in the partition which only seem to be live. */
static struct sstable *
find_wasteful_file(const struct table_files *files, struct run *run, const struct lookup *lookup,
		   struct arena *arena)
{
	SCOPED(stream_close)
	struct row_stream *stream = run_stream_of_partition(run, arena, lookup, false);
	if (stream == NULL)
		return NULL;
	struct sstable *sstable =
		run->files[run_find(run, lookup->prefix, lookup->start.partition)].sstable;
	bool may_gain = sstable->facts.summary.live_until > clock_wall_us() / 1000000 &&
			sstable->sifted_through < files->sequence && !sstable->wants_sifting;
	return may_gain ? sstable : NULL;
}

static bool
weigh_sifting(struct table_files *files, struct slice partition, uint64_t steps)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct lookup lookup = lookup_of(partition);
	VEC(struct sstable *) wasteful = {0};
	uint64_t bytes = 0;
	vec_for_each(run, &files->runs) {
		struct sstable *sstable = find_wasteful_file(files, *run, &lookup, &arena);
		if (sstable != NULL) {
			bytes += sstable->id.bytes;
			vec_push(&arena, &wasteful, sstable);
		}
	}
	if (wasteful.count == 0 || !is_worth(files->waste.toward_sifting += steps, bytes))
		return false;
	RARE_PATH("compaction: reads ask for sifting");
	files->waste.toward_sifting = 0;
	vec_for_each(sstable, &wasteful)
		(*sstable)->wants_sifting = true;
	return true;
}

void
table_files_note_waste(struct table_files *files, struct read_waste waste)
{
	/* Tiny files are for tests, which want this as often as other compactions. */
	uint64_t enough = MIN(STEPS_PER_WEIGHING, files->shard->file_bytes_max / KIB);
	uint64_t steps = files->waste.unweighed += waste.steps;
	if (steps < enough || !files->table->storage.compaction_enabled)
		return;
	files->waste.unweighed = 0;
	/* Sifting is in vain until the flush is done. */
	if (weigh_flush(files, waste.partition, steps) ||
	    weigh_sifting(files, waste.partition, steps))
		compaction_consider(files);
}
