/*
 * tls_bridge.h: TLS for a library that reads and writes descriptors by itself. It is given one end
 * of a socket pair, and a bridge carries the plain bytes between the other end and the client.
 */
#pragma once
#include "base/list.h"
#include "runtime/tls.h"

/** The most that one takes. */
#define TLS_BRIDGE_BYTES_MAX (TLS_CONNECTION_BYTES_MAX + 16 * KIB)

/** One core's. A bridge outlasts the library's end while its client has bytes left to read. */
struct tls_bridges {
	struct list flowing;
	struct list stalled; /* By their clients, longest first. */
	size_t count;
	size_t count_max;
};

void tls_bridges_init(struct tls_bridges *bridges, size_t count_max);
/** Takes @client, which has accepted TLS. Returns the library's descriptor, or -1. Never yields. */
int tls_bridges_add(struct tls_bridges *bridges, struct socket *client);
/** Send what the clients take at once, and close them all. */
void tls_bridges_close(struct tls_bridges *bridges);
