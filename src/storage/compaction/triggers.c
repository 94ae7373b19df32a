#include "storage/compaction/triggers.h"

#include "storage/compaction/purge.h"
#include "storage/sstable/run_stream.h"

enum {
	HORIZON_POLL_SECONDS = 2,
	REST_MIN_SECONDS = 2,
	REST_MAX_SECONDS = 86400,
	/* Under TimeWindow, a file that will be all dead within so many windows is not rewritten.
	 */
	WINDOWS_OF_PATIENCE = 3,
	/* Files are rewritten, or a memtable flushed, once reads have wasted a step for so many
	 * bytes. */
	BYTES_PER_WASTED_STEP = 64,
	STEPS_PER_WEIGHING = 8192,
};

#define FLUSH_INTERVAL_MIN (250 * MILLISECOND)
#define NEVER INT64_MAX

static int64_t
time_after(int64_t time, int64_t seconds)
{
	int64_t sum;
	return __builtin_add_overflow(time, seconds, &sum) ? NEVER : sum;
}

static int64_t
past_grace(const struct table *table, int64_t deleted_at)
{
	return time_after(deleted_at, (int64_t)table->storage.gc_grace_seconds + 1);
}

static int64_t
unlinkable_at(const struct table *table, const struct sstable *sstable)
{
	return past_grace(table, sstable_dies_at(sstable));
}

/* When enough of it can go to be worth a rewrite. */
static int64_t
purgeable_at(const struct table *table, const struct sstable *sstable)
{
	const struct storage_options *options = &table->storage;
	int64_t at =
		mortality_time_of_share(&sstable->facts.mortality, options->tombstone_threshold);
	if (sstable_dies_at(sstable) <=
	    time_after(at, WINDOWS_OF_PATIENCE * options->time_window.seconds))
		return NEVER;
	return past_grace(table, at);
}

static int64_t
due_at(const struct table *table, const struct sstable *sstable)
{
	int64_t old_enough =
		time_after(sstable->facts.written_at, table->storage.tombstone_compaction_interval);
	return MAX(
		MIN(unlinkable_at(table, sstable), MAX(purgeable_at(table, sstable), old_enough)),
		sstable->rests_until);
}

/*
 * For a file that repair has yet to cover: when to shrink the values that have expired since it was
 * written. That waits, since the file can go whole once repair has come.
 */
static int64_t
shrinkable_at(const struct table *table, const struct sstable *sstable)
{
	int64_t written = past_grace(table, sstable->facts.written_at);
	int64_t some = purgeable_at(table, sstable), all = unlinkable_at(table, sstable);
	int64_t at = MIN(some > written ? some : NEVER, all > written ? all : NEVER);
	return time_after(at, table->storage.tombstone_compaction_interval);
}

/*
 * A free file that may hold what keeps the tombstones of @blocked, unless rewriting all such files
 * would cost too much for the gain. Its run is NULL if there is none.
 */
static struct section
find_blocker(const struct table_files *files, const struct sstable *blocked, int64_t now)
{
	const struct sstable_facts *own = &blocked->facts;
	int64_t grace_limit = purge_grace_limit(files->table, now);
	struct section found = {0};
	uint64_t items = 0;
	vec_for_each(item, &files->runs) {
		struct run *run = *item;
		for (size_t i = run_find(run, blocked->first_prefix, own->first_partition);
		     i < run->count; i++) {
			const struct sstable *other = run->files[i].sstable;
			if (slice_compare(other->facts.first_partition, blocked->last_partition) >
			    0)
				break;
			if (other == blocked || other->sifted_through >= own->sequence ||
			    other->facts.summary.min_timestamp > own->summary.max_timestamp ||
			    !purge_could_reveal(&other->facts.summary, grace_limit))
				continue;
			items += other->facts.mortality.items;
			if (run->compaction == NULL)
				found = (struct section){run, i, 1};
		}
	}
	/* Each tombstone goes, and takes a row with it. */
	double gain = 2 * (double)mortality_dead_before(&own->mortality, grace_limit);
	return gain > files->table->storage.tombstone_threshold * (double)items
		       ? found
		       : (struct section){0};
}

static struct job
job_for_dead_data(const struct table_files *files, struct arena *arena, struct section file,
		  int64_t now)
{
	const struct sstable *sstable = file.run->files[file.first].sstable;
	struct section blocker =
		sstable->rests_until ? find_blocker(files, sstable, now) : (struct section){0};
	if (blocker.run != NULL)
		return job_in_place(arena, "Tombstone compaction", JOB_SIFT, blocker);
	bool is_all_dead = unlinkable_at(files->table, sstable) <= now;
	return job_in_place(arena, is_all_dead ? "Expiry" : "Tombstone compaction", JOB_PURGE,
			    file);
}

