#include "storage/index/terms/merge.h"

struct term_cursor {
	struct prefixed_key entry;
	struct term_segment *segment;
	/* Its entry is only the file's bound. Most files never come first, and are not read. */
	bool is_dormant;
	bool is_open;
	union {
		struct {
			struct tree_cursor at;
			uint64_t changes; /* The tree's, when it last moved. */
		} memory;
		struct btree_cursor file;
	};
};

struct term_merge
term_merge_of(struct arena *arena, const struct index_view *view, bool descending)
{
	size_t in_memory = view->in_memory.count, count = in_memory + view->in_files.count;
	struct term_cursor *cursors = arena_alloc(arena, count * sizeof(*cursors));
	for (size_t i = 0; i < count; i++) {
		cursors[i].segment =
			term_segment_of(i < in_memory ? view->in_memory.items[i]
						      : view->in_files.items[i - in_memory]);
		cursors[i].is_open = false;
	}
	return (struct term_merge){
		.view = view,
		.arena = arena,
		.descending = descending,
		.cursors = cursors,
		.count = count,
		.heap = (struct term_cursor **)arena_alloc(arena, count * sizeof(void *))};
}

static inline void
release(struct term_cursor *cursor)
{
	if (cursor->is_open)
		btree_cursor_close(&cursor->file);
}

void
term_merge_close(struct term_merge *merge)
{
	for (size_t i = 0; i < merge->count; i++)
		release(&merge->cursors[i]);
	merge->count = 0;
}

static void
show_memory(struct term_cursor *cursor)
{
	struct tree_key *key = cursor->memory.at.key;
	cursor->entry = key ? prefixed_key_of(tree_key_bytes(key)) : (struct prefixed_key){0};
	cursor->memory.changes = cursor->segment->memory.changes;
}

/* As btree_seek() takes @key. */
static struct error *
seek_cursor(const struct term_merge *merge, struct term_cursor *cursor, struct prefixed_key key)
{
	struct term_segment *segment = cursor->segment;
	cursor->is_dormant = false;
	if (segment->is_in_memory) {
		cursor->memory.at =
			tree_seek(&segment->memory.tree,
				  slice_is_null(key.bytes) ? SLICE_LITERAL("\xff") : key.bytes,
				  merge->descending, merge->descending);
		show_memory(cursor);
		return NULL;
	}
	if (!cursor->is_open) {
		cursor->file = btree_cursor_of(&segment->file, merge->arena, merge->descending);
		cursor->file.leaves_cache = merge->leaves_cache;
		cursor->is_open = true;
	}
	TRY(btree_seek(&cursor->file, key));
	cursor->entry = cursor->file.entry;
	return NULL;
}

static inline struct error *
step_cursor(const struct term_merge *merge, struct term_cursor *cursor)
{
	struct term_segment *segment = cursor->segment;
	if (segment->is_in_memory) {
		tree_step(&segment->memory.tree, &cursor->memory.at, merge->descending,
			  cursor->memory.changes != segment->memory.changes);
		show_memory(cursor);
		return NULL;
	}
	TRY(btree_next(&cursor->file));
	cursor->entry = cursor->file.entry;
	return NULL;
}

static inline bool
is_within(const struct term_merge *merge, struct prefixed_key entry)
{
	if (slice_is_null(entry.bytes) || slice_is_null(merge->limit.bytes))
		return !slice_is_null(entry.bytes);
	return (prefixed_key_compare(entry, merge->limit) < 0) != merge->descending;
}

static inline bool
precedes(const struct term_merge *merge, const struct term_cursor *a, const struct term_cursor *b)
{
	int order = prefixed_key_compare(a->entry, b->entry);
	return merge->descending ? order > 0 : order < 0;
}

static void
sift_down(struct term_merge *merge, size_t at)
{
	struct term_cursor **heap = merge->heap, *sinking = heap[at];
	for (size_t child; (child = 2 * at + 1) < merge->heap_count; at = child) {
		child += child + 1 < merge->heap_count &&
			 precedes(merge, heap[child + 1], heap[child]);
		if (!precedes(merge, heap[child], sinking))
			break;
		heap[at] = heap[child];
	}
	heap[at] = sinking;
}

/* Call it after the first cursor has moved. */
static inline void
reorder(struct term_merge *merge)
{
	if (!is_within(merge, merge->heap[0]->entry)) {
		release(merge->heap[0]);
		merge->heap[0] = merge->heap[--merge->heap_count];
	}
	if (merge->heap_count > 1)
		sift_down(merge, 0);
}

static inline struct error *
show(struct term_merge *merge)
{
	while (merge->heap_count > 0 && unlikely(merge->heap[0]->is_dormant)) {
		TRY(seek_cursor(merge, merge->heap[0],
				prefixed_key_of(merge->descending ? SLICE_NULL : SLICE_EMPTY)));
		reorder(merge);
	}
	merge->entry = merge->heap_count > 0 ? merge->heap[0]->entry.bytes : SLICE_NULL;
	return NULL;
}

static struct error *
place_cursor(struct term_merge *merge, struct term_cursor *cursor, struct prefixed_key start,
	     struct prefixed_key end)
{
	struct prefixed_key near = merge->descending ? end : start;
	if (cursor->segment->is_in_memory)
		return seek_cursor(merge, cursor, near);
	const struct btree *tree = &cursor->segment->file;
	bool is_open_ended = slice_is_null(end.bytes);
	if (prefixed_key_compare(start, tree->upper) >= 0 ||
	    (!is_open_ended && prefixed_key_compare(end, tree->lower) <= 0)) {
		cursor->entry = (struct prefixed_key){0};
		return NULL;
	}
	cursor->is_dormant = merge->descending
				     ? is_open_ended || prefixed_key_compare(near, tree->upper) >= 0
				     : prefixed_key_compare(near, tree->lower) <= 0;
	cursor->entry = merge->descending ? tree->upper : tree->lower;
	return cursor->is_dormant ? NULL : seek_cursor(merge, cursor, near);
}

struct error *
term_merge_seek(struct term_merge *merge, struct term_range range)
{
	struct prefixed_key start = prefixed_key_of(range.start), end = prefixed_key_of(range.end);
	merge->limit = merge->descending ? start : end;
	merge->heap_count = 0;
	size_t in_memory = merge->view->in_memory.count;
	for (size_t i = 0; i < merge->count; i++) {
		struct term_cursor *cursor = &merge->cursors[i];
		if (i >= in_memory)
			term_view_prefetch(merge->view, i - in_memory,
					   merge->descending ? end : start);
		TRY(place_cursor(merge, cursor, start, end));
		if (is_within(merge, cursor->entry))
			merge->heap[merge->heap_count++] = cursor;
		else
			release(cursor);
	}
	for (size_t at = merge->heap_count / 2; at-- > 0;)
		sift_down(merge, at);
	return show(merge);
}

struct error *
term_merge_next(struct term_merge *merge)
{
	TRY(step_cursor(merge, merge->heap[0]));
	reorder(merge);
	return show(merge);
}

struct error *
term_merge_skip(struct term_merge *merge, struct slice bytes)
{
	struct prefixed_key key = prefixed_key_of(bytes);
	while (merge->heap_count > 0 && prefixed_key_compare(merge->heap[0]->entry, key) < 0) {
		struct term_cursor *cursor = merge->heap[0];
		if (!cursor->is_dormant)
			TRY(step_cursor(merge, cursor));
		if (!slice_is_null(cursor->entry.bytes) &&
		    prefixed_key_compare(cursor->entry, key) < 0)
			TRY(seek_cursor(merge, cursor, key));
		reorder(merge);
	}
	return show(merge);
}
