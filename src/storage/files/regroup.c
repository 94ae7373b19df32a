#include "storage/files/regroup.h"

/* Its files stay listed in other runs. */
static void
remove_run(struct table_files *files, struct run *run)
{
	size_t at = 0;
	while (files->runs.items[at] != run)
		at++;
	vec_remove(&files->runs, at);
	for (size_t i = 0; i < run->count; i++)
		run->files[i].sstable->listings--;
	run_unref(run);
}

/* The table gets the caller's reference. */
static struct run *
adopt_run(struct table_files *files, struct run *run)
{
	table_files_add_run(files, run);
	run->references--;
	return run;
}

struct run *
table_files_split(struct table_files *files, struct section section, run_vec *rest)
{
	struct run *run = section.run;
	ASSERT(run->compaction == NULL);
	if (section.count == run->count)
		return run;
	run->label.family = ++files->shard->next_id;
	size_t end = section.first + section.count;
	if (section.first > 0)
		vec_push(NULL, rest, adopt_run(files, run_part(run, 0, section.first)));
	if (end < run->count)
		vec_push(NULL, rest, adopt_run(files, run_part(run, end, run->count - end)));
	struct run *middle = adopt_run(files, run_part(run, section.first, section.count));
	remove_run(files, run);
	return middle;
}

static int
compare_kin(struct run_label a, struct run_label b)
{
	return a.level > 0 || b.level > 0 ? COMPARE(a.level, b.level) : COMPARE(a.family, b.family);
}

static int
compare_runs(const void *left, const void *right)
{
	const struct run *a = *(struct run *const *)left;
	const struct run *b = *(struct run *const *)right;
	return compare_kin(a->label, b->label)
		       ?: slice_compare(run_last_partition(a), run_last_partition(b));
}

void
table_files_rejoin(struct table_files *files)
{
	run_vec parts = {0};
	vec_for_each(run, &files->runs) {
		if ((*run)->compaction == NULL && ((*run)->label.level > 0 || (*run)->label.family))
			vec_push(NULL, &parts, *run);
	}
	if (parts.count > 1)
		qsort((void *)parts.items, parts.count, sizeof(struct run *), compare_runs);
	for (size_t i = 1; i < parts.count; i++) {
		struct run *lower = parts.items[i - 1], *upper = parts.items[i];
		struct run *both =
			compare_kin(lower->label, upper->label) ? NULL : run_joined(lower, upper);
		if (both == NULL)
			continue;
		parts.items[i] = adopt_run(files, both);
		remove_run(files, lower);
		remove_run(files, upper);
	}
	vec_free(&parts);
}
