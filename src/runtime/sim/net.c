/* net.c: simulated TCP. What is sent queues at the receiver, stamped with its time of arrival. */
#include "runtime/sim/courier.h"
#include "runtime/sim/world.h"

#define WINDOW_BYTES (256 * KIB)
#define TRIP_NS (100 * MICROSECOND)
#define CONNECT_RETRY_NS (200 * MILLISECOND)
#define CONNECT_PATIENCE_NS (127 * SECOND)

enum segment_kind {
	SEGMENT_DATA,
	SEGMENT_END,
	SEGMENT_RESET,
};

struct segment {
	struct list link;
	enum segment_kind kind;
	uint64_t arrives_at;
	size_t length;
	size_t taken;
	uint8_t bytes[];
};

/** A fiber that waits on behalf of an alert. */
struct sentry {
	struct sim_socket *socket; /* NULL once it is closed. */
	enum socket_direction direction;
	struct socket_alert *alert;
};

struct sim_socket {
	struct socket base;
	struct list link; /* In the host's sockets. */
	struct list backlog_link;
	struct sim_host *host;
	struct sim_host *peer_host;
	struct sim_socket *peer; /* NULL once that end is gone. */
	struct core *owner;
	struct list inbound;
	size_t inbound_bytes;
	bool shut_down;
	bool reset_is_coming;
	struct fiber *reader;
	struct fiber *writer;
	struct sentry *sentries[2]; /* By direction. */
	struct courier *courier;    /* Of what it sends, if that is framed. */
};

struct sim_listener {
	struct listener base;
	struct list link;
	struct list backlog;
	bool shut_down;
	struct wait_queue acceptors;
};

/** Also checks that only one core uses the socket, which real sockets need. */
static struct sim_socket *
use_socket(struct socket *base)
{
	struct sim_socket *socket = container_of(base, struct sim_socket, base);
	ASSERT(socket->owner == NULL || socket->owner == this_core());
	socket->owner = this_core();
	return socket;
}

static void
wake_socket(struct sim_socket *socket)
{
	if (socket->reader != NULL)
		fiber_wake(socket->reader);
	if (socket->writer != NULL)
		fiber_wake(socket->writer);
}

static bool
is_blocked(const struct sim_host *from, const struct sim_host *to)
{
	return from->links[to->index].blocked;
}

static uint64_t
trip_ns(struct sim_host *from, const struct sim_host *to)
{
	return sim_latency(from->sim, TRIP_NS) +
	       prng_below(&from->sim->prng, from->links[to->index].delay_ns);
}

static void
deliver(struct sim_socket *to, enum segment_kind kind, struct slice bytes)
{
	if (to->reset_is_coming)
		return;
	struct segment *segment = xmalloc(sizeof(*segment) + bytes.len);
	*segment = (struct segment){.kind = kind, .length = bytes.len};
	segment->arrives_at = to->host->sim->now + trip_ns(to->peer_host, to->host);
	slice_store(segment->bytes, bytes);
	list_push_back(&to->inbound, &segment->link);
	to->inbound_bytes += bytes.len;
	to->reset_is_coming = kind == SEGMENT_RESET;
	wake_socket(to);
}

static void
drop_segment(struct sim_socket *socket, struct segment *segment)
{
	socket->inbound_bytes -= segment->length - segment->taken;
	list_remove(&segment->link);
	free(segment);
}

/** Drop the first segment that arrives after @time, and all behind it. */
static void
drop_inbound_after(struct sim_socket *socket, uint64_t time)
{
	bool dropping = false;
	list_for_each_safe(link, &socket->inbound) {
		struct segment *segment = container_of(link, struct segment, link);
		dropping |= segment->arrives_at > time;
		if (dropping) {
			drop_segment(socket, segment);
			socket->reset_is_coming = false;
		}
	}
}

/** When @segment reaches @socket, on that host's clock. */
static uint64_t
arrival(const struct sim_socket *socket, const struct segment *segment)
{
	if (segment == NULL || is_blocked(socket->peer_host, socket->host))
		return NO_DEADLINE;
	return segment->arrives_at + socket->host->boot_offset_ns;
}

static uint64_t
reset_arrival(const struct sim_socket *socket)
{
	if (!socket->reset_is_coming)
		return NO_DEADLINE;
	return arrival(socket, container_of(socket->inbound.prev, struct segment, link));
}

static void
destroy_socket(struct sim_socket *socket, bool silently)
{
	struct sim_socket *peer = socket->peer;
	if (peer != NULL) {
		peer->peer = NULL;
		if (silently)
			drop_inbound_after(peer, socket->host->sim->now);
		else
			deliver(peer, socket->inbound_bytes > 0 ? SEGMENT_RESET : SEGMENT_END,
				SLICE_EMPTY);
		wake_socket(peer);
	}
	drop_inbound_after(socket, 0);
	list_remove(&socket->link);
	list_remove(&socket->backlog_link);
	courier_free(socket->courier);
	free(socket);
}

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
		destroy_socket(container_of(link, struct sim_socket, backlog_link), false);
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

