#include "storage/sstable/run.h"

static struct run *
allocate(size_t capacity, struct slice floor)
{
	size_t size = sizeof(struct run) + capacity * sizeof(struct run_file);
	struct run *run = xmalloc(size + floor.len);
	uint8_t *copy = (uint8_t *)run + size;
	*run = (struct run){.references = 1, .floor = slice_of(copy, floor.len)};
	slice_store(copy, floor);
	return run;
}

static void
append(struct run *run, struct sstable *sstable)
{
	run->files[run->count++] =
		(struct run_file){key_prefix(sstable->last_partition), sstable_ref(sstable)};
	run->bytes += sstable->id.bytes;
}

struct run *
run_new(struct sstable *const *sstables, size_t count, struct slice floor)
{
	ASSERT(count > 0);
	struct run *run = allocate(count, floor);
	for (size_t i = 0; i < count; i++)
		append(run, sstables[i]);
	return run;
}

struct run *
run_with_file(const struct run *run, struct sstable *sstable)
{
	if (run == NULL)
		return run_new(&sstable, 1, SLICE_EMPTY);
	struct run *longer = allocate(run->count + 1, run->floor);
	longer->label = run->label;
	for (size_t i = 0; i < run->count; i++)
		append(longer, run->files[i].sstable);
	append(longer, sstable);
	return longer;
}

struct run *
run_from(const struct run *run, struct slice floor)
{
	if (run_hides(run, floor))
		floor = run->floor;
	size_t first = run_find(run, key_prefix(floor), floor);
	if (first == run->count)
		return NULL;
	struct run *rest = allocate(run->count - first, floor);
	rest->label = run->label;
	for (size_t i = first; i < run->count; i++)
		append(rest, run->files[i].sstable);
	return rest;
}

struct run *
run_part(const struct run *run, size_t first, size_t count)
{
	ASSERT(count > 0 && first + count <= run->count);
	struct run *part = allocate(count, first == 0 ? run->floor : SLICE_EMPTY);
	part->label = run->label;
	for (size_t i = first; i < first + count; i++)
		append(part, run->files[i].sstable);
	return part;
}

struct run *
run_joined(const struct run *lower, const struct run *upper)
{
	if (slice_compare(run_last_partition(lower), run_first_partition(upper)) >= 0 ||
	    run_hides(upper, run_first_partition(upper)))
		return NULL;
	struct run *both = allocate(lower->count + upper->count, lower->floor);
	both->label = lower->label;
	for (size_t i = 0; i < lower->count; i++)
		append(both, lower->files[i].sstable);
	for (size_t i = 0; i < upper->count; i++)
		append(both, upper->files[i].sstable);
	return both;
}

struct row_summary
run_summary(const struct run *run)
{
	struct row_summary summary = ROW_SUMMARY_EMPTY;
	for (size_t i = 0; i < run->count; i++)
		summary_merge(&summary, &run->files[i].sstable->facts.summary);
	return summary;
}

void
run_free(struct run *run)
{
	for (size_t i = 0; i < run->count; i++)
		sstable_unref(run->files[i].sstable);
	free(run);
}
