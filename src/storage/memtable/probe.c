#include "storage/memtable/probe.h"

#include "storage/memtable/entry.h"

bool
memtable_probe_step(struct memtable_probe *probe, struct slice partition)
{
	if (probe->descent.node == NULL)
		return false;
	tree_descend(&probe->descent, partition);
	if (probe->descent.match != NULL)
		tree_prefetch_owner(probe->descent.match, PARTITION_AND_ROW_BYTES);
	return probe->descent.node != NULL || probe->descent.match != NULL;
}

static const struct partition_entry *
find_partition(const struct memtable_probe *probe, struct slice partition)
{
	const struct memtable *memtable = probe->memtable;
	struct tree_key *key = probe->descent.match;
	/* Another key may share its prefix, and a new one may have split a node on the way. */
	if (key != NULL ? !slice_equal(tree_key_bytes(key), partition)
			: memtable->partition_count != probe->partition_count)
		key = tree_find(&memtable->partitions, partition);
	return key != NULL ? partition_entry_of(key) : NULL;
}

static NOINLINE struct tombstone
range_tombstone_at(const struct tree *bounds, struct slice position)
{
	for (struct tree_cursor at = tree_seek(bounds, position, false, false); at.key != NULL;
	     tree_step(bounds, &at, false, false)) {
		const struct version *bound = fragment_entry_of(at.key)->newest;
		if (bound->len > 0)
			return bound_read(version_body(bound)).below;
	}
	return NO_TOMBSTONE;
}

struct found_row
memtable_probe_row(const struct memtable_probe *probe, struct arena *arena, struct slice partition,
		   struct slice position)
{
	const struct partition_entry *entry =
		probe->memtable ? find_partition(probe, partition) : NULL;
	if (entry == NULL)
		return NOTHING_FOUND;
	struct found_row found = {version_tombstone(entry->deletion)};
	if (unlikely(entry->bounds.root != NULL))
		found.cover =
			tombstone_max(found.cover, range_tombstone_at(&entry->bounds, position));
	struct tree_key *row = tree_find(&entry->rows, position);
	struct row_scratch scratch = row_scratch_in(arena);
	if (row != NULL)
		found.body = version_merge_layers(fragment_entry_of(row)->newest, &scratch);
	return found;
}
