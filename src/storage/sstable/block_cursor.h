/*
 * block_cursor.h: a place among the files, pages and blocks of a run. It pins what it is on, and
 * decides what is read ahead and cached. A call that can fail yields if it goes to the disk.
 */
#pragma once
#include "storage/sstable/live.h"
#include "storage/sstable/run.h"

enum cursor_purpose {
	FOR_PARTITION,
	FOR_SCAN,
	FOR_ONE_PASS,
	FOR_COMPACTION,
};

struct block_cursor {
	struct arena *arena;
	struct run *run;
	struct sstable *sstable;
	/* These are pinned, or NULL. */
	struct index *page;
	struct block *block;

	enum cursor_purpose purpose;
	uint32_t file_at;
	uint32_t page_at;
	uint32_t block_at;
	uint32_t steps; /* From block to neighbouring block, since the last jump. */
	struct read_window window;
};

/** Takes a reference. Sets only what is read before it is written: every read comes here. */
static inline void
cursor_open(struct block_cursor *cursor, struct run *run, struct arena *arena,
	    enum cursor_purpose purpose)
{
	cursor->arena = arena;
	cursor->run = run_ref(run);
	cursor->page = NULL;
	cursor->block = NULL;
	cursor->purpose = purpose;
	cursor->file_at = 0;
	cursor->page_at = 0;
	cursor->steps = 0;
	cursor->window = (struct read_window){0};
}

static inline void
cursor_leave_block(struct block_cursor *cursor)
{
	if (cursor->block != NULL)
		cache_unpin(&cursor->block->cached);
	cursor->block = NULL;
}

static inline void
cursor_leave_page(struct block_cursor *cursor)
{
	cursor_leave_block(cursor);
	if (cursor->page != NULL)
		cache_unpin(&cursor->page->cached);
	cursor->page = NULL;
}

static inline void
cursor_close(struct block_cursor *cursor)
{
	cursor_leave_page(cursor);
	if (unlikely(cursor->window.bytes != NULL))
		read_window_free(&cursor->window);
	run_unref(cursor->run);
}

static inline void
cursor_enter_file(struct block_cursor *cursor, size_t at)
{
	if (cursor->file_at != at)
		cursor_leave_page(cursor);
	cursor->file_at = (uint32_t)at;
	cursor->sstable = cursor->run->files[at].sstable;
}

/* For the next two, when the cache lacks it. */
MUST_USE struct error *cursor_load_page(struct block_cursor *cursor);
MUST_USE struct error *cursor_load_block(struct block_cursor *cursor, bool backwards);

static inline MUST_USE struct error *
cursor_enter_page(struct block_cursor *cursor, uint32_t at)
{
	if (cursor->page != NULL && cursor->page_at == at)
		return NULL;
	cursor_leave_page(cursor);
	cursor->page_at = at;
	struct cache_entry *cached = cache_peek(&cursor->sstable->root->cached.slots[at]);
	if (likely(cached != NULL)) {
		cached->pins++;
		cursor->page = (struct index *)cached;
	} else {
		TRY(cursor_load_page(cursor));
	}
	if (cursor->purpose == FOR_PARTITION)
		cache_touch(&cursor->page->cached);
	return NULL;
}

static inline MUST_USE struct error *
cursor_enter_block(struct block_cursor *cursor, uint32_t at, bool backwards)
{
	if (cursor->block != NULL && cursor->block_at == at)
		return NULL;
	cursor_leave_block(cursor);
	cursor->block_at = at;
	struct cache_entry *cached = cache_peek(&cursor->page->cached.slots[at]);
	if (unlikely(cached == NULL))
		return cursor_load_block(cursor, backwards);
	cached->pins++;
	cursor->sstable->context->block_hits++;
	if (cursor->purpose == FOR_PARTITION)
		cache_touch(cached);
	cursor->block = (struct block *)cached;
	return NULL;
}

/** To the block for @key, which is not beyond the file's last partition. */
MUST_USE struct error *cursor_jump(struct block_cursor *cursor, const struct index_key *key);
bool cursor_is_at_last_block(const struct block_cursor *cursor);
MUST_USE struct error *cursor_step_forwards(struct block_cursor *cursor);
/** Within a file. */
MUST_USE struct error *cursor_step_backwards(struct block_cursor *cursor);

/** sstable_find_live_block() in the run's file @file_at. The cursor does not move. */
MUST_USE struct error *cursor_find_live(const struct block_cursor *cursor, size_t file_at,
					struct block_search *search);
/** To the block that @search found in that file. */
MUST_USE struct error *cursor_enter_found(struct block_cursor *cursor, size_t file_at,
					  const struct block_search *search);

/** The error for a fault in the current block. */
MAKES_ERROR struct error *cursor_damaged(const struct block_cursor *cursor, const char *what);
/** How far it has come through the files of its run. */
uint64_t cursor_bytes_passed(const struct block_cursor *cursor);
