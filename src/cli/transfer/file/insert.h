/* insert.h: sending the rows of a file, so that the last of equal keys wins. */
#pragma once
#include "cli/transfer/remote/counters.h"

struct inserter {
	const struct shape *shape;
	struct client_statement inserts[PARTS];
	struct counter_writer counters;
	bool has_lists;
};

/** Rows to be written, each some microseconds after the first timestamp that they are given. */
struct timed_rows {
	struct rows rows;
	const uint32_t *delays;
	int64_t span; /* How many timestamps they may take, if some are sent again. */
};

/** Yields. */
MUST_USE struct error *inserter_prepare(struct session *session, struct arena *arena,
					const struct shape *shape, struct inserter *writer);
/** Delay each of @rows past the earlier ones that write to the same cells. */
struct timed_rows inserter_time(const struct inserter *writer, struct arena *arena,
				struct rows rows);
/**
 * Write @rows from @timestamp on. For a row that the server refuses, @causes gets the reason.
 * Counters must be written by one fiber at a time. Yields.
 */
MUST_USE struct error *inserter_write(const struct inserter *writer, struct session *session,
				      struct arena *arena, struct timed_rows rows,
				      int64_t timestamp, const char **causes);
