#include "storage/compaction/purge.h"

typedef VEC(struct sstable *) sstable_vec;

/*
 * The files whose timestamps limit the purge, with references. Another run may hold what a
 * tombstone shadows. An input that arrived after the horizon may hold the tombstone itself, which
 * is then no older than that file's data, so the same limit keeps it.
 */
static void
find_obstacles(const struct table_files *files, const struct compaction *compaction,
	       struct slice partition, uint64_t horizon, sstable_vec *obstacles)
{
	uint64_t prefix = key_prefix(partition);
	vec_for_each(item, &files->runs) {
		const struct run *run = *item;
		size_t at = run_find(run, prefix, partition);
		if (at == run->count || run_hides(run, partition))
			continue;
		struct sstable *sstable = run->files[at].sstable;
		if (run->compaction != compaction || sstable->facts.sequence > horizon) {
			RARE_PATH("compaction: another file limits the purge");
			sstable->references++;
			vec_push(NULL, obstacles, sstable);
		}
	}
}

struct error *
purge_limit_for(struct table_files *files, const struct compaction *compaction, struct arena *arena,
		struct slice partition, int64_t now, struct purge_limit *limit)
{
	*limit = PURGE_NOTHING;
	if (files->dropped)
		return NULL;
	/* Memtables and files are seen in one instant, so a flush cannot hide data from both. */
	struct purge_facts facts = files->shard->config.purge_facts(files->owner);
	sstable_vec obstacles = {0};
	find_obstacles(files, compaction, partition, facts.horizon, &obstacles);

	*limit = (struct purge_limit){purge_grace_limit(files->table, now),
				      facts.min_unflushed_timestamp};
	struct error *error = NULL;
	vec_for_each(sstable, &obstacles) {
		int64_t timestamp = INT64_MIN;
		if (error == NULL)
			error = sstable_min_timestamp(*sstable, arena, partition, &timestamp);
		limit->written_before = MIN(limit->written_before, timestamp);
		sstable_unref(*sstable);
	}
	vec_free(&obstacles);
	return error;
}
