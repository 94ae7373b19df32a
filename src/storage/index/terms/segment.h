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
