/* selection.h: reading a table with the write time and TTL of each cell. */
#pragma once
#include "cli/transfer/remote/shape.h"

#define TTL_OF_TABLE (-1)

struct stamp {
	int64_t timestamp;
	int32_t ttl; /* Seconds left; 0 for none. */
	bool is_set; /* Not for a null field of a user type. */
};

/** One for a value, or one for each element, entry or field of a multi-cell one. */
struct stamps {
	const struct stamp *items;
	size_t count; /* 0 if the value is null, or its stamps cannot be read. */
};

/** A row of it has the table's columns, and after them the stamps. */
struct selection {
	const struct shape *shape;
	const char *text;
	size_t width;
	size_t *stamps_at; /* By column; 0 if it has none. */
};

/** All that the server behind @session can tell. Yields. */
MUST_USE struct error *selection_plan(struct session *session, struct arena *arena,
				      const struct shape *shape, struct selection *selection);
struct stamps selection_stamps(const struct selection *selection, struct arena *arena,
			       const struct slice *row, size_t column);

static inline bool
stamp_equal(struct stamp a, struct stamp b)
{
	return a.timestamp == b.timestamp && a.ttl == b.ttl;
}
/** Fail if the session's login sees masks in @shape, which is @keyspace.@table. Yields. */
MUST_USE struct error *selection_check_masks(struct session *session, struct arena *arena,
					     const struct shape *shape, const char *keyspace,
					     const char *table);
