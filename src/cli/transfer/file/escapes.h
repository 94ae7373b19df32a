/*
 * escapes.h: the two formats that use backslashes, which are not CSV and which libcsv cannot read.
 */
#pragma once
#include "base/reader.h"
#include "cli/transfer/file/records.h"

/** Read up to the next separator or the end of @line, which fails if the field is not whole. */
struct slice escaped_field(struct arena *arena, const struct dialect *dialect, struct reader *line);
/** If no format was named and @line has the backslashes of one of these, its name; or NULL. */
const char *escapes_suspected(const struct dialect *dialect, struct slice line);
