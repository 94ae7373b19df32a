/*
 * terms.h: what indexes keep of a row, and what predicates test.
 *
 * A term is the order-preserving form (types/ordered.h) of a value, an element or a token, after
 * the index's analysis. That of a map entry is its key's followed by its value's.
 */
#pragma once
#include "base/vec.h"
#include "row/search/analyzer.h"
#include "row/stream.h"
#include "types/type.h"

struct term_source {
	const struct column *column;
	enum index_part part;
	const struct table_index *index; /* NULL if none has these terms. */
};

static inline struct term_source
term_source_of(const struct table *table, const struct table_index *index)
{
	return (struct term_source){table_column_by_id(table, index->column), index->part, index};
}

static inline bool
term_source_equal(const struct term_source *a, const struct term_source *b)
{
	return a->column == b->column && a->part == b->part && a->index == b->index;
}

/** Whether all rows of a partition have the same terms. */
static inline bool
term_source_is_wide(const struct term_source *source)
{
	return source->column->kind == COLUMN_PARTITION_KEY ||
	       source->column->kind == COLUMN_STATIC;
}

static inline bool
term_source_is_analyzed(const struct term_source *source)
{
	const struct table_index *index = source->index;
	return index != NULL && (index->analysis.filters != 0 || index_is_tokenized(index));
}

/** Of what a term is made from; for an entry, its value. */
const struct type *term_source_type(const struct term_source *source);

struct keyed_row {
	struct slice partition;
	struct slice static_body; /* May be empty. */
	struct fragment fragment; /* Static and without a body if the static row stands alone. */
};

/** Zeroed, it is ready. It holds the latest terms that were made. */
struct term_maker {
	struct buffer bytes;
	VEC(size_t) ends;
	struct analyzer analyzer;
	struct arena scratch;
	struct buffer value;
};

void term_maker_free(struct term_maker *maker);
/** The value, expired or not, of a @column of one cell or of the key. It may lie in @scratch. */
struct slice keyed_row_value(struct arena *scratch, const struct table *table,
			     enum partitioner partitioner, const struct column *column,
			     const struct keyed_row *row);
/** Make the terms of @row's values, expired or not. They may repeat. */
void terms_of_row(struct term_maker *maker, const struct table *table, enum partitioner partitioner,
		  const struct term_source *source, const struct keyed_row *row);
/** Make the terms of one @value, each after @prefix. */
void terms_of_value(struct term_maker *maker, const struct term_source *source, struct slice prefix,
		    struct slice value);

static inline size_t
term_count(const struct term_maker *maker)
{
	return maker->ends.count;
}

static inline struct slice
term_at(const struct term_maker *maker, size_t at)
{
	size_t start = at > 0 ? maker->ends.items[at - 1] : 0;
	return slice_of(maker->bytes.data + start, maker->ends.items[at] - start);
}
