/* connecting.c: simulated listeners, and the making of connections. */
#include "runtime/sim/socket.h"

#define CONNECT_RETRY_NS (200 * MILLISECOND)
#define CONNECT_PATIENCE_NS (127 * SECOND)

struct sim_listener {
	struct listener base;
	struct list link;
	struct list backlog;
	bool shut_down;
	struct wait_queue acceptors;
};

static uint16_t
next_port(struct sim_host *host)
{
	return (uint16_t)(32768 + host->last_port++ % 28000);
}

static struct sim_listener *
find_listener(struct sim_host *host, uint16_t port)
{
	list_for_each(link, &host->listeners) {
		struct sim_listener *listener = container_of(link, struct sim_listener, link);
		if (listener->base.address.port == port)
			return listener;
	}
	return NULL;
}

/** The host that @address means on @from, or NULL. */
static struct sim_host *
find_host(struct sim_host *from, struct address address)
{
	if (address_is_loopback(address) || address_is_wildcard(address))
		return from;
	vec_for_each(host, &from->sim->hosts) {
		if (address_equal(sim_host_address(*host), address_with_port(address, 0)))
			return *host;
	}
	return NULL;
}

int
sim_listen(struct address address, struct listener **opened)
{
	struct sim_host *host = sim_running_host();
	if (find_host(host, address) != host)
		return -EADDRNOTAVAIL;
	if (address.port == 0)
		address.port = next_port(host);
	if (find_listener(host, address.port) != NULL)
		return -EADDRINUSE;
	struct sim_listener *listener = xcalloc(1, sizeof(*listener));
	listener->base.address = address;
	list_init(&listener->backlog);
	list_push_back(&host->listeners, &listener->link);
	*opened = &listener->base;
	return 0;
}

struct socket *
sim_accept(struct listener *base)
{
	struct sim_listener *listener = container_of(base, struct sim_listener, base);
	while (!listener->shut_down && list_is_empty(&listener->backlog))
		wait_queue_wait(&listener->acceptors);
	if (listener->shut_down)
		return NULL;
	struct sim_socket *socket =
		container_of(listener->backlog.next, struct sim_socket, backlog_link);
	list_remove(&socket->backlog_link);
	return &socket->base;
}

void
sim_shutdown_listener(struct listener *base)
{
	struct sim_listener *listener = container_of(base, struct sim_listener, base);
	listener->shut_down = true;
	list_for_each_safe(link, &listener->backlog)
		sim_socket_destroy(container_of(link, struct sim_socket, backlog_link), false);
	wait_queue_wake_all(&listener->acceptors);
}

void
sim_close_listener(struct listener *base)
{
	struct sim_listener *listener = container_of(base, struct sim_listener, base);
	ASSERT(wait_queue_is_empty(&listener->acceptors));
	sim_shutdown_listener(base);
	list_remove(&listener->link);
	free(listener);
}

/** False if no handshake with @remote gets through by @deadline. */
static bool
shake_hands(struct sim_host *host, struct sim_host *remote, uint64_t deadline)
{
	uint64_t wait_ns =
		remote ? sim_link_trip_ns(host, remote) + sim_link_trip_ns(remote, host) : 0;
	for (;; wait_ns = CONNECT_RETRY_NS) {
		fiber_sleep_until(MIN(deadline, deadline_after(wait_ns)));
		if (clock_monotonic_ns() >= deadline)
			return false;
		if (remote != NULL && !sim_link_is_blocked(host, remote) &&
		    !sim_link_is_blocked(remote, host))
			return true;
	}
}

int
sim_connect(const struct address *source, struct address target, uint64_t deadline,
	    struct socket **connected)
{
	struct sim_host *host = sim_running_host();
	struct sim_host *remote = find_host(host, target);
	if (source != NULL && find_host(host, *source) != host)
		return -EADDRNOTAVAIL;
	if (!shake_hands(host, remote, MIN(deadline, deadline_after(CONNECT_PATIENCE_NS))))
		return -ETIMEDOUT;
	struct sim_listener *listener = find_listener(remote, target.port);
	if (listener == NULL || listener->shut_down)
		return -ECONNREFUSED;

	struct address local = address_with_port(sim_host_address(host), next_port(host));
	struct sim_socket *near = sim_socket_new(host, remote, target);
	struct sim_socket *far = sim_socket_new(remote, host, local);
	near->peer = far;
	far->peer = near;
	if (target.port == host->sim->framed_port) {
		near->courier = courier_new(host, remote);
		far->courier = courier_new(remote, host);
	}
	list_push_back(&listener->backlog, &far->backlog_link);
	wait_queue_wake_one(&listener->acceptors);
	*connected = &near->base;
	return 0;
}

void
sim_net_close_all(struct sim_host *host, bool silently)
{
	list_for_each_safe(link, &host->sockets)
		sim_socket_destroy(container_of(link, struct sim_socket, link), silently);
	list_for_each_safe(link, &host->listeners)
		free(container_of(link, struct sim_listener, link));
	list_init(&host->listeners);
}
