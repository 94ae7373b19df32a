/* counters.h: giving counters their values. An increment cannot be repeated, but this can. */
#pragma once
#include "cli/transfer/remote/lookup.h"

struct counter_writer {
	struct lookups lookups;
	struct client_statement *increments; /* By column. */
};

/** Yields. */
MUST_USE struct error *counters_prepare(struct session *session, struct arena *arena,
					const struct shape *shape, struct counter_writer *writer);
/**
 * Add to each counter what it lacks of its value in @rows, where the last of equal keys wins and
 * a null changes nothing. Nobody else may be setting the same ones. Yields.
 */
MUST_USE struct error *counters_set(const struct counter_writer *writer, struct session *session,
				    struct arena *arena, struct rows rows);
