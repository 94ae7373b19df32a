/*
 * view_row.h: what a base row puts in a materialized view. Any replica may send what it has, late
 * or twice: the merge of all that is what the merged base row would give.
 *
 * If the view's key has a regular column of the base, each value of that cell makes a version of a
 * view row (see struct liveness), and a view deletion ends it. Otherwise the view row is a copy of
 * the base row, in which the columns that are not selected have no values and no names.
 */
#pragma once
#include "row/mutation.h"

typedef VEC(struct mutation) mutation_vec;

/** Set the first four fields. What it makes lives in the arena. */
struct view_row {
	struct arena *arena;
	enum partitioner partitioner;
	const struct table *base;
	const struct table *view;

	struct slice *keys; /* The base row's primary key, by column index. */
};

/** Where a row is in the view. */
struct view_key {
	struct slice partition;
	struct slice position;
	struct slice original;
};

/** Turn to the base row that has this key. False if the view's filter leaves it out. */
bool view_row_enter(struct view_row *row, struct slice partition, struct slice position,
		    struct slice original);
/** @value is that of the view's key column, if any. Fails if no partition can have the key. */
MUST_USE struct error *view_row_key(const struct view_row *row, struct slice value,
				    struct view_key *key);
/** Find the cell of the view's key column in a base row. */
bool view_key_cell(const struct table *view, struct slice body, struct cell *cell);

/**
 * Add to @out the view row for the base row @body, which @deletion has been applied to. @key_cell
 * is live, or NULL if the view has no key column.
 */
void view_row_put(const struct view_row *row, struct view_key key, const struct cell *key_cell,
		  struct slice body, struct tombstone deletion, mutation_vec *out);
/** End the version that @key_cell made. It has lost, as has any cell up to @lost_through. */
void view_row_end(const struct view_row *row, struct view_key key, const struct cell *key_cell,
		  int64_t lost_through, int64_t now, mutation_vec *out);
