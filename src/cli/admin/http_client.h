/* http_client.h: just enough HTTP to ask a node's admin port one question. */
#pragma once
#include "base/buffer.h"
#include "cli/client/login.h"
#include "runtime/tls.h"

enum {
	HTTP_DEFAULT_PORT = 8181
};

struct http_node {
	struct address address;
	struct tls *tls; /* NULL for none. */
	struct login login;
};

struct http_reply {
	unsigned status; /* 0 if there was no answer. */
	struct slice body;
};

/**
 * Waits for the answer as long as it takes. Any status but 200 is an error, with the node's reason.
 * The reply lives in @arena. Yields.
 */
MUST_USE struct error *http_call(struct arena *arena, const struct http_node *node,
				 const char *method, const char *target, struct slice body,
				 struct http_reply *reply);
/** Append @text as it must be spelled in a query. */
void url_put_escaped(struct buffer *out, const char *text);
