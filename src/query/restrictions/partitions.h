/* partitions.h: which partitions a WHERE clause selects, given a request's values. */
#pragma once
#include "query/restrictions/values.h"
#include "row/key.h"

/** The one partition, where the restrictions have partition_terms. */
static inline MUST_USE struct error *
restrictions_bind_partition(const struct restrictions *restrictions,
			    const struct expr_context *context, struct slice *partition)
{
	const struct table *table = restrictions->table;
	struct slice *values;
	TRY(key_terms_bind(restrictions->partition_terms, table->columns,
			   table->partition_key_count, context, &values));
	return partition_encode(context->arena, restrictions->partitioner, table, values,
				partition);
}

struct partitions {
	const struct slice *items;
	size_t count;
};

/** Where the restrictions name partitions: those, in the order of their values. */
MUST_USE struct error *restrictions_bind_partitions(const struct restrictions *restrictions,
						    const struct expr_context *context,
						    struct partitions *partitions);
/** Otherwise the keys to scan, unless @is_empty. */
MUST_USE struct error *restrictions_bind_key_range(const struct restrictions *restrictions,
						   const struct expr_context *context,
						   struct key_range *keys, bool *is_empty);
