/* commands.h: the one table of the Data API's commands. */
#pragma once
#include "http/data/call.h"

/** What the path names. */
enum data_target {
	DATA_ON_DATABASE,
	DATA_ON_KEYSPACE,
	DATA_ON_COLLECTION,
	DATA_ON_TABLE,
};

/** Bits: the permissions that a command takes, beyond a login. */
enum data_need {
	DATA_NEEDS_LOGIN = 0,
	DATA_NEEDS_SELECT = 1 << 0,
	DATA_NEEDS_MODIFY = 1 << 1,
	DATA_NEEDS_CREATE = 1 << 2,
	DATA_NEEDS_ALTER = 1 << 3,
	DATA_NEEDS_DROP = 1 << 4,
};

/** Fills in the call's reply. Yields. */
typedef MUST_USE struct error *data_command_fn(struct data_call *call);

struct data_command {
	const char *name; /* NULL ends the table. */
	enum data_target target;
	unsigned needs;
	data_command_fn *run;
	/* The members that it and its "options" may have, with spaces between. NULL for none. */
	const char *fields;
	const char *options;
};

extern const struct data_command data_commands[];

MUST_USE struct error *data_command_find(struct arena *arena, enum data_target target,
					 struct slice name, const struct data_command **command);

/** The option of its table, among the extensions, that holds a collection's settings. */
#define COLLECTION_EXTENSION "collection"

static inline bool
table_is_collection(const struct table *table)
{
	return option_map_get(table->options.extensions, COLLECTION_EXTENSION) != NULL;
}
