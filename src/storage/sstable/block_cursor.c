#include "storage/sstable/block_cursor.h"

#include "base/prefetch.h"

enum {
	AHEAD_MIN_BYTES = 16 << 10,
	AHEAD_MAX_BYTES = 256 << 10,
	/* A read of one partition counts as a scan once it has gone through this many blocks. */
	SCAN_STEPS = 32,
	PREFETCH_MAX_BYTES = 8 << 10,
};

static enum cache_admission
admission_of(const struct block_cursor *cursor)
{
	if (cursor->purpose == FOR_COMPACTION || cursor->purpose == FOR_ONE_PASS)
		return CACHE_NEVER;
	bool is_scan = cursor->purpose == FOR_SCAN || cursor->steps >= SCAN_STEPS;
	return is_scan ? CACHE_IF_ROOM : CACHE_ALWAYS;
}

NOINLINE struct error *
cursor_load_page(struct block_cursor *cursor)
{
	/* A window of its own, so that what was read ahead is kept. */
	SCOPED(read_window_free) struct read_window window = {0};
	struct load load = {cursor->arena, &window, admission_of(cursor)};
	return sstable_page(cursor->sstable, cursor->page_at, &load, &cursor->page);
}

NOINLINE struct error *
cursor_load_block(struct block_cursor *cursor, bool backwards)
{
	size_t ahead_bytes =
		cursor->purpose == FOR_COMPACTION
			? AHEAD_MAX_BYTES
			: MIN((size_t)cursor->steps * AHEAD_MIN_BYTES, AHEAD_MAX_BYTES);
	struct load load = {cursor->arena, &cursor->window, admission_of(cursor), ahead_bytes,
			    backwards};
	return sstable_block(cursor->sstable, cursor->page_at, cursor->page, cursor->block_at,
			     &load, &cursor->block);
}

struct error *
cursor_jump(struct block_cursor *cursor, const struct index_key *key)
{
	uint64_t prefix = key_prefix(key->partition);
	cursor->steps = 0;
	TRY(cursor_enter_page(cursor, index_find(cursor->sstable->root, prefix, key)));
	return cursor_enter_block(cursor, index_find(cursor->page, prefix, key), false);
}

bool
cursor_is_at_last_block(const struct block_cursor *cursor)
{
	return cursor->block_at + 1 == index_count(cursor->page) &&
	       cursor->page_at + 1 == index_count(cursor->sstable->root) &&
	       cursor->file_at + 1 == cursor->run->count;
}

/* Before a step: fetch the block after the next, and the size of the one after that. */
static void
prefetch_ahead(const struct block_cursor *cursor)
{
	if (cursor->block_at + 3 >= index_count(cursor->page))
		return;
	const struct cache_slot *slot = &cursor->page->cached.slots[cursor->block_at + 2];
	prefetch(slot[1].entry);
	if (slot->entry != NULL)
		prefetch_bytes(slot->entry, MIN(slot->entry->size, PREFETCH_MAX_BYTES));
}

struct error *
cursor_step_forwards(struct block_cursor *cursor)
{
	cursor->steps++;
	fiber_maybe_yield();
	if (cursor->purpose == FOR_SCAN)
		prefetch_ahead(cursor);
	if (cursor->block_at + 1 < index_count(cursor->page))
		return cursor_enter_block(cursor, cursor->block_at + 1, false);
	uint32_t page_at = cursor->page_at + 1;
	if (page_at == index_count(cursor->sstable->root)) {
		cursor_enter_file(cursor, cursor->file_at + 1);
		page_at = 0;
	}
	TRY(cursor_enter_page(cursor, page_at));
	return cursor_enter_block(cursor, 0, false);
}

struct error *
cursor_step_backwards(struct block_cursor *cursor)
{
	cursor->steps++;
	fiber_maybe_yield();
	uint32_t after = cursor->block_at;
	if (after == 0) {
		TRY(cursor_enter_page(cursor, cursor->page_at - 1));
		after = index_count(cursor->page);
	}
	return cursor_enter_block(cursor, after - 1, true);
}

struct error *
cursor_find_live(const struct block_cursor *cursor, size_t file_at, struct block_search *search)
{
	return sstable_find_live_block(cursor->run->files[file_at].sstable, cursor->arena,
				       admission_of(cursor), search);
}

struct error *
cursor_enter_found(struct block_cursor *cursor, size_t file_at, const struct block_search *search)
{
	cursor_enter_file(cursor, file_at);
	cursor->steps = 0;
	TRY(cursor_enter_page(cursor, search->page));
	return cursor_enter_block(cursor, (uint32_t)search->block, search->reversed);
}

struct error *
cursor_damaged(const struct block_cursor *cursor, const char *what)
{
	struct index_entry entry;
	index_entry_at(cursor->page, cursor->block_at, &entry);
	return sstable_damaged(cursor->sstable, cursor->arena, what, entry.offset);
}

uint64_t
cursor_bytes_passed(const struct block_cursor *cursor)
{
	const struct run_file *files = cursor->run->files;
	struct index_entry entry = {0};
	if (cursor->page != NULL)
		index_entry_at(cursor->page, cursor->block_at, &entry);
	else if (cursor->page_at > 0)
		index_entry_at(files[cursor->file_at].sstable->root, cursor->page_at - 1, &entry);
	uint64_t bytes = entry.offset;
	for (size_t i = 0; i < cursor->file_at; i++)
		bytes += files[i].sstable->id.bytes;
	return bytes;
}
