/* internal_table.h: tables in no schema, with one row of a few blobs in each partition. */
#pragma once
#include "storage/store.h"

enum {
	INTERNAL_TABLE_COLUMNS = 3 /* Their ids count from 0. */
};

/** The caller holds its one reference. */
struct table *internal_table_new(const char *name, struct uuid id, uint64_t generation);

/** @cells are in the order of their columns. */
struct mutation internal_row_put(struct arena *arena, const struct table *table,
				 struct slice partition, const struct cell *cells, size_t count);
struct mutation internal_row_delete(struct arena *arena, const struct table *table,
				    struct slice partition, int64_t timestamp);

/** Fill @cells, by column, with the live ones. The others get a null value. Yields. */
MUST_USE struct error *internal_row_get(struct store *store, struct arena *arena,
					const struct table *table, struct slice partition,
					struct cell cells[INTERNAL_TABLE_COLUMNS]);

/** A partition, and its cells by column. */
struct internal_row {
	struct slice partition;
	struct cell cells[INTERNAL_TABLE_COLUMNS];
};

/** Walks the rows in keys, a page at a time. Set the first three fields. */
struct internal_scan {
	struct store *store;
	const struct table *table;
	struct key_range keys;

	VEC(struct internal_row) page; /* May be empty. Valid until the next page. */
	bool finished;		       /* This page is the last. */
	struct read_cursor after;
	struct arena arena;
};

/** Yields. */
MUST_USE struct error *internal_scan_next(struct internal_scan *scan, struct arena *arena);
/** For SCOPED(). */
void internal_scan_end(struct internal_scan *scan);
