/* http_server.h: HTTP/1.1 on every core of a real host, within each one's memory budget. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "runtime/address.h"

/** One request and its response. All of it lasts until the handler returns. */
struct http_exchange {
	struct arena *arena;
	struct address peer;
	const char *method;
	const char *path; /* Decoded, without the query. */
	struct slice body;

	unsigned status;	     /* 200 unless the handler changes it. */
	const char *content_type;    /* application/json unless the handler changes it. */
	const char *security_policy; /* For a page: a literal for Content-Security-Policy. */
	struct buffer response;
};

/** NULL if absent. Header names match in either case. */
const char *http_header(const struct http_exchange *exchange, const char *name);
const char *http_query_parameter(const struct http_exchange *exchange, const char *name);
/** The name of the query's parameter number @index, from 0; NULL past the last. */
const char *http_query_name(const struct http_exchange *exchange, size_t index);
/** Whether the client has closed its side. A system call, for work that takes long. */
bool http_client_has_left(const struct http_exchange *exchange);

/** Runs in a fiber of its own, on the connection's core, and may yield. */
typedef void http_handler(void *context, struct http_exchange *exchange);

struct http_server_options {
	struct address address;
	size_t (*body_bytes_max)(const char *path); /* A longer body gets 413. */
	/* A client has this long for each of: the next headers, the body, reading the answer. */
	uint64_t timeout;
	/* Like the handler, but before a large body is given memory. False if it has answered. */
	bool (*admits)(void *context, struct http_exchange *exchange);
	http_handler *handler;
	void *context;
	struct tls *tls; /* Borrowed; NULL for none. */
};

struct http_server;

/** Yields. */
MUST_USE struct error *http_server_start(struct arena *arena,
					 const struct http_server_options *options,
					 struct http_server **server);
/** Wait for the running handlers, then close and free everything. NULL is ignored. Yields. */
void http_server_stop(struct http_server *server);
