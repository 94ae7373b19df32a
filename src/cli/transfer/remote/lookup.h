/* lookup.h: reading many rows by their keys. */
#pragma once
#include "cli/transfer/remote/shape.h"

struct lookups {
	const struct shape *shape;
	struct client_statement statements[PARTS];
};

struct lookup {
	const struct slice *row;   /* Has the key. */
	enum part part;		   /* For PART_STATIC, the partition's first row is found. */
	const struct slice *found; /* NULL if there is none. */
};

/** @selectors is what follows SELECT. Yields. */
MUST_USE struct error *lookups_prepare(struct session *session, struct arena *arena,
				       const struct shape *shape, const char *selectors,
				       struct lookups *lookups);
/** Yields. */
MUST_USE struct error *lookups_run(const struct lookups *lookups, struct session *session,
				   struct arena *arena, struct lookup *wanted, size_t count);
