/*
 * source.h: running a search. An index only proposes candidates: it keeps entries for values that
 * were overwritten, deleted or have expired, and other replicas may know better. So each
 * candidate's row is read, and counts only if it is live, satisfies the predicate and belongs at
 * that place.
 *
 * A shard runs this over its own indexes and rows; a coordinator, over those of several replicas.
 */
#pragma once
#include "row/search/fetch.h"
#include "row/search/search.h"

/** Places in a search's order. One with the static position stands for its whole partition. */
struct candidates {
	/* @place is valid until the next call, and null at the end. Yields. */
	MUST_USE struct error *(*next)(struct candidates *candidates, struct slice *place);
	void (*close)(struct candidates *candidates);
	/* Set with a place that is no candidate, but shows that none is left up to there. */
	bool is_pause;
};

/** For SCOPED(); they may be NULL. */
static inline void
candidates_close(struct candidates **candidates)
{
	if (*candidates != NULL)
		(*candidates)->close(*candidates);
}

struct search_source;

/* All of these yield. The first two fail with os_error EINPROGRESS while an index is not built. */
struct search_source_ops {
	/* About how many entries the index of @test has in its ranges, or in all if it has none. */
	MUST_USE struct error *(*estimate)(struct search_source *source, struct arena *arena,
					   const struct predicate *test, uint64_t *entries);
	/*
	 * Every place beyond the cursor of @search that may hold a hit. By key, indexes serve all
	 * of its predicate. By term, the predicate is one test of the ordering's terms. In a
	 * ranking it is an empty ALL, or as by key. @search lasts until they are closed.
	 */
	MUST_USE struct error *(*open)(struct search_source *source, struct arena *arena,
				       const struct search *search, struct candidates **candidates);
	/* Live rows. */
	MUST_USE struct error *(*read)(struct search_source *source, struct arena *arena,
				       const struct read_command *command,
				       struct read_result *result);
	/* Show each row to @judge in turn. Of @command, the time and with_static_row count. */
	MUST_USE struct error *(*fetch)(struct search_source *source, struct arena *arena,
					const struct read_command *command,
					const struct row_fetch *fetches, size_t count,
					row_judge_fn *judge, void *context);
};

struct search_source {
	const struct search_source_ops *ops;
	size_t fetch_max; /* The most rows to fetch at once. */
	/* Its candidates come from replicas that may each hold part of a row, so AND loses rows. */
	bool is_divided;
	bool lacks_indexes;
	struct read_waste waste; /* Searches add the stale entries and dead rows that they pass. */
};

/** The place is taken ever more rarely, which leaves one from the midst of the waste. */
static inline void
search_note_waste(struct search_source *source, struct arena *arena, struct read_waste waste)
{
	uint64_t before = source->waste.steps;
	source->waste.steps += waste.steps;
	if ((source->waste.steps ^ before) > before)
		source->waste.partition = arena_copy(arena, waste.partition);
}

/** About how many hits one result will hold: a row limit may be far beyond what its bytes allow. */
static inline size_t
search_rows_expected(const struct search *search)
{
	const size_t usual_row_bytes = 128;
	return MIN(search->read.row_limit, search->read.byte_limit / usual_row_bytes + 1);
}

enum {
	FETCH_MAX = 64
};

/** Yields. */
MUST_USE struct error *search_execute(struct arena *arena, struct search_source *source,
				      const struct search *search, struct search_result *result);
/**
 * What the source's open() gives for @search, as hits without bodies, less the single rows that do
 * not satisfy it here. Yields.
 */
MUST_USE struct error *search_list_candidates(struct arena *arena, struct search_source *source,
					      const struct search *search,
					      struct search_result *result);
