/* login.h: from a name and a password to a caller. One struct access for each shard. */
#pragma once
#include "query/access/caller.h"
#include "query/access/password.h"
#include "runtime/address.h"
#include "schema/schema.h"

#define FIRST_SUPERUSER "cassandra"

struct access;
struct audit_log;
struct cluster;

struct access_config {
	enum protection_level level;	/* The cluster's is the highest that any node asked for. */
	const char *superuser_password; /* May be NULL. */
	bool resets_superuser;
	const char *audit_directory; /* NULL for no audit log. */
	bool audits_without_logins;
	uint64_t audit_bytes_max;
};

/** On core 0. Fills @shards, one for each core. Borrows what it is given. Yields. */
void access_open(const struct access_config *config, struct cluster *const *clusters,
		 struct access **shards);
/** Once nothing uses any of them. */
void access_close(struct access **shards);

/** NULL if nothing is audited now. */
struct audit_log *access_audit_log(const struct access *access);
/** By the cluster, or by this node's settings while it has yet to tell the cluster. */
bool access_requires_login(const struct access *access);

struct credentials {
	struct slice name; /* Any bytes, like the password. */
	struct slice password;
	struct address client;
	/* They come with every request, as in HTTP, so the shard remembers them for a while. */
	bool are_repeated;
};

/**
 * The name in *@caller lives in @arena. ERROR_BAD_CREDENTIALS, ERROR_UNAUTHORIZED for the wrong
 * data centre, or ERROR_OVERLOADED after too many attempts. Yields unless they are remembered.
 */
MUST_USE struct error *access_login(struct access *access, struct arena *arena,
				    const struct credentials *credentials, struct caller *caller);
/** password_hash(), taking turns with the node's logins. Yields. */
struct password_hash access_hash_password(struct access *access, struct slice password);
