/* row_entries.h: the entries that a term index has for one row, one by one. */
#pragma once
#include "storage/index/terms/segment.h"

struct row_entries {
	struct term_maker *maker;
	struct slice *sorted; /* Its terms, if they are tokens. */
	size_t next;
	struct slice row;
	uint8_t payload[ENTRY_PAYLOAD_BYTES];
};

/** Borrows @maker, and adds the row to the totals of @segment. */
struct row_entries row_entries_of(struct term_segment *segment, struct term_maker *maker,
				  const struct table *table, const struct table_index *index,
				  const struct keyed_row *row);
/** Valid until the next call, and null at the end. */
struct slice row_entries_next(struct row_entries *entries);
