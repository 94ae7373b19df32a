#include "storage/sstable/stand_in.h"

#include "row/key.h"

struct error *
sstable_open_stand_in(struct sstable_context *context, struct arena *arena, const char *path,
		      struct sstable_id id, struct sstable_facts facts, struct slice first,
		      struct slice last, struct sstable **sstable)
{
	if (slice_is_null(last)) {
		size_t longest = KEY_MAX_BYTES + partitioner_prefix_size(PARTITIONER_RANDOM);
		last = slice_of(memset(arena_alloc(arena, longest), 0xff, longest), longest);
	}
	/* Always live and of any age, so that it is never skipped, expired or purged past. */
	facts.summary = (struct row_summary){INT64_MIN, INT64_MAX, INT64_MAX, INT64_MAX};
	facts.first_partition = first;
	facts.page_count = 1;
	/* No chunk of one byte lies here, so its checksum is wrong. */
	struct index_entry page = {
		.limit = {last, SLICE_EMPTY},
		.offset = id.bytes - SSTABLE_FOOTER_BYTES,
		.bytes = 1,
		.item_count = 1,
		.summary = facts.summary,
		.partition_tombstone = NO_TOMBSTONE,
		.range_tombstone = NO_TOMBSTONE,
	};
	struct buffer root = buffer_in(arena);
	sstable_facts_write(&root, &facts);
	index_entry_write(&root, &page);
	TRY(sstable_open_with_root(context, arena, path, id, buffer_slice(&root), sstable));
	(*sstable)->has_failed = true;
	return NULL;
}
