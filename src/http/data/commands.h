/* commands.h: the one table of the Data API's commands. */
#pragma once
#include "http/data/reply.h"
#include "schema/collection.h"
#include "schema/permission.h"

/** What the path names. */
enum data_target {
	DATA_ON_DATABASE,
	DATA_ON_KEYSPACE,
	DATA_ON_COLLECTION,
	DATA_ON_TABLE,
};

/**
 * Bits: the permissions that a command takes. On a collection or a table they are checked before
 * it runs. Elsewhere its arguments name the resource, and the statement that it runs checks them.
 */
enum data_need {
	DATA_NEEDS_LOGIN = 0,
	DATA_NEEDS_SELECT = PERMISSION_SELECT,
	DATA_NEEDS_MODIFY = PERMISSION_MODIFY,
	DATA_NEEDS_CREATE = PERMISSION_CREATE,
	DATA_NEEDS_ALTER = PERMISSION_ALTER,
	DATA_NEEDS_DROP = PERMISSION_DROP,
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
