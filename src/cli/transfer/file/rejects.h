/* rejects.h: the rows that did not load, as a file that can be mended and loaded in its turn. */
#pragma once
#include <stdio.h>

#include "cli/transfer/file/layout.h"

/** Set the first three. The file is made for the first row, and never over another. */
struct rejects {
	const struct file_layout *layout;
	const struct lines *input;
	const char *stem; /* Its name, without the extension. */
	char *path;
	FILE *file;
	uint64_t count;
};

/** Write @record with its fault, and show the first few. */
MUST_USE struct error *rejects_add(struct rejects *rejects, struct arena *arena,
				   const struct record *record, const char *cause);
MUST_USE struct error *rejects_sync(struct rejects *rejects, struct arena *arena);
void rejects_close(struct rejects *rejects);
