/* pass.h: one walk over candidates or keys, which judges each row and gathers the hits. */
#pragma once
#include "row/search/matcher.h"
#include "row/search/selection.h"
#include "row/search/source.h"
#include "runtime/clock.h"

/* Rows are read, or fetched, a chunk at a time. */
enum {
	CHUNK_BYTES = 256 << 10,
	CHUNK_ROWS_MAX = 4096,
};

struct pass {
	struct arena *arena;
	struct search_source *source;
	const struct search *search;
	struct search route; /* The search that candidates and the cursor are of. */
	bool lists_candidates;
	struct selection *sorted; /* If set, hits come in key order and go there. */

	struct matcher matcher;
	struct read_command command;
	struct arena rows;
	bool covers_all; /* No key or position lies beyond the search. */
	struct buffer partition;
	struct buffer place;
	struct buffer value;

	struct buffer reached; /* The place up to which the route is covered; empty at first. */
	struct buffer hits;
	uint32_t count;
	uint64_t steps;
	uint64_t step_limit;
	uint64_t deadline;
	bool has_stopped;
	uint32_t chunk_rows;
	size_t fetch_rows;
	size_t fetched_bytes; /* Of the latest batch. */
};

struct pass pass_begin(struct arena *arena, struct search_source *source,
		       const struct search *search);
void pass_end(struct pass *pass);

/** Whether it has had its steps or its time. */
static inline bool
pass_is_spent(const struct pass *pass)
{
	return pass->steps >= pass->step_limit || clock_monotonic_ns() > pass->deadline;
}

/** It stops if that reaches a limit of the search. */
void pass_add_hit(struct pass *pass, struct hit hit);
/**
 * The route has come to @row by way of @term, and of @place unless that is null. False if the row
 * no longer has what the route found it by.
 */
bool pass_judge_row(struct pass *pass, struct slice term, struct slice place,
		    const struct keyed_row *row);

/* These go on until the end, or until the pass has stopped. They yield. */

/** Judge every row of the search's keys. In scan.c, like the next. */
MUST_USE struct error *pass_read_keys(struct pass *pass);
/** Judge the rest of @partition, which the route has come to by way of @term. */
MUST_USE struct error *pass_read_partition(struct pass *pass, struct slice term,
					   struct slice partition);
/** Judge the rows that indexes propose for @predicate. In follow.c. */
MUST_USE struct error *pass_follow_candidates(struct pass *pass, const struct predicate *predicate);
