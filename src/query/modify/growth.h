/*
 * growth.h: the limit on what many writes may add to the collections of one row.
 *
 * A write does not see its row. So additions are sampled by their size, and a sampled row is read
 * before the next addition to it. This is done where a request enters, since a replica that refused
 * would lose hints and leave logged batches half done.
 */
#pragma once
#include "query/modify/change.h"

/** What one shard knows of large rows. */
struct row_growth *row_growth_new(void);
void row_growth_free(struct row_growth *growth);

/** Refuse @change, which adds elements, if one of its rows is full. May yield. */
MUST_USE struct error *row_growth_admit(const struct write *write, const struct change *change);
/** @writer has gathered an addition to the row at @position. */
void row_growth_count(struct row_growth *growth, const struct mutation_builder *builder,
		      struct slice position, const struct row_writer *writer);
