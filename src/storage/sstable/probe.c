#include "storage/sstable/probe.h"

static inline bool
take_if_at(const struct block *block, uint32_t piece, uint32_t at, struct slice position,
	   struct slice *body)
{
	if (at == block->pieces[piece + 1].first_fragment)
		return false;
	struct fragment fragment = block_fragment(block, at);
	if (!slice_equal(fragment.position, position))
		return false;
	*body = fragment.body;
	return true;
}

struct found_row
file_probe_row(const struct file_probe *probe, const struct block *block,
	       const struct row_address *row)
{
	bool exact;
	uint32_t piece = block_settle_piece(block, probe->piece, row->key.partition, &exact);
	if (!exact)
		return NOTHING_FOUND;
	struct found_row found = {block_partition_tombstone(block_partition(block, piece))};
	uint32_t at = block->pieces[piece].first_fragment;
	/* Many partitions have just one row. */
	if (!take_if_at(block, piece, at, row->key.position, &found.body)) {
		at = block_find_fragment(block, piece, row->key.position, true);
		take_if_at(block, piece, at, row->key.position, &found.body);
	}
	if (unlikely(block->has_bounds))
		found.cover = tombstone_max(found.cover, block_range_tombstone(block, piece, at));
	return found;
}

struct error *
file_probe_load(struct file_probe *probe, struct arena *arena, const struct row_address *row,
		struct block **block)
{
	SCOPED(read_window_free) struct read_window window = {0};
	struct load load = {arena, &window, CACHE_ALWAYS};
	struct index *page;
	TRY(sstable_page(probe->sstable, probe->page_at, &load, &page));
	cache_touch(&page->cached);
	struct error *error = NULL;
	*block = NULL;
	if (file_probe_may_find(probe, page, row)) {
		probe->block_at = index_find(page, row->prefix, &row->key);
		error = sstable_block(probe->sstable, probe->page_at, page, probe->block_at, &load,
				      block);
	}
	cache_unpin(&page->cached);
	if (error == NULL && *block != NULL)
		probe->piece = block_guess_piece(*block, row->prefix);
	return error;
}
