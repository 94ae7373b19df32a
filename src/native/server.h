/* server.h: the CQL port of one node. */
#pragma once
#include "base/error.h"
#include "runtime/address.h"

struct native_server;
struct query_service;

#define NATIVE_DEFAULT_REQUEST_BYTES_MAX (16 * MIB)
#define NATIVE_DEFAULT_CONNECTIONS_MAX 32768

struct native_options {
	struct address address;
	size_t memory_bytes; /* For requests and responses under way, on all shards together. */
	size_t request_bytes_max; /* native_transport_max_frame_size; at most 1 GiB. */
	size_t connections_max;	  /* native_transport_max_concurrent_connections */
	struct tls *tls;	  /* Borrowed; NULL for none. */
};

/**
 * Listen, and serve on every shard. @services has one for each shard, and they outlive the server.
 * Call it and native_server_stop() on the same core. Yields.
 */
MUST_USE struct error *native_server_start(struct arena *arena,
					   const struct native_options *options,
					   struct query_service *const *services,
					   struct native_server **server);
/** Answer the requests under way, close every connection and free @server. Yields. */
void native_server_stop(struct native_server *server);
