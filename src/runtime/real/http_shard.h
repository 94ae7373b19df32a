/* http_shard.h: one core's part of the HTTP server. Private to the real back end. */
#pragma once
#include <microhttpd.h>

#include "runtime/http_server.h"
#include "runtime/real/tls_bridge.h"
#include "runtime/real/watch.h"

/** The library's buffer for a connection, cleared for each request. It bounds the headers. */
#define HTTP_CONNECTION_POOL_BYTES (16 * KIB)
/** With a small body or answer. */
#define HTTP_CONNECTION_BYTES (2 * HTTP_CONNECTION_POOL_BYTES)

struct http_shard {
	const struct http_server_options *options;
	struct MHD_Daemon *daemon;
	struct watch watch; /* On the library's epoll set. */
	struct wait_group driver;
	struct wait_group handlers;
	bool refusing;
	bool finished;

	struct address newcomer; /* The peer of the connection that is being added. */
	size_t connection_count;
	size_t connections_max; /* Also bounds the handlers, as each connection runs one. */
	struct tls_bridges bridges;
	struct list awaited; /* Connections whose client has the next move, longest first. */

	size_t share; /* Of memory: for large bodies, and again for unsent answers. */
	struct semaphore body_bytes;
	size_t unsent_bytes;
};

/* The library's callbacks, whose context is the shard. */
void http_on_connection(void *context, struct MHD_Connection *library, void **state,
			enum MHD_ConnectionNotificationCode change);
enum MHD_Result http_on_progress(void *context, struct MHD_Connection *library, const char *path,
				 const char *method, const char *version, const char *part,
				 size_t *part_length, void **state);
void http_on_completed(void *context, struct MHD_Connection *library, void **state,
		       enum MHD_RequestTerminationCode reason);

/** Cut off the clients that are late, and return when to look again. */
uint64_t http_drop_slow_clients(struct http_shard *shard);
/** Cut off the client that has been awaited longest. False if there is none. */
bool http_drop_slowest_client(struct http_shard *shard);