struct triggered
triggers_choose(const struct table_files *files, struct arena *arena, int64_t now)
{
	struct triggered triggered = {.review_at = NEVER};
	const struct table *table = files->table;
	if (!table->storage.compaction_enabled)
		return triggered;
	uint64_t horizon = files->shard->config.purge_facts(files->owner).horizon;
	struct section expired = {0}, waded = {0}, purgeable = {0};
	vec_for_each(run, &files->runs) {
		for (size_t i = 0; i < (*run)->count && (*run)->compaction == NULL; i++) {
			const struct sstable *sstable = (*run)->files[i].sstable;
			int64_t at = due_at(table, sstable);
			bool awaits_repair = sstable->facts.sequence > horizon;
			if (at <= now && awaits_repair && shrinkable_at(table, sstable) > now)
				at = now + HORIZON_POLL_SECONDS;
			if (at > now)
				triggered.review_at = MIN(triggered.review_at, at);
			else if (unlinkable_at(table, sstable) <= now && !awaits_repair)
				expired = (struct section){*run, i, 1};
			else
				purgeable = (struct section){*run, i, 1};
			if (sstable->wants_sifting)
				waded = (struct section){*run, i, 1};
			triggered.due_files += at <= now || sstable->wants_sifting;
		}
	}
	if (files->sifters > 0 || triggered.due_files == 0)
		return triggered;
	triggered.is_urgent = expired.run != NULL || waded.run != NULL;
	if (expired.run == NULL && waded.run != NULL) {
		triggered.job = job_in_place(arena, "Compaction for reads", JOB_SIFT, waded);
		triggered.job.is_for_reads = true;
	} else {
		triggered.job =
			job_for_dead_data(files, arena, expired.run ? expired : purgeable, now);
	}
	return triggered;
}

/* A file rests as long as it has been overdue, so the tries grow ever rarer. */
void
triggers_note_outcome(const struct compaction *compaction, struct arena *arena, int64_t now)
{
	const struct table_files *files = compaction->files;
	const struct table *table = files->table;
	if (files->dropped)
		return;
	uint64_t horizon = files->shard->config.purge_facts(files->owner).horizon;
	run_vec outputs = {0};
	run_writer_list(&compaction->writer, arena, &outputs);
	vec_for_each(run, &outputs) {
		for (size_t i = 0; i < (*run)->count; i++) {
			struct sstable *sstable = (*run)->files[i].sstable;
			int64_t since =
				MIN(unlinkable_at(table, sstable), purgeable_at(table, sstable));
			if (since > now || sstable->facts.sequence > horizon)
				continue;
			RARE_PATH("compaction: purge blocked");
			int64_t overdue = now - MAX(since, now - REST_MAX_SECONDS);
			sstable->rests_until = now + MAX(overdue, REST_MIN_SECONDS);
		}
	}
}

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
find_waded_file(const struct table_files *files, struct run *run, const struct lookup *lookup,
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
	VEC(struct sstable *) waded = {0};
	uint64_t bytes = 0;
	vec_for_each(run, &files->runs) {
		struct sstable *sstable = find_waded_file(files, *run, &lookup, &arena);
		if (sstable != NULL) {
			bytes += sstable->id.bytes;
			vec_push(&arena, &waded, sstable);
		}
	}
	if (waded.count == 0 || !is_worth(files->waste.toward_sifting += steps, bytes))
		return false;
	RARE_PATH("compaction: reads ask for sifting");
	files->waste.toward_sifting = 0;
	vec_for_each(sstable, &waded)
		(*sstable)->wants_sifting = true;
	return true;
}

bool
triggers_note_waste(struct table_files *files, struct read_waste waste)
{
	/* Tiny files are for tests, which want this as often as other compactions. */
	uint64_t enough = MIN(STEPS_PER_WEIGHING, files->shard->file_bytes_max / KIB);
	uint64_t steps = files->waste.unweighed += waste.steps;
	if (steps < enough || !files->table->storage.compaction_enabled)
		return false;
	files->waste.unweighed = 0;
	/* Sifting is in vain until the flush is done. */
	return weigh_flush(files, waste.partition, steps) ||
	       weigh_sifting(files, waste.partition, steps);
}
