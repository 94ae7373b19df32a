/* row_decoder.h: from the live rows of a read to a value for each column that is wanted. */
#pragma once
#include "query/expr/selector.h"
#include "row/stream.h"

typedef VEC(uint32_t) column_indexes;

/** Which columns a statement reads. */
struct column_demand {
	const struct table *table;
	const uint8_t *uses; /* By column index: enum column_use. */
	bool partition_key;
	bool clustering;
	bool cells;
	bool gathers; /* Some value is made of several cells, or its cells are wanted. */
	column_indexes statics;
	column_indexes regulars;
	struct value_picks picks; /* Of both those. */
};

/** Borrows @uses. */
struct column_demand column_demand_of(struct arena *arena, const struct table *table,
				      const uint8_t *uses);

/** By column index. Only the entries of wanted columns mean anything. */
struct decoded_row {
	struct slice *values;
	struct cell_span *cells; /* NULL unless some column's cells are wanted. */
};

static inline struct decoded_row
decoded_row_new(struct arena *arena, const struct column_demand *demand)
{
	size_t count = demand->table->column_count;
	return (struct decoded_row){arena_alloc(arena, count * sizeof(struct slice)),
				    demand->cells ? arena_array(arena, struct cell_span, count)
						  : NULL};
}

/* Values point into the input or into @arena. */

/** The partition key and the static columns. @static_body may be empty. */
MUST_USE struct error *decode_partition(struct arena *arena, const struct column_demand *demand,
					enum partitioner partitioner, struct slice partition,
					struct slice static_body, struct decoded_row *row);
/** Returns the row's original key. */
struct slice decode_regulars(struct arena *arena, const struct column_demand *demand,
			     struct slice body, struct decoded_row *row);
MUST_USE struct error *decode_clustering(struct arena *arena, const struct table *table,
					 struct slice position, struct slice original_key,
					 struct decoded_row *row);

/** Both of those. They are all null if @fragment is zeroed. */
static inline MUST_USE struct error *
decode_row(struct arena *arena, const struct column_demand *demand, struct fragment fragment,
	   struct decoded_row *row)
{
	struct slice original_key = decode_regulars(arena, demand, fragment.body, row);
	if (!demand->clustering)
		return NULL;
	return decode_clustering(arena, demand->table, fragment.position, original_key, row);
}
