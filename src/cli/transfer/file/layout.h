/* layout.h: what the start of a file shows: its dialect, and which field is which column. */
#pragma once
#include "cli/transfer/file/records.h"
#include "cli/transfer/remote/shape.h"

/* The two columns that a rejects file adds. */
#define REJECTED_LINE "manto_line"
#define REJECTED_CAUSE "manto_cause"

/** What the user has said. Zeroed, nothing. */
struct layout_options {
	struct dialect dialect;
	const char *columns; /* Names with commas, as is the next. */
	const char *ignored;
	uint64_t skipped_lines;
};

enum {
	FIELD_IGNORED = -1,
	FIELD_UNKNOWN = -2,
};

struct file_layout {
	const struct shape *shape;
	const char *ignored;
	struct dialect dialect;
	/* For each field; JSON has none. One without a name is FIELD_UNKNOWN. */
	size_t count;
	const struct slice *names;
	int *columns;
	bool has_header;
};

/** Read up to the first record. Blocks. */
MUST_USE struct error *file_layout_read(struct arena *arena, struct lines *lines,
					const struct shape *shape,
					const struct layout_options *options,
					struct file_layout *layout);
/** The index of the column that @name names, or FIELD_IGNORED or FIELD_UNKNOWN. */
int file_layout_column(const struct file_layout *layout, struct slice name);
MAKES_ERROR struct error *file_layout_unknown(const struct file_layout *layout, struct arena *arena,
					      struct slice name);