static struct sim_socket *
new_socket(struct sim_host *host, struct sim_host *peer_host, struct address peer)
{
	struct sim_socket *socket = xcalloc(1, sizeof(*socket));
	socket->base = (struct socket){peer};
	socket->host = host;
	socket->peer_host = peer_host;
	list_init(&socket->backlog_link);
	list_init(&socket->inbound);
	list_push_back(&host->sockets, &socket->link);
	return socket;
}

/** False if no handshake with @remote gets through by @deadline. */
static bool
shake_hands(struct sim_host *host, struct sim_host *remote, uint64_t deadline)
{
	uint64_t wait_ns = remote ? trip_ns(host, remote) + trip_ns(remote, host) : 0;
	for (;; wait_ns = CONNECT_RETRY_NS) {
		fiber_sleep_until(MIN(deadline, deadline_after(wait_ns)));
		if (clock_monotonic_ns() >= deadline)
			return false;
		if (remote != NULL && !is_blocked(host, remote) && !is_blocked(remote, host))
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
	struct sim_socket *near = new_socket(host, remote, target);
	struct sim_socket *far = new_socket(remote, host, local);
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

static size_t
take_arrived(struct sim_socket *socket, uint8_t *out, size_t capacity)
{
	struct prng *prng = &socket->host->sim->prng;
	if (prng_one_in(prng, 8))
		capacity = 1 + prng_below(prng, MIN(capacity, socket->inbound_bytes));
	size_t done = 0;
	list_for_each_safe(link, &socket->inbound) {
		struct segment *segment = container_of(link, struct segment, link);
		if (segment->kind != SEGMENT_DATA ||
		    arrival(socket, segment) > clock_monotonic_ns())
			break;
		size_t count = MIN(capacity - done, segment->length - segment->taken);
		memcpy(out + done, segment->bytes + segment->taken, count);
		done += count;
		segment->taken += count;
		socket->inbound_bytes -= count;
		if (segment->taken < segment->length)
			break;
		drop_segment(socket, segment);
	}
	if (socket->peer != NULL && socket->peer->writer != NULL)
		fiber_wake(socket->peer->writer);
	return done;
}

static void
park_as(struct fiber **role, uint64_t deadline)
{
	ASSERT(*role == NULL);
	*role = fiber_self();
	fiber_park_until(deadline);
	*role = NULL;
}

int64_t
sim_receive(struct socket *base, void *out, size_t capacity, uint64_t deadline)
{
	struct sim_socket *socket = use_socket(base);
	while (!socket->shut_down) {
		struct segment *first = list_first(&socket->inbound, struct segment, link);
		uint64_t arrives_at = arrival(socket, first);
		if (first != NULL && arrives_at <= clock_monotonic_ns()) {
			if (first->kind == SEGMENT_DATA)
				return (int64_t)take_arrived(socket, out, capacity);
			return first->kind == SEGMENT_END ? 0 : -ECONNRESET;
		}
		if (clock_monotonic_ns() >= deadline)
			return deadline == 0 ? -EAGAIN : -ETIMEDOUT;
		park_as(&socket->reader, MIN(deadline, arrives_at));
	}
	return 0;
}

static size_t
window(const struct sim_socket *socket)
{
	if (socket->peer == NULL || socket->peer->shut_down)
		return WINDOW_BYTES;
	return WINDOW_BYTES - MIN(socket->peer->inbound_bytes, WINDOW_BYTES);
}

static bool
is_broken(const struct sim_socket *socket)
{
	return socket->shut_down || reset_arrival(socket) <= clock_monotonic_ns();
}

int64_t
sim_send(struct socket *base, struct slice bytes)
{
	struct sim_socket *socket = use_socket(base);
	struct prng *prng = &socket->host->sim->prng;
	if (is_broken(socket))
		return -EPIPE;
	if (socket->peer == NULL || socket->peer->shut_down) {
		/* Only the first write goes into the void; then the window stays shut. */
		bool is_first = !socket->reset_is_coming;
		deliver(socket, SEGMENT_RESET, SLICE_EMPTY);
		return is_first ? (int64_t)MIN(bytes.len, WINDOW_BYTES) : 0;
	}
	bytes.len = MIN(bytes.len, window(socket));
	if (bytes.len > 0 && prng_one_in(prng, 16))
		bytes.len = 1 + prng_below(prng, bytes.len);
	struct slice passed = socket->courier ? courier_carry(socket->courier, bytes) : bytes;
	if (passed.len > 0)
		deliver(socket->peer, SEGMENT_DATA, passed);
	return (int64_t)bytes.len;
}

bool
sim_wait_writable(struct socket *base, uint64_t deadline)
{
	struct sim_socket *socket = use_socket(base);
	while (!is_broken(socket) && (socket->reset_is_coming || window(socket) == 0)) {
		if (clock_monotonic_ns() >= deadline)
			return false;
		park_as(&socket->writer, MIN(deadline, reset_arrival(socket)));
	}
	return true;
}

size_t
sim_unread_bytes(struct socket *base)
{
	struct sim_socket *socket = use_socket(base);
	size_t count = 0;
	list_for_each(link, &socket->inbound) {
		const struct segment *segment = container_of(link, struct segment, link);
		if (arrival(socket, segment) > clock_monotonic_ns())
			break;
		count += segment->length - segment->taken;
	}
	return count;
}

/** When the sentry's wait is over, as far as can be told now. */
static uint64_t
relief_time(const struct sentry *sentry)
{
	const struct sim_socket *socket = sentry->socket;
	if (socket->shut_down)
		return 0;
	if (sentry->direction == SOCKET_READING)
		return arrival(socket, list_first(&socket->inbound, struct segment, link));
	return socket->reset_is_coming || window(socket) == 0 ? reset_arrival(socket) : 0;
}

static void
stand_sentry(void *arg)
{
	struct sentry sentry = *(struct sentry *)arg;
	struct sim_socket *socket = sentry.socket;
	struct fiber **role =
		sentry.direction == SOCKET_READING ? &socket->reader : &socket->writer;
	ASSERT(*role == NULL);
	*role = fiber_self();
	socket->sentries[sentry.direction] = &sentry;
	while (sentry.socket != NULL && relief_time(&sentry) > clock_monotonic_ns())
		fiber_park_until(relief_time(&sentry));
	if (sentry.socket == NULL)
		return;
	*role = NULL;
	socket->sentries[sentry.direction] = NULL;
	sentry.alert->run(sentry.alert);
}

void
sim_alert(struct socket *base, enum socket_direction direction, struct socket_alert *alert)
{
	struct sim_socket *socket = use_socket(base);
	if (socket->sentries[direction] != NULL)
		socket->sentries[direction]->alert = alert;
	else
		fiber_start(stand_sentry, &(struct sentry){socket, direction, alert});
}

void
sim_disown_socket(struct socket *base)
{
	struct sim_socket *socket = use_socket(base);
	ASSERT(socket->reader == NULL && socket->writer == NULL);
	fiber_yield();
	socket->owner = NULL;
}

void
sim_shutdown_socket(struct socket *base)
{
	struct sim_socket *socket = use_socket(base);
	if (!socket->shut_down && socket->peer != NULL)
		deliver(socket->peer, SEGMENT_END, SLICE_EMPTY);
	socket->shut_down = true;
	wake_socket(socket);
}

void
sim_close_socket(struct socket *base)
{
	struct sim_socket *socket = use_socket(base);
	ASSERT((socket->reader == NULL || socket->sentries[SOCKET_READING] != NULL) &&
	       (socket->writer == NULL || socket->sentries[SOCKET_WRITING] != NULL));
	for (size_t i = 0; i < ARRAY_SIZE(socket->sentries); i++)
		if (socket->sentries[i] != NULL)
			socket->sentries[i]->socket = NULL;
	wake_socket(socket);
	destroy_socket(socket, false);
}

void
sim_net_close_all(struct sim_host *host, bool silently)
{
	list_for_each_safe(link, &host->sockets)
		destroy_socket(container_of(link, struct sim_socket, link), silently);
	list_for_each_safe(link, &host->listeners)
		free(container_of(link, struct sim_listener, link));
	list_init(&host->listeners);
}

static void
wake_all_sockets(struct sim_host *host)
{
	list_for_each(link, &host->sockets)
		wake_socket(container_of(link, struct sim_socket, link));
}

void
sim_net_block(struct sim_host *from, struct sim_host *to, bool blocked)
{
	if (blocked)
		sim_tally(from->sim, "fault: partition");
	from->links[to->index].blocked = blocked;
	wake_all_sockets(to);
}

void
sim_net_delay(struct sim_host *from, struct sim_host *to, uint64_t delay_ns)
{
	if (delay_ns > 0)
		sim_tally(from->sim, "fault: slow link");
	from->links[to->index].delay_ns = delay_ns;
}

static void
reset_sockets(struct sim_host *host, const struct sim_host *peer_host)
{
	list_for_each(link, &host->sockets) {
		struct sim_socket *socket = container_of(link, struct sim_socket, link);
		if (socket->peer_host != peer_host)
			continue;
		if (socket->peer != NULL && host->index < peer_host->index)
			sim_tally(host->sim, "fault: connection reset");
		socket->peer = NULL;
		drop_inbound_after(socket, host->sim->now);
		deliver(socket, SEGMENT_RESET, SLICE_EMPTY);
	}
}

void
sim_net_reset(struct sim_host *a, struct sim_host *b)
{
	reset_sockets(a, b);
	reset_sockets(b, a);
}

void
sim_net_release(struct sim *sim)
{
	vec_for_each(host, &sim->hosts) {
		list_for_each(link, &(*host)->sockets) {
			struct sim_socket *socket = container_of(link, struct sim_socket, link);
			if (socket->courier == NULL || socket->peer == NULL || socket->shut_down)
				continue;
			struct slice held = courier_release(socket->courier);
			if (held.len > 0)
				deliver(socket->peer, SEGMENT_DATA, held);
		}
	}
}

void
sim_net_heal(struct sim *sim)
{
	vec_for_each(host, &sim->hosts) {
		memset((*host)->links, 0, sizeof((*host)->links));
		wake_all_sockets(*host);
	}
}
