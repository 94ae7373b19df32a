/*
 * btree.h: distinct byte strings in order, as an immutable tree in an index file.
 *
 *   node  = (varint(bytes shared with the key before) sized(rest of the key) [child])+
 *   child = varint(offset) varint(stored bytes) varint(keys) varint(bytes of keys) varint(entries)
 *   root  = varint(height) child sized(lower bound) sized(upper bound)
 *
 * A leaf's keys are the entries. Above, a key is no greater than its child's entries, and greater
 * than those of the child before. Nodes are read through the cache, and none stays in memory.
 */
#pragma once
#include "storage/index/file.h"

enum {
	BTREE_HEIGHT_MAX = 32,
	BTREE_PREFETCH_MAX = 32,
};

/** A key with its key_prefix(), which settles most comparisons without reading it. */
struct prefixed_key {
	struct slice bytes;
	uint64_t prefix;
};

static inline struct prefixed_key
prefixed_key_of(struct slice bytes)
{
	return (struct prefixed_key){bytes, key_prefix(bytes)};
}

static inline int
prefixed_key_compare(struct prefixed_key a, struct prefixed_key b)
{
	return COMPARE(a.prefix, b.prefix) ?: slice_compare(a.bytes, b.bytes);
}

struct btree_child {
	struct chunk_address address;
	uint32_t key_count;
	uint32_t key_bytes;
	uint64_t entries;
};

/** Set the output, and zero the rest. */
struct btree_writer {
	struct index_output *output;
	unsigned height;
	struct btree_level {
		struct buffer node;
		struct buffer last_key;
		struct buffer separator; /* Its key in its parent. */
		struct btree_child child;
	} levels[BTREE_HEIGHT_MAX];
	struct buffer first;
};

void btree_writer_free(struct btree_writer *writer);
/** Entries ascend and are not empty. A repeat of the last is dropped. Yields. */
MUST_USE struct error *btree_add(struct btree_writer *writer, struct arena *arena,
				 struct slice entry);
/** Append the root. Yields. */
MUST_USE struct error *btree_finish(struct btree_writer *writer, struct arena *arena,
				    struct buffer *root);

struct btree {
	struct index_file *file;
	unsigned height; /* 0 if it is empty. */
	struct btree_child top;
	struct cache_slot slot;
	/* Every entry is at least the first and below the second, which is not null. */
	struct prefixed_key lower;
	struct prefixed_key upper;
	uint8_t *bounds;
	uint64_t prefetched; /* The latest prefix, whose path is at hand. */
};

/** It must not move until it is closed, as it must be even if @root fails. */
void btree_open(struct btree *tree, struct index_file *file, struct reader *root);
void btree_close(struct btree *tree);

/** How many entries lie from @start up to @end, which may be null. Yields. */
MUST_USE struct error *btree_count(struct btree *tree, struct arena *arena,
				   struct prefixed_key start, struct prefixed_key end,
				   uint64_t *count);
/** Start fetching what a seek of @prefix will touch in each tree, so that cache misses overlap. */
void btree_prefetch(struct btree *const *trees, size_t count, uint64_t prefix);

struct btree_cursor {
	struct prefixed_key entry; /* Null past the end. Valid until the cursor moves. */
	struct btree *tree;
	struct arena *arena; /* For errors, after which it may only be closed. */
	bool descending;
	bool leaves_cache; /* As it is. */
	struct btree_step {
		struct btree_node *node; /* Pinned, or NULL. */
		uint32_t at;
	} * path; /* From the leaf up. */
	unsigned leaves_passed;
	struct index_window window;
};

struct btree_cursor btree_cursor_of(struct btree *tree, struct arena *arena, bool descending);
/** Let go of its memory. It may seek again. */
void btree_cursor_close(struct btree_cursor *cursor);
/** To the first entry from @key on; if descending, the last below it, where null is the end. */
MUST_USE struct error *btree_seek(struct btree_cursor *cursor, struct prefixed_key key);
MUST_USE struct error *btree_next(struct btree_cursor *cursor);
