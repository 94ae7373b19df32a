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
	sstable->references++;
	run->files[run->count++] = (struct run_file){key_prefix(sstable->last_partition), sstable};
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
	for (size_t i = first; i < run->count; i++)
		append(rest, run->files[i].sstable);
	return rest;
}

void
run_free(struct run *run)
{
	for (size_t i = 0; i < run->count; i++)
		sstable_unref(run->files[i].sstable);
	free(run);
}
