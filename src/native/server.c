#include "native/server.h"

#include "native/events.h"
#include "native/exchange.h"
#include "native/intake.h"
#include "native/warden.h"
#include "query/service.h"
#include "runtime/budget.h"
#include "runtime/runtime.h"
#include "runtime/tls.h"

enum {
	NODE_REQUESTS_MAX = 6144, /* Well below FIBERS_MAX. */
	SHARD_REQUESTS_MAX = 2048,
	SURPLUS_CONNECTIONS_MAX = 64,
};

/* A server error on stream 0, in version 4, for the first request of a client without TLS. */
#define PLAIN_REFUSAL SLICE_LITERAL("\x84\0\0\0\0\0\0\0\x19\0\0\0\0\0\x13This port needs TLS")

/** Only the core that listens changes it, once the shards are there. */
struct native_server {
	struct native_options options;
	struct query_service *const *services; /* Only while starting. */
	struct listener *listener;
	unsigned home_core;
	struct wait_group acceptor;
	struct wait_group clients;
	size_t clients_of_shard[CORES_MAX];
	struct native_shard *shards[CORES_MAX];
};

/** Carries an accepted socket to its shard, and the news of its end back. */
struct handover {
	struct core_message message;
	struct native_server *server;
	struct socket *socket;
	unsigned shard;
	bool surplus;
};

static void
forget_client(struct core_message *message)
{
	struct handover *handover = container_of(message, struct handover, message);
	handover->server->clients_of_shard[handover->shard]--;
	wait_group_done(&handover->server->clients);
	free(handover);
}

static void
adopt_client(struct core_message *message)
{
	struct handover *handover = container_of(message, struct handover, message);
	struct native_server *server = handover->server;
	message->deliver = forget_client;
	socket_accept_tls(handover->socket, server->options.tls, PLAIN_REFUSAL);
	connection_open(server->shards[handover->shard], handover->socket, handover->surplus,
			server->home_core, message);
}

static unsigned
least_busy_shard(const struct native_server *server)
{
	unsigned best = 0;
	for (unsigned shard = 1; shard < core_count(); shard++)
		if (server->clients_of_shard[shard] < server->clients_of_shard[best])
			best = shard;
	return best;
}

static void
accept_clients(void *arg)
{
	struct native_server *server = arg;
	size_t limit = server->options.connections_max;
	for (struct socket *socket; (socket = listener_accept(server->listener)) != NULL;) {
		if (server->clients.pending >= limit + SURPLUS_CONNECTIONS_MAX) {
			socket_close(socket);
			continue;
		}
		struct handover *handover = xmalloc(sizeof(*handover));
		*handover = (struct handover){
			.message.deliver = adopt_client,
			.server = server,
			.socket = socket,
			.shard = least_busy_shard(server),
			.surplus = server->clients.pending >= limit,
		};
		server->clients_of_shard[handover->shard]++;
		wait_group_add(&server->clients);
		core_post(handover->shard, &handover->message);
	}
}

static void
add_counters(struct native_shard *shard)
{
	struct counters *counters = core_counters();
	counters_add(counters, "native_connections", COUNTER_GAUGE, &shard->open_connections);
	counters_add(counters, "native_in_flight_requests", COUNTER_GAUGE,
		     &shard->requests_in_flight);
	counters_add(counters, "native_in_flight_bytes", COUNTER_GAUGE, &shard->request_bytes);
	counters_add(counters, "native_unsent_bytes", COUNTER_GAUGE, &shard->response_bytes);
	counters_add(counters, "native_requests", COUNTER_TOTAL, &shard->requests_total);
	counters_add(counters, "native_errors", COUNTER_TOTAL, &shard->errors_total);
	counters_add(counters, "native_overloads", COUNTER_TOTAL, &shard->overloads_total);
	counters_add(counters, "native_dropped_connections", COUNTER_TOTAL, &shard->dropped_total);
}

