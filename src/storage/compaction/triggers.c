#include "storage/compaction/triggers.h"

#include "storage/compaction/purge.h"

enum {
	HORIZON_POLL_SECONDS = 2,
	REST_MIN_SECONDS = 2,
	REST_MAX_SECONDS = 86400,
	/* Under TimeWindow, a file that is all dead within so many windows is not rewritten. */
	WINDOWS_TO_AWAIT = 3,
};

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
	    time_after(at, WINDOWS_TO_AWAIT * options->time_window.seconds))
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
	struct section expired = {0}, wasteful = {0}, purgeable = {0};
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
				wasteful = (struct section){*run, i, 1};
			triggered.due_files += at <= now || sstable->wants_sifting;
		}
	}
	if (files->sifters > 0 || triggered.due_files == 0)
		return triggered;
	triggered.is_urgent = expired.run != NULL || wasteful.run != NULL;
	if (expired.run == NULL && wasteful.run != NULL) {
		triggered.job = job_in_place(arena, "Compaction for reads", JOB_SIFT, wasteful);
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
