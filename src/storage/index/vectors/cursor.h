/* cursor.h: the nodes of a section, nearest first, by walking its graph or comparing them all. */
#pragma once
#include "storage/index/vectors/walk.h"

struct node_range {
	uint32_t first;
	uint32_t end;
};

typedef VEC(struct node_range) node_ranges;

/** Set the fields up to the head, and zero the rest. It must not move once it has begun. */
struct cursor {
	struct page_reader *reader;
	const struct vector_section *section;
	struct probe probe;
	node_ranges wanted; /* Ascending. A walk gives other nodes too. */
	/* Row keys. Where nodes are not in key order, others are left out. */
	struct key_range keys;
	size_t expected; /* About how many nodes it will be asked for. */
	unsigned effort; /* What a walk's width is multiplied by; 0 forbids walking. */

	uint64_t head; /* The mark of the next node, or NO_MARK. */
	bool is_walking;
	struct walk walk;
	mark_vec best; /* Of the latest scan. */
	size_t round;  /* How many it kept. */
	size_t at;     /* The head's place in those, or in the beam. */
};

/** Find the first head. Called again, it starts over. Yields. */
MUST_USE struct error *cursor_begin(struct cursor *cursor);
/** Yields. */
MUST_USE struct error *cursor_next(struct cursor *cursor);
