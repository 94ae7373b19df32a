/* arguments.h: the command lines of `manto import` and `manto export`. */
#pragma once
#include "cli/transfer/file/layout.h"
#include "cli/transfer/text/value_read.h"

enum transfer_kind {
	TRANSFER_LOAD = 1,
	TRANSFER_COPY = 2,
	TRANSFER_EXPORT = 4,
};

struct table_name {
	const char *keyspace;
	const char *table; /* NULL for all of them. */
};

struct transfer_options {
	enum transfer_kind kind;
	bool wants_help;
	struct endpoint target; /* Without its address, as is the source. */
	struct endpoint source;
	const char *host;
	const char *source_host;
	uint64_t threads;
	bool resumes;
	VEC(struct table_name) tables; /* One, except in a copy. */

	const char *path;
	struct layout_options layout;
	struct spelling spelling;
	const char *encoding;
	bool skips_nulls;

	bool overwrites;
	bool is_verbatim;

	bool skips_schema;
	bool verifies;
	bool only_verifies;
};

/** @argv[0] is the verb. Any error is the user's. */
MUST_USE struct error *transfer_options_read(struct arena *arena, int argc, char **argv,
					     struct transfer_options *options);
const char *transfer_usage(enum transfer_kind kind);
