/*
 * http_server.c: one core accepts connections and deals them out in turn. On each core a fiber
 * drives libmicrohttpd, and waits on the library's epoll set.
 */
#include "runtime/budget.h"
#include "runtime/mailbox.h"
#include "runtime/net.h"
#include "runtime/real/http_shard.h"

#define PLAIN_REFUSAL                                                                              \
	SLICE_LITERAL("HTTP/1.0 400 Bad Request\r\nContent-Type: application/json\r\n\r\n"         \
		      "{\"error\":\"this port needs TLS: use https, or manto --tls\"}\n")

enum {
	/* Of a core's memory: for connections, for large bodies and for unsent answers, each. */
	SHARE_DIVISOR = 24,
	SHARD_CONNECTIONS_MIN = 64,
	HOST_CONNECTIONS_MAX = 8192,
};

struct http_server {
	struct http_server_options options;
	struct listener *listener;
	struct wait_group acceptor;
	struct http_shard **shards; /* By core. */
};

struct arrival {
	struct http_server *server;
	struct socket *socket;
};

/* -1 if there is no room for it. */
static int
descriptor_for_library(struct http_shard *shard, struct socket *socket)
{
	if (shard->options->tls == NULL)
		return real_take_descriptor(socket);
	socket_accept_tls(socket, shard->options->tls, PLAIN_REFUSAL);
	return tls_bridges_add(&shard->bridges, socket);
}

/* At the limit a new client takes the place of the one that has been silent longest. */
static void
adopt(void *arg)
{
	const struct arrival *arrival = arg;
	struct http_shard *shard = arrival->server->shards[core_index()];
	if (shard->connection_count >= shard->connections_max && !http_drop_slowest_client(shard)) {
		socket_close(arrival->socket);
		return;
	}
	shard->newcomer = socket_peer_address(arrival->socket);
	int descriptor = descriptor_for_library(shard, arrival->socket);
	if (descriptor < 0)
		return;
	struct sockaddr_storage unused = {.ss_family = AF_INET};
	/* It closes the descriptor if it fails. */
	MHD_add_connection(shard->daemon, descriptor, (struct sockaddr *)&unused, sizeof(unused));
	watch_wake(&shard->watch);
	fiber_yield();
}

static void
accept_clients(void *arg)
{
	struct arrival arrival = {arg};
	for (unsigned turn = 0; (arrival.socket = listener_accept(arrival.server->listener));
	     turn++)
		core_call(turn % core_count(), adopt, &arrival);
}

static uint64_t
next_deadline(struct http_shard *shard)
{
	uint64_t deadline = http_drop_slow_clients(shard);
	MHD_UNSIGNED_LONG_LONG timeout_ms;
	if (MHD_get_timeout(shard->daemon, &timeout_ms) != MHD_YES)
		return deadline;
	return MIN(deadline, deadline_after(timeout_ms * MILLISECOND));
}

static void
drive(void *arg)
{
	struct http_shard *shard = arg;
	while (!shard->finished) {
		shard->watch.readable = false;
		MHD_run(shard->daemon);
		uint64_t deadline = next_deadline(shard);
		if (deadline <= clock_monotonic_ns())
			fiber_yield();
		else
			watch_wait_readable(&shard->watch, deadline);
	}
	/* Let the last responses out: one run resumes a connection, and the next writes. */
	MHD_run(shard->daemon);
	MHD_run(shard->daemon);
}

static struct error *
start_shard(void *arg, struct arena *arena)
{
	struct http_server *server = arg;
	struct http_shard *shard = xcalloc(1, sizeof(*shard));
	shard->options = &server->options;
	list_init(&shard->awaited);
	shard->share = shard->body_bytes.available = budget_limit() / SHARE_DIVISOR;
	size_t affordable = shard->share / (HTTP_CONNECTION_BYTES +
					    (server->options.tls ? TLS_BRIDGE_BYTES_MAX : 0));
	shard->connections_max =
		MAX(MIN(affordable, HOST_CONNECTIONS_MAX / core_count()), SHARD_CONNECTIONS_MIN);
	tls_bridges_init(&shard->bridges, 2 * shard->connections_max);
	/* To write the Date header, all cores would take the C library's one lock on time zones. */
	unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET |
			 MHD_USE_SUPPRESS_DATE_NO_CLOCK;
	/* Its own limit leaves room for those that have been dropped and are not yet closed. */
	shard->daemon = MHD_start_daemon(
		flags, 0, NULL, NULL, http_on_progress, shard, MHD_OPTION_NOTIFY_COMPLETED,
		http_on_completed, shard, MHD_OPTION_NOTIFY_CONNECTION, http_on_connection, shard,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, HTTP_CONNECTION_POOL_BYTES,
		MHD_OPTION_CONNECTION_LIMIT, 2 * (unsigned)shard->connections_max, MHD_OPTION_END);
	if (shard->daemon == NULL) {
		free(shard);
		return error_new(arena, ERROR_SERVER, "cannot serve HTTP on %s",
				 address_format(server->options.address).text);
	}
	shard->watch.descriptor =
		MHD_get_daemon_info(shard->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	wait_group_spawn(&shard->driver, FIBER_FOREGROUND, drive, shard);
	server->shards[core_index()] = shard;
	return NULL;
}

static void
stop_shard(void *arg)
{
	struct http_shard *shard = ((struct http_server *)arg)->shards[core_index()];
	if (shard == NULL)
		return;
	shard->refusing = true;
	wait_group_wait(&shard->handlers);
	shard->finished = true;
	watch_wake(&shard->watch);
	wait_group_wait(&shard->driver);
	watch_leave_loop(&shard->watch);
	MHD_stop_daemon(shard->daemon);
	tls_bridges_close(&shard->bridges);
	free(shard);
}

struct error *
http_server_start(struct arena *arena, const struct http_server_options *options,
		  struct http_server **started)
{
	struct listener *listener;
	TRY(listener_open(arena, options->address, &listener));
	struct http_server *server = xmalloc(sizeof(*server));
	*server = (struct http_server){*options, listener};
	server->shards = xcalloc(core_count(), sizeof(struct http_shard *));
	struct error *error = core_try_all(arena, start_shard, server);
	if (error != NULL) {
		http_server_stop(server);
		return error;
	}
	wait_group_spawn(&server->acceptor, FIBER_FOREGROUND, accept_clients, server);
	*started = server;
	return NULL;
}

void
http_server_stop(struct http_server *server)
{
	if (server == NULL)
		return;
	listener_shutdown(server->listener);
	wait_group_wait(&server->acceptor);
	listener_close(server->listener);
	core_call_all(stop_shard, server);
	free(server->shards);
	free(server);
}
