/* change.h: a statement with a request's values, and the cells and tombstones that it makes. */
#pragma once
#include "query/modify/modify.h"
#include "query/modify/stored_rows.h"
#include "query/restrictions/partitions.h"
#include "row/mutation.h"
#include "row/search/nearest.h"
#include "row/search/write_limit.h"

/** What the statements of one request share. */
struct write {
	struct query_service *service;
	struct request *request;
	bool is_batch;
	bool is_conditional;
	int64_t timestamp;    /* For statements that have none. */
	size_t bytes;	      /* Roughly what they write. It is held to MUTATION_MAX_BYTES. */
	size_t cells_visited; /* By the operations that read their rows. */
	struct list_clock list_clock;
	cell_list cells; /* Room that each row uses in turn. */
	bool has_warned_of_future;
};

struct change {
	const struct modify *modify;
	struct expr_context context;
	struct partitions partitions; /* None if it changes nothing. */
	struct row_keys rows;
	struct position_ranges ranges;
	int64_t timestamp; /* NO_TIMESTAMP if it has none. */
	uint32_t ttl;
	/* As in Cassandra, it does not count if no row is named or a condition fails. */
	struct error *bad_using;
};

/** Take @term's value, unless that is unset. */
MUST_USE struct error *write_bind_timestamp(struct write *write, const struct expr *term,
					    const struct slice *values, int64_t *timestamp);
/**
 * Settle the default timestamp: the batch's if it is set already, the client's, or the server's.
 */
void write_choose_timestamp(struct write *write);
MAKES_ERROR struct error *write_too_large(const struct write *write);
MUST_USE struct error *write_check_large(const struct write *write, const struct table *table,
					 const struct mutation *mutation);

/** Refuse a mutation that is too large, or has a value that an index or a view cannot take. */
static inline MUST_USE struct error *
write_check_mutation(const struct write *write, const struct table *table,
		     const struct mutation *mutation)
{
	if (unlikely(table->index_count > 0)) {
		TRY(nearest_check_mutation(write->request->arena, table, mutation));
		TRY(entries_check_mutation(write->request->arena, table, mutation));
	}
	return likely(mutation->bytes.len <= PLAIN_INDEX_VALUE_MAX_BYTES)
		       ? NULL
		       : write_check_large(write, table, mutation);
}

static inline int64_t
change_timestamp(const struct change *change, const struct write *write)
{
	return change->timestamp != NO_TIMESTAMP ? change->timestamp : write->timestamp;
}

/** Yields if it adds to a row whose size is due to be checked. */
MUST_USE struct error *change_bind(struct write *write, const struct modify *modify,
				   const struct slice *values, struct change *change);
/** Add the change to one partition's @builder. @stored is NULL unless the statement needs it. */
MUST_USE struct error *change_apply(struct write *write, const struct change *change,
				    const struct stored_rows *stored,
				    struct mutation_builder *builder);
