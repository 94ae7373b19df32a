/* scan.h: the rows that a SELECT's restrictions admit, one by one, in bounded memory. */
#pragma once
#include "query/restrictions/filter.h"
#include "query/restrictions/partitions.h"
#include "query/select/paging.h"

enum scan_step {
	SCAN_ROW,
	SCAN_PAUSE, /* Between two reads: a chance to end the page without a row. */
	SCAN_END,
};

struct scan {
	/* The current row. Its arena, which also gets the errors, lasts until the next step. */
	struct expr_context row;
	struct progress progress; /* Covers the current row. */
	struct progress before;	  /* Ends just before it. Kept only for GROUP BY. */

	const struct select *select;
	struct query_service *service;
	struct request *request;
	struct read_command command;
	struct partitions partitions; /* Those named and not yet finished. */
	struct read_ahead *ahead;     /* NULL unless they are read side by side. */
	struct search_scan *search;   /* NULL unless the select searches. */
	struct filter filter;
	struct decoded_row decoded;
	bool drops_rows;
	uint32_t rows_ahead; /* How many to read at least, if it drops rows. */

	bool ended;
	bool reads_nothing; /* Cassandra too would see that it has ended before it began. */
	bool has_chunk;
	struct read_result chunk;
	struct image_reader image;

	/* A read by key begins in the request's arena, so that a point read needs no malloc. */
	struct arena *chunk_arena;
	struct scan_memory *memory; /* For the later ones; NULL until then. */
	bool has_had_row;

	const size_t *kept_bytes; /* Of results so far. The caller sets it after opening. */
	bool has_place;		  /* Among the service's large reads. */
};

/** Bind the restrictions, and start after @progress. Close it even after an error. */
MUST_USE struct error *scan_open(struct scan *scan, const struct select *select,
				 struct query_service *service, struct request *request,
				 const struct progress *progress, uint32_t per_partition_limit);
void scan_close(struct scan *scan);

/** @wanted is how many more rows the caller may take, and at least 1. Yields. */
MUST_USE struct error *scan_next(struct scan *scan, uint32_t wanted, enum scan_step *step);

/** Pass over the rest of the current row's partition. */
static inline void
scan_skip_partition(struct scan *scan)
{
	scan->progress.cursor.position = SLICE_NULL;
}

/**
 * Pass over the rows that were read with the current one, which is the first of them, and return
 * how many they are. Only if nothing is filtered or searched.
 */
static inline uint32_t
scan_skip_chunk(struct scan *scan)
{
	scan->image = image_reader_of(SLICE_EMPTY);
	return scan->chunk.rows - 1;
}

/** At a first row: a guess at the stored bytes of the next @wanted. 0 if it drops rows. */
uint64_t scan_bytes_ahead(const struct scan *scan, uint32_t wanted);

/** Whether it is certain, without another read, that no row follows the current one. */
bool scan_is_at_last_row(const struct scan *scan);
