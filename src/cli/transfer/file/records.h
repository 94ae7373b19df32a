/* records.h: cutting lines into records, and records into fields. */
#pragma once
#include <csv.h>

#include "base/vec.h"
#include "cli/transfer/file/lines.h"

enum file_format {
	FORMAT_UNSAID, /* Read as CSV, unless its backslashes look like one of the next two. */
	FORMAT_CSV,
	FORMAT_CQLSH,
	FORMAT_POSTGRES, /* Its text format. */
	FORMAT_JSONL,
};

/** Whether an apostrophe before a formula is the guard of csv_write.h. */
enum guarding {
	GUARDS_UNSAID,
	GUARDS_DROPPED,
	GUARDS_KEPT,
	GUARDS_IF_EXPORTED, /* In a record that is spelled as export does it; otherwise in doubt. */
	GUARDS_IN_DOUBT,
};

struct dialect {
	enum file_format format;
	char separator;
	const char *null_word; /* Besides an empty field. May be NULL. */
	bool is_padded;	       /* Spaces around a field that has no quotes are not part of it. */
	enum guarding guarding;
};

struct record {
	uint64_t line; /* Its first; 0 at the end of the file. */
	size_t bytes;
	const struct slice *fields; /* A line of JSON is one. */
	size_t count;
	const char *fault; /* If it cannot be cut into fields, why; its lines are then the field. */
	bool has_doubtful_guard;
};

/** Set the dialect. */
struct splitter {
	struct dialect dialect;
	bool is_open;
	struct csv_parser parser;
	struct arena *arena;
	VEC(struct slice) fields;
	bool has_ended_record;
	struct buffer text;
};

void splitter_close(struct splitter *splitter);
/** The next that is not blank, in @arena. Fails if the rest cannot be read. Blocks. */
MUST_USE struct error *splitter_next(struct splitter *splitter, struct lines *lines,
				     struct arena *arena, struct record *record);
/** The fields of one @line, up to a fault if it has one. */
struct record split_line(struct arena *arena, struct dialect dialect, struct slice line);
