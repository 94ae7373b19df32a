/* router.h: the HTTP port: who may ask, and which endpoint answers. */
#pragma once
#include "http/admin.h"

struct router {
	struct admin_target *target;
	const char *host_names; /* Allowed in Host beside addresses and localhost, with commas. */
	uint64_t timeout;	/* For slow clients. */
	struct tls *tls;	/* NULL for none. */
	bool requires_tls;
};

/** On core 0. @router outlives the server, which http_server_stop() ends. */
MUST_USE struct error *router_start(struct router *router, struct arena *arena,
				    struct address address, struct http_server **server);
