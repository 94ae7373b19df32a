/* tls.h: TLS 1.2 and 1.3 beneath the socket calls of net.h. */
#pragma once
#include "runtime/net.h"

/** The most that TLS adds to a connection, which it does in a handshake. */
#define TLS_CONNECTION_BYTES_MAX (80 * KIB)

/** The files are PEM. The text outlives the struct tls. */
struct tls_options {
	const char *certificate;  /* With its chain after it. A client may have none. */
	const char *key;	  /* NULL if it is in the certificate's file. */
	const char *key_password; /* NULL unless the key is encrypted. */
	const char *authorities;  /* NULL for the system's. */
	bool checks_peer;	  /* It must have a certificate from one of the authorities, */
	bool checks_address;	  /* and that must be for its address or name. */
	bool is_mutual;	    /* Its peers have the same authorities, so it must pass them too. */
	bool admits_plain;  /* An accepted connection may do without TLS. */
	bool logs_failures; /* Of handshakes, one a second at most. */
};

/** What was read from the files. All cores share it. */
struct tls;

/* These block, and need no running core. Errors name the file. */

MUST_USE struct error *tls_open(struct arena *arena, const struct tls_options *options,
				struct tls **tls);
/** Read the files again, for the connections to come. After an error nothing has changed. */
MUST_USE struct error *tls_reload(struct tls *tls, struct arena *arena);
/** Whether any file differs from when it was last read or asked about. */
bool tls_files_have_changed(struct tls *tls);
/** Fail if the authorities in @insiders accept what one in @outsiders signs. */
MUST_USE struct error *tls_check_apart(struct arena *arena, const char *insiders,
				       const char *outsiders);
/** The subject of the certificate in use, and when it expires. */
const char *tls_describe(struct tls *tls, struct arena *arena);
/** Expect the server at @address to prove @name, not the address. Before the first connection. */
void tls_expect_name(struct tls *tls, struct address address, const char *name);
/** Once its sockets are closed. NULL is ignored. */
void tls_close(struct tls *tls);

/*
 * After either of these two, a write that takes less than all must be followed by one that begins
 * with the rest. Both do nothing if @tls is NULL.
 */

/**
 * Take the server's part. The handshake happens in the first reads. A peer that speaks without TLS
 * is sent @plain_refusal, which outlives the socket, unless it is admitted. Never yields.
 */
void socket_accept_tls(struct socket *socket, struct tls *tls, struct slice plain_refusal);
/** Take the client's part, and shake hands. Its failure is EPROTO. Yields. */
MUST_USE struct error *socket_connect_tls(struct socket *socket, struct arena *arena,
					  struct tls *tls, uint64_t deadline);
bool socket_is_in_handshake(const struct socket *socket);
/** Static names, or NULL for a socket that is plain or in its handshake. */
const char *socket_tls_protocol(const struct socket *socket);
const char *socket_tls_cipher(const struct socket *socket);
