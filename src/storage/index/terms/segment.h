/* segment.h: the entries (row/search/entry.h) of a term index for one memtable or SSTable. */
#pragma once
#include "storage/index/kind.h"
#include "storage/index/terms/btree.h"
#include "storage/memtable/tree.h"

struct term_segment {
	struct index_segment base;
	uint64_t terms; /* In its rows, counting repeats. */
	bool is_in_memory;
	union {
		struct {
			struct tree tree;
			uint64_t entries;
			uint64_t changes; /* Even finding an entry may split a node. */
		} memory;
		struct btree file;
	};
};

static inline struct term_segment *
term_segment_of(struct index_segment *segment)
{
	return container_of(segment, struct term_segment, base);
}

/* For index_kind, in memory_part.c. */
struct index_segment *term_memory_new(struct pool *pool);
void term_memory_add(struct index_segment *base, struct pool *pool, struct term_maker *maker,
		     const struct table *table, const struct table_index *index,
		     const struct keyed_row *row);
void term_memory_settle(struct index_segment *base, struct pool *pool);
uint64_t term_memory_count(const struct term_segment *segment, struct term_range range);

/** Call it for each file in turn before @key is sought there. It works on several at a time. */
static inline void
term_view_prefetch(const struct index_view *view, size_t file, struct prefixed_key key)
{
	if (file % BTREE_PREFETCH_MAX != 0 || key.bytes.len == 0)
		return;
	struct btree *trees[BTREE_PREFETCH_MAX];
	size_t count = MIN(view->in_files.count - file, BTREE_PREFETCH_MAX);
	for (size_t i = 0; i < count; i++)
		trees[i] = &term_segment_of(view->in_files.items[file + i])->file;
	btree_prefetch(trees, count, key.prefix);
}

/** About how many entries of the index lie in @range. Exact for files and few entries. Yields. */
MUST_USE struct error *term_view_count(const struct index_view *view, struct arena *arena,
				       struct term_range range, uint64_t *count);

/** For index_kind, in bm25_rank.c. */
MUST_USE struct error *term_view_rank(struct arena *arena, const struct index_view *view,
				      const struct search *search, struct key_stream *filter,
				      struct candidates **candidates);
/** The candidates of a search that is ordered by term, in walk.c. */
struct candidates *term_view_walk(struct arena *arena, const struct index_view *view,
				  const struct search *search);
