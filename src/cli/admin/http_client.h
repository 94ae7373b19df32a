/* http_client.h: just enough HTTP to ask a node's admin port one question. */
#pragma once
#include "base/buffer.h"
#include "runtime/net.h"

struct http_reply {
	unsigned status;
	struct slice body;
};

/** Waits for the answer as long as it takes. The reply lives in @arena. Yields. */
MUST_USE struct error *http_call(struct arena *arena, struct address server, const char *method,
				 const char *target, struct http_reply *reply);
/** Append @text as it must be spelled in a query. */
void url_put_escaped(struct buffer *out, const char *text);
