/* probe.h: finding one row of a memtable, in steps that each start a fetch for the next. */
#pragma once
#include "storage/lookup/found_row.h"
#include "storage/memtable/memtable.h"

struct memtable_probe {
	struct memtable *memtable; /* NULL stands for an empty one. */
	uint64_t partition_count;  /* When it began. */
	struct tree_descent descent;
};

/** For the partition that has @prefix. Takes a reference. */
static inline void
memtable_probe_begin(struct memtable_probe *probe, struct memtable *memtable, uint64_t prefix)
{
	*probe = (struct memtable_probe){memtable};
	if (memtable == NULL)
		return;
	memtable->references++;
	probe->partition_count = memtable->partition_count;
	probe->descent = (struct tree_descent){memtable->partitions.root, prefix};
}

/** False once there is nothing more to fetch. The memtable may change between steps. */
bool memtable_probe_step(struct memtable_probe *probe, struct slice partition);
/** After the last step. The body is valid until the memtable changes. */
struct found_row memtable_probe_row(const struct memtable_probe *probe, struct arena *arena,
				    struct slice partition, struct slice position);

static inline void
memtable_probe_end(struct memtable_probe *probe)
{
	memtable_unref(probe->memtable);
}
