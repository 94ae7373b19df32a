#include "storage/sstable/live.h"

bool
index_entry_is_dead(const struct index *index, uint32_t at, struct dead_rule rule)
{
	bool has_no_values = index->live_until[at] <= rule.now;
	if (has_no_values ? !rule.spares_recent : rule.shadowed_through == NO_TIMESTAMP)
		return has_no_values;
	struct index_entry entry;
	index_entry_at(index, at, &entry);
	int64_t latest = entry.summary.max_timestamp;
	return latest <= rule.shadowed_through || (has_no_values && latest < rule.recent_from);
}

bool
index_entry_is_spared(const struct index *index, uint32_t at, struct dead_rule rule)
{
	if (!rule.spares_recent)
		return false;
	struct index_entry entry;
	index_entry_at(index, at, &entry);
	return entry.summary.max_timestamp >= rule.recent_from;
}

static void
draw_live_map(struct block *block, int64_t now)
{
	struct live_map *map = block->live_map;
	uint32_t count = block->pieces[block->piece_count].first_fragment;
	map->as_of = now;
	memset(map->bits, 0, align_up(count, 64) / 8);
	for (uint32_t at = 0; at < count; at++) {
		struct fragment fragment = block_fragment(block, at);
		if (position_is_bound(fragment.position))
			continue;
		struct row_summary summary = ROW_SUMMARY_EMPTY;
		row_summary_add(&summary, fragment.body);
		map->bits[at / 64] |= (uint64_t)(summary.live_until > now) << at % 64;
	}
}

uint32_t
block_find_live(struct block *block, uint32_t piece, uint32_t fragment, bool reversed, int64_t now)
{
	if (block->live_map == NULL)
		return fragment;
	if (block->live_map->as_of != now || now == INT64_MIN)
		draw_live_map(block, now);
	int64_t first = block->pieces[piece].first_fragment;
	int64_t end = block->pieces[piece + 1].first_fragment;
	for (int64_t at = fragment; at >= first && at < end; at += reversed ? -1 : 1) {
		uint64_t word = block->live_map->bits[at / 64];
		if (word >> at % 64 & 1)
			return (uint32_t)at;
		if (word == 0)
			at = reversed ? at / 64 * 64 : at | 63;
	}
	return NOTHING_LIVE;
}

static bool
search_page(const struct index *page, bool holds_stop, struct block_search *search)
{
	int64_t last = index_count(page) - 1;
	int64_t step = search->reversed ? -1 : 1;
	int64_t stop = search->reversed ? 0 : last;
	if (holds_stop)
		stop = index_find(page, key_prefix(search->stop.partition), &search->stop);
	if (search->reversed)
		search->block = MIN(search->block, last);
	for (; search->block * step <= stop * step; search->block += step)
		if (!index_entry_is_dead(page, (uint32_t)search->block, search->rule))
			return true;
	return false;
}

struct error *
sstable_find_live_block(struct sstable *sstable, struct arena *arena,
			enum cache_admission admission, struct block_search *search)
{
	SCOPED(read_window_free) struct read_window window = {0};
	uint32_t stop =
		index_find(sstable->root, key_prefix(search->stop.partition), &search->stop);
	for (;;) {
		if (!index_entry_is_dead(sstable->root, search->page, search->rule)) {
			struct index *page;
			TRY(sstable_page(sstable, search->page,
					 &(struct load){arena, &window, admission}, &page));
			bool found = search_page(page, search->page == stop, search);
			cache_unpin(&page->cached);
			if (found)
				return NULL;
		}
		if (search->reversed ? search->page <= stop : search->page >= stop)
			break;
		search->page += search->reversed ? -1 : 1;
		search->block = search->reversed ? INT32_MAX : 0;
	}
	search->page = NOTHING_LIVE;
	return NULL;
}
