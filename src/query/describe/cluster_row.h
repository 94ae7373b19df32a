/* cluster_row.h: the one row of DESCRIBE CLUSTER. */
#pragma once
#include "cluster/cluster.h"
#include "query/statement.h"

/** The columns; range_ownership is among them if @keyspace, which may be NULL, is a user's. */
struct column_specs cluster_row_columns(struct arena *arena, const char *keyspace);
MUST_USE struct error *cluster_row_put(struct buffer *rows, struct arena *arena,
				       const struct cluster *cluster, const char *keyspace);
