#include "storage/integrity/holes.h"

#include <errno.h>

#include "runtime/disk.h"

enum {
	READ_ATTEMPTS = 16,
	AHEAD_BYTES = 256 << 10,
};

struct search {
	struct sstable *sstable;
	struct arena *arena;
	key_range_vec *holes;
	struct read_window *window;
	/* Of the last two chunks. A stream shows a partition after the older before it goes on. */
	struct buffer older_limit;
	struct buffer last_limit;
};

static bool
can_read_at(const struct search *search, uint64_t offset)
{
	SCOPED(arena_free) struct arena arena = {0};
	void *sector = xaligned_alloc(DISK_ALIGNMENT, DISK_ALIGNMENT);
	bool can = file_read(search->sstable->file, &arena, offset, sector, DISK_ALIGNMENT) == NULL;
	free(sector);
	return can;
}

/* Load the page at @page_at or, given that, its block @at. It stays NULL if it is lost. */
static struct error *
load_chunk(struct search *search, uint32_t page_at, struct index **page, uint32_t at,
	   struct block **block)
{
	for (unsigned attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		struct load load = {search->arena, search->window, CACHE_NEVER,
				    attempt == 0 && block != NULL ? AHEAD_BYTES : 0};
		struct error *error =
			block == NULL
				? sstable_page(search->sstable, page_at, &load, page)
				: sstable_block(search->sstable, page_at, *page, at, &load, block);
		if (error == NULL || (error->os_error != EBADMSG && error->os_error != EIO))
			return error;
		read_window_free(search->window);
		/* A disk that fails everywhere may come back, and nothing is given up for that. */
		if (error->os_error == EIO && !can_read_at(search, 0) &&
		    !can_read_at(search, search->sstable->id.bytes - DISK_ALIGNMENT))
			return error;
	}
	return NULL;
}

static void
pass_chunk(struct search *search, struct slice limit, bool is_lost)
{
	key_range_vec *holes = search->holes;
	if (is_lost) {
		struct key_range hole = {
			arena_copy(search->arena, buffer_slice(&search->older_limit)),
			slice_of(arena_string(search->arena, limit), limit.len + 1)};
		if (holes->count > 0 &&
		    slice_compare(hole.start, holes->items[holes->count - 1].end) <= 0)
			holes->items[holes->count - 1].end = hole.end;
		else
			vec_push(search->arena, holes, hole);
	}
	buffer_set(&search->older_limit, buffer_slice(&search->last_limit));
	buffer_set(&search->last_limit, limit);
}

static struct error *
search_page(struct search *search, uint32_t page_at, struct index *page)
{
	for (uint32_t at = 0; at < index_count(page); at++) {
		struct block *block = NULL;
		TRY(load_chunk(search, page_at, &page, at, &block));
		if (block != NULL)
			cache_unpin(&block->cached);
		pass_chunk(search, index_limit(page, at).partition, block == NULL);
		fiber_maybe_yield();
	}
	return NULL;
}

struct error *
sstable_find_holes(struct sstable *sstable, struct arena *arena, const struct event *stopping,
		   key_range_vec *holes)
{
	SCOPED(read_window_free) struct read_window window = {0};
	struct search search = {sstable,
				arena,
				holes,
				&window,
				.older_limit = buffer_in(arena),
				.last_limit = buffer_in(arena)};
	buffer_set(&search.older_limit, sstable->facts.first_partition);
	buffer_set(&search.last_limit, sstable->facts.first_partition);
	for (uint32_t page_at = 0; page_at < index_count(sstable->root); page_at++) {
		if (stopping->is_set)
			return error_os(arena, ECANCELED, "the node is stopping");
		struct index *page = NULL;
		TRY(load_chunk(&search, page_at, &page, 0, NULL));
		if (page == NULL) {
			pass_chunk(&search, index_limit(sstable->root, page_at).partition, true);
			continue;
		}
		struct error *error = search_page(&search, page_at, page);
		cache_unpin(&page->cached);
		TRY(error);
	}
	return NULL;
}
