/* insert.h: sending the rows of a file, so that the last of equal keys wins. */
#pragma once
#include "cli/transfer/remote/counters.h"

struct inserter {
	const struct shape *shape;
	struct client_statement inserts[PARTS];
	struct counter_writer counters;
	bool has_lists;
};

enum {
	/* The timestamps that a write may take after those of its rows. */
	SPARE_TIMESTAMPS = 64
};

/** Yields. */
MUST_USE struct error *inserter_prepare(struct session *session, struct arena *arena,
					const struct shape *shape, struct inserter *writer);
/**
 * Write @rows, each a microsecond after the one before, from @timestamp on. For a row that the
 * server refuses, @causes gets the reason. Counters must be written by one fiber at a time. Yields.
 */
MUST_USE struct error *inserter_write(const struct inserter *writer, struct session *session,
				      struct arena *arena, struct rows rows, int64_t timestamp,
				      const char **causes);
