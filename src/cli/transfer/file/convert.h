/* convert.h: from a record to a row of the table. Any core may call it. */
#pragma once
#include "cli/transfer/file/layout.h"
#include "cli/transfer/text/value_read.h"

/** Set the first three. */
struct converter {
	const struct file_layout *layout;
	struct spelling spelling;
	bool skips_nulls;

	/* Hashes of recent keys, each with one of what its timestamps lost; NULL if none can. */
	_Atomic uint64_t *recent_keys;
	_Atomic bool has_dropped_digits;
	_Atomic bool has_dropped_key_digits;
};

void converter_open(struct converter *converter);
void converter_close(struct converter *converter);
/** Whether it is a row of a spreadsheet that has nothing in it. */
bool record_is_empty(const struct record *record);
/**
 * A row for each of @records, where what it does not name is unset. For one that is rejected there
 * is none, and @causes gets the reason. Yields.
 */
struct rows convert_records(struct converter *converter, struct arena *arena,
			    const struct record *records, size_t count, const char **causes);
