/* clients.h: how the CQL port tells system_views.clients of its connections. */
#pragma once
#include "base/vec.h"
#include "runtime/address.h"

struct client {
	struct address address;
	uint8_t protocol_version; /* 0 before STARTUP. */
	const char *keyspace;	  /* NULL if none. */
	const char *role;	  /* NULL if it has not logged in. */
	bool is_ready;
	uint64_t request_count;
	const char *tls_protocol; /* These two are NULL without TLS. */
	const char *tls_cipher;
	VEC(struct slice) options; /* STARTUP's names and values in turn; any bytes. */
};

typedef VEC(struct client) client_vec;

/** Embed it. */
struct client_source {
	/* Add the running shard's connections, copied to @arena. Does not yield. */
	void (*list)(const struct client_source *source, struct arena *arena, client_vec *clients);
};
