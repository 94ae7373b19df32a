/* login.h: who sent an HTTP request. */
#pragma once
#include "query/access/login.h"
#include "runtime/http_server.h"

/**
 * From `Token: Cassandra:<base64 name>:<base64 password>`, its older name X-Cassandra-Token, or
 * Basic authorization. Anonymous if the node requires no login, whatever was sent. @access is the
 * running shard's. Errors are as access_login()'s: answer ERROR_BAD_CREDENTIALS with 401 and
 * ERROR_OVERLOADED with 429. Yields, except for credentials that it has lately verified.
 */
MUST_USE struct error *http_login(struct access *access, const struct http_exchange *exchange,
				  struct caller *caller);
