/* gatekeeper.h: who may use the HTTP port, and each of its admin verbs. */
#pragma once
#include "http/router.h"

/** Refuse a request that a web page has made its browser send. On any shard. */
MUST_USE struct error *gatekeeper_check_browser(const struct router *router,
						const struct http_exchange *exchange);
/** Log the request in, unless @access is public, and refuse it unless it has that. Yields. */
MUST_USE struct error *gatekeeper_admit(const struct admin_target *target, enum admin_access access,
					const struct http_exchange *exchange,
					struct caller *caller);
/** Record a call of a verb that changes something, with its @error if any. Yields. */
void gatekeeper_audit(const struct admin_call *call, const struct error *error);