static struct client
describe_client(const struct connection *connection, struct arena *arena)
{
	struct client client = {
		.address = connection->peer,
		.protocol_version = connection->version,
		.keyspace = connection->keyspace ? arena_strdup(arena, connection->keyspace) : NULL,
		.role = connection->caller.name ? arena_strdup(arena, connection->caller.name)
						: NULL,
		.is_ready = connection->stage == STAGE_READY,
		.request_count = connection->requests_total,
		.tls_protocol = socket_tls_protocol(connection->socket),
		.tls_cipher = socket_tls_cipher(connection->socket),
	};
	struct reader options = reader_of(arena_copy(arena, buffer_slice(&connection->options)));
	for (size_t left = (size_t)reader_be16(&options) * 2; left > 0; left--)
		vec_push(arena, &client.options, reader_bytes(&options, reader_be16(&options)));
	return client;
}

static void
list_clients(const struct client_source *source, struct arena *arena, client_vec *clients)
{
	struct native_shard *shard = container_of(source, struct native_shard, clients);
	list_for_each(link, &shard->connections)
		vec_push(arena, clients,
			 describe_client(container_of(link, struct connection, link), arena));
}

static void
open_shard(void *arg)
{
	struct native_server *server = arg;
	const struct native_options *options = &server->options;
	/* A third each for requests that are arriving, those in flight, and responses. */
	size_t budget = MAX(options->memory_bytes / core_count() / 3, MIB);
	size_t requests_max = MIN(NODE_REQUESTS_MAX / core_count(), SHARD_REQUESTS_MAX);
	struct native_shard *shard = xmalloc(sizeof(*shard));
	*shard = (struct native_shard){
		.service = server->services[core_index()],
		.request_bytes_max = options->request_bytes_max,
		.requests_max = MIN(requests_max, budget_requests_max()),
		.budget_bytes = budget,
		.receiving_room = MAX(budget, options->request_bytes_max + ENVELOPE_HEADER_BYTES),
	};
	list_init(&shard->connections);
	list_init(&shard->queue);
	list_init(&shard->awaiting_room);
	shard->clients.list = list_clients;
	shard->service->clients = &shard->clients;
	add_counters(shard);
	events_start(shard);
	wait_group_spawn(&shard->fibers, FIBER_FOREGROUND, intake_run, shard);
	wait_group_spawn(&shard->fibers, FIBER_FOREGROUND, warden_run, shard);
	server->shards[core_index()] = shard;
}

static void
drain_shard(void *arg)
{
	struct native_server *server = arg;
	struct native_shard *shard = server->shards[core_index()];
	shard->stopping = true;
	wait_queue_wake_all(&shard->room_freed);
	while (shard->requests_in_flight > 0)
		wait_queue_wait(&shard->room_freed);
	list_for_each(link, &shard->connections)
		connection_shutdown(container_of(link, struct connection, link));
}

static void
close_shard(void *arg)
{
	struct native_server *server = arg;
	struct native_shard *shard = server->shards[core_index()];
	shard->closing = true;
	wait_queue_wake_all(&shard->warden_wanted);
	wait_queue_wake_all(&shard->queue_filled);
	wait_group_wait(&shard->fibers);
	shard->service->clients = NULL;
	cluster_unlisten(&shard->listener);
	counters_remove(core_counters(), shard, sizeof(*shard));
	exchange_free_idle(shard);
	free(shard);
}

struct error *
native_server_start(struct arena *arena, const struct native_options *options,
		    struct query_service *const *services, struct native_server **started)
{
	ASSERT(options->connections_max > 0);
	if (options->request_bytes_max < KIB || options->request_bytes_max > GIB)
		return error_new(arena, ERROR_CONFIG,
				 "native_transport_max_frame_size must be from 1 KiB to 1 GiB");
	struct native_server *server = xcalloc(1, sizeof(*server));
	server->options = *options;
	server->services = services;
	server->home_core = core_index();
	core_call_all(open_shard, server);
	/* Last, so that whoever finds the port open finds the node ready too. */
	struct error *error = listener_open(arena, options->address, &server->listener);
	if (error != NULL) {
		core_call_all(close_shard, server);
		free(server);
		return error;
	}
	wait_group_spawn(&server->acceptor, FIBER_FOREGROUND, accept_clients, server);
	*started = server;
	return NULL;
}

void
native_server_stop(struct native_server *server)
{
	listener_shutdown(server->listener);
	wait_group_wait(&server->acceptor);
	listener_close(server->listener);
	/* Messages between two cores stay in order, so each shard has all its sockets by now. */
	core_call_all(drain_shard, server);
	wait_group_wait(&server->clients);
	core_call_all(close_shard, server);
	free(server);
}
