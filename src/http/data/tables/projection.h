/* projection.h: the columns that a find gives. */
#pragma once
#include "http/data/call.h"

struct projected {
	const struct column *column;
	/* A copy whose type is that of the reply: a user type may have lost fields. */
	struct column shown;
};

typedef VEC(struct projected) table_projection;

/** From the call's "projection", in the table's order. */
MUST_USE struct error *table_projection_read(struct data_call *call, table_projection *projection);
/** Add "projectionSchema" to the call's status. */
void table_projection_put_schema(struct data_call *call, const table_projection *projection);
/** Add members to an open object, for the first of @values. */
void table_projection_put_row(struct arena *scratch, struct buffer *out,
			      const table_projection *projection, const struct slice *values);
