/*
 * search.h: the live rows that satisfy a predicate, in the order of their keys, of an indexed value
 * or of a score. This is the plan that any front door builds; coordinator/search.h runs it.
 */
#pragma once
#include "row/read.h"
#include "row/search/entry.h"
#include "row/search/predicate.h"

enum ordering_kind {
	ORDER_BY_KEY,
	ORDER_BY_TERM, /* Then by key. Both descend, or neither. */
	ORDER_BY_BM25, /* This and later kinds are rankings: see ranking.h. */
	ORDER_BY_ANN,
	ORDERING_KIND_COUNT,
};

/** Rows that have no term or no score are left out. */
struct ordering {
	enum ordering_kind kind;
	struct term_source source; /* Indexed. By term: one for a row, or for each of its scopes. */
	bool descending;
	struct slice argument; /* By term: the term_source_scope(). Else the ranking's own. */
	uint32_t depth;	       /* See nearest_ordering(). */
};

struct search {
	const struct table *table;
	enum partitioner partitioner;
	/*
	 * Of this, now, ranges, with_static_row, static_row_alone, row_limit and byte_limit count.
	 * It may be reversed only if the search names partitions and is ordered by key.
	 */
	struct read_command read;
	const struct key_range *keys; /* Ascending and disjoint. */
	size_t key_count;
	bool names_partitions; /* Each of the keys holds only its start. */

	const struct predicate *predicate;
	struct ordering ordering;
	bool may_scan;	    /* Rather than fail, if an index is not built yet. */
	struct slice after; /* A place (entry.h) that an earlier result gave; null at first. */
	uint64_t matches;   /* Not sent: about how many rows a ranking's filter proposes. */
};

/** hits = (sized(place) sized(static body) sized(body))*, in the search's order. */
struct search_result {
	struct slice hits;
	uint32_t count;
	/* If not null it stopped early, perhaps with no hit: go on after this. */
	struct slice last;
};

struct hit {
	struct slice place;
	struct slice static_body;
	struct slice body;
};

static inline void
hit_write(struct buffer *out, struct hit hit)
{
	buffer_put_sized(out, hit.place);
	buffer_put_sized(out, hit.static_body);
	buffer_put_sized(out, hit.body);
}

/** False at the end. */
static inline bool
hit_read(struct reader *in, struct hit *hit)
{
	if (reader_left(in) == 0)
		return false;
	hit->place = reader_sized(in);
	hit->static_body = reader_sized(in);
	hit->body = reader_sized(in);
	return !in->failed;
}

/** Negative if the search reaches place @a before @b. */
static inline int
search_compare(const struct search *search, struct slice a, struct slice b)
{
	return search->ordering.descending ? slice_compare(b, a) : slice_compare(a, b);
}

/** The position that follows all of a partition. */
static inline struct slice
search_partition_end(const struct search *search)
{
	return search->ordering.descending || search->read.reversed ? POSITION_BELOW_ALL
								    : POSITION_LAST;
}

/** Make @search name @count partitions, which are distinct and in any order. */
void search_name_partitions(struct arena *arena, struct search *search,
			    const struct slice *partitions, size_t count);
/** The first of its key ranges that ends after @partition; key_count if there is none. */
size_t search_find_keys(const struct search *search, struct slice partition);
/** Whether the row lies within its keys and, unless @position is the static one, its ranges. */
bool search_covers(const struct search *search, struct slice partition, struct slice position);

/** The union of @parts as far as all of them reach, within the search's limits. */
struct search_result search_results_merge(struct arena *arena, const struct search *search,
					  const struct search_result *parts, size_t count);
/** The row limit for each of @count parts that are expected to have like shares of the hits. */
uint32_t search_share_of_limit(const struct search *search, size_t count);

/* For messages. Readers borrow from @in, and fail it if it is malformed. */
void search_write(struct buffer *out, const struct search *search);
/** Set its table and partitioner first. Invalid if the table has lost a column or an index. */
MUST_USE struct error *search_read(struct reader *in, struct arena *arena, struct search *search);
void search_result_write(struct buffer *out, const struct search_result *result);
void search_result_read(struct reader *in, struct search_result *result);
MAKES_ERROR struct error *search_outdated(struct arena *arena);
