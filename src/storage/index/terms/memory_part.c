/* memory_part.c: a term index beside a memtable. */
#include "storage/index/terms/row_entries.h"

enum {
	STAGED_BYTES = 1024,
	COUNTED_ENTRIES_MAX = 64,
};

/* Entries wait to enter the tree together, so that their cache misses overlap. */
struct memory_part {
	struct term_segment segment;
	size_t staged;
	uint64_t prefixes[TREE_PREFETCH_MAX];
	uint16_t starts[TREE_PREFETCH_MAX + 1];
	uint8_t bytes[STAGED_BYTES];
};

static struct memory_part *
part_of(struct index_segment *base)
{
	return container_of(base, struct memory_part, segment.base);
}

struct index_segment *
term_memory_new(struct pool *pool)
{
	struct memory_part *part = pool_alloc(pool, sizeof(*part));
	*part = (struct memory_part){.segment.is_in_memory = true};
	return &part->segment.base;
}

static void
insert(struct term_segment *segment, struct pool *pool, struct slice entry)
{
	struct tree_key **slot = tree_claim(&segment->memory.tree, pool, entry);
	segment->memory.changes++;
	if (*slot != NULL)
		return;
	*slot = pool_alloc(pool, sizeof(**slot) + entry.len);
	(*slot)->len = (uint32_t)entry.len;
	slice_store((uint8_t *)(*slot + 1), entry);
	segment->memory.entries++;
}

void
term_memory_settle(struct index_segment *base, struct pool *pool)
{
	struct memory_part *part = part_of(base);
	struct tree_key *matches[TREE_PREFETCH_MAX];
	if (part->staged > 1)
		tree_prefetch(&part->segment.memory.tree, part->prefixes, part->staged, matches);
	for (size_t i = 0; i < part->staged; i++)
		insert(&part->segment, pool,
		       slice_of(part->bytes + part->starts[i],
				(size_t)(part->starts[i + 1] - part->starts[i])));
	part->staged = 0;
}

void
term_memory_add(struct index_segment *base, struct pool *pool, struct term_maker *maker,
		const struct table *table, const struct table_index *index,
		const struct keyed_row *row)
{
	struct memory_part *part = part_of(base);
	struct row_entries entries = row_entries_of(&part->segment, maker, table, index, row);
	for (struct slice entry; !slice_is_null(entry = row_entries_next(&entries));) {
		if (entry.len > STAGED_BYTES) {
			insert(&part->segment, pool, entry);
			continue;
		}
		if (part->staged == TREE_PREFETCH_MAX ||
		    part->starts[part->staged] + entry.len > STAGED_BYTES)
			term_memory_settle(base, pool);
		size_t at = part->staged++;
		part->prefixes[at] = key_prefix(entry);
		slice_store(part->bytes + part->starts[at], entry);
		part->starts[at + 1] = (uint16_t)(part->starts[at] + entry.len);
	}
}

uint64_t
term_memory_count(const struct term_segment *segment, struct term_range range)
{
	const struct tree *tree = &segment->memory.tree;
	if (range.start.len == 0 && slice_is_null(range.end))
		return segment->memory.entries;
	uint64_t count = 0;
	for (struct tree_cursor at = tree_seek(tree, range.start, false, false);
	     count < COUNTED_ENTRIES_MAX; tree_step(tree, &at, false, false), count++)
		if (at.key == NULL || (!slice_is_null(range.end) &&
				       slice_compare(tree_key_bytes(at.key), range.end) >= 0))
			return count;
	double share = (slice_is_null(range.end) ? 1 : tree_share_below(tree, range.end)) -
		       tree_share_below(tree, range.start);
	return MAX(count, (uint64_t)(MAX(share, 0) * (double)segment->memory.entries));
}
