/* audit.h: a node's record of logins and of changes to the schema and the roles, in JSON lines. */
#pragma once
#include "query/access/login.h"

/** Makes no file until there is something to record. It belongs to core 0. Borrows @directory. */
struct audit_log *audit_log_new(const char *directory, uint64_t bytes_max);
/** NULL is ignored. */
void audit_log_free(struct audit_log *log);

struct audit_event {
	const char *type; /* Such as CREATE_TABLE. */
	struct caller caller;
	struct slice client_address; /* 4 or 16 bytes. */
	/* Each of the rest may be NULL. */
	const char *keyspace;
	const char *name;      /* Of the table, role ... */
	const char *operation; /* The statement or command. It must hold no secret. */
	const struct error *error;
	bool has_changed_nothing; /* For certain. */
};

/* Any shard may call these. A line that cannot be written goes to the node's log. They yield. */

/** Unless it changed nothing or was refused as unauthorized, returns once the line is on disk. */
void audit_change(struct access *access, struct arena *arena, const struct audit_event *event);
/** @claimed has no role if there is none of that name. */
void audit_login(struct access *access, struct arena *arena, const struct credentials *credentials,
		 struct caller claimed, const struct error *error);
