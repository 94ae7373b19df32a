/*
 * cell_write.h: writing rows so that each cell keeps its stamp. It may be done any number of times.
 */
#pragma once
#include "cli/transfer/copy/selection.h"
#include "cli/transfer/remote/counters.h"

/** The updates of one column. */
struct column_statements {
	struct client_statement assign;
	struct client_statement prepend; /* If it is a list. */
	struct client_statement *pieces; /* If multi-cell: one that adds, or one for each field. */
};

struct cell_writer {
	const struct selection *selection; /* Of the source. */
	const struct shape *shape;	   /* Of the target. */
	int64_t started_at;
	struct client_statement inserts[PARTS];
	struct column_statements *columns;
	struct lookups lookups;
	struct counter_writer counters;
};

/** Yields. */
MUST_USE struct error *cell_writer_prepare(struct session *session, struct arena *arena,
					   const struct selection *selection,
					   const struct shape *shape, struct cell_writer *writer);
/** @rows are the selection's. Yields. */
MUST_USE struct error *cell_writer_write(const struct cell_writer *writer, struct session *session,
					 struct arena *arena, struct rows rows);

/* For list_write.c. */

/** A column of a row that is to be written. */
struct source_cell {
	const struct slice *row;
	size_t column;
	struct stamps stamps;
	struct stamp otherwise; /* Where there are no stamps. */
};

struct call cell_update(const struct cell_writer *writer, struct arena *arena,
			const struct source_cell *cell, const struct client_statement *statement,
			struct stamp stamp, struct slice value);
struct stamp cell_stamp_at(const struct source_cell *cell, size_t index);
/** Add the elements from @first up to @limit, with a call for each run that shares a stamp. */
void cell_add_elements(const struct cell_writer *writer, struct arena *arena,
		       const struct source_cell *cell, size_t first, size_t limit, call_vec *calls);
/** Yields. */
MUST_USE struct error *lists_write(const struct cell_writer *writer, struct session *session,
				   struct arena *arena, const struct source_cell *lists,
				   size_t count);
