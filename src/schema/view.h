/* view.h: what makes a table a materialized view. Its columns have the ids of its base's. */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"
#include "base/uuid.h"

#define VIEW_NO_KEY_COLUMN UINT32_MAX

enum view_order {
	VIEW_ADMITS_LESS = 1 << 0,
	VIEW_ADMITS_EQUAL = 1 << 1,
	VIEW_ADMITS_GREATER = 1 << 2,
};

/** Holds if some adjacent key columns of the base compare with any of the tuples as it admits. */
struct view_test {
	uint32_t first; /* A column's index in the base. */
	uint32_t width;
	unsigned admits;
	size_t tuple_count;
	const struct slice *values; /* Tuple by tuple. */
};

struct view_definition {
	struct uuid base;
	bool has_all_columns;
	uint32_t key_column; /* The id of the base's regular column that is in the view's key. */
	const char *where;   /* As CQL. */
	const struct view_test *tests;
	size_t test_count;
};

void view_definition_write(struct buffer *out, const struct view_definition *view);
/** Shares nothing with @in. */
const struct view_definition *view_definition_read(struct reader *in, struct arena *arena);
