#include "runtime/sim/socket.h"

#define WINDOW_BYTES (256 * KIB)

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

/** Also checks that only one core uses the socket, which real sockets need. */
static struct sim_socket *
use_socket(struct socket *base)
{
	struct sim_socket *socket = container_of(base, struct sim_socket, base);
	ASSERT(socket->owner == NULL || socket->owner == this_core());
	socket->owner = this_core();
	return socket;
}

void
sim_socket_wake(struct sim_socket *socket)
{
	if (socket->reader != NULL)
		fiber_wake(socket->reader);
	if (socket->writer != NULL)
		fiber_wake(socket->writer);
}

void
sim_socket_deliver(struct sim_socket *to, enum segment_kind kind, struct slice bytes)
{
	if (to->reset_is_coming)
		return;
	struct segment *segment = xmalloc(sizeof(*segment) + bytes.len);
	*segment = (struct segment){.kind = kind, .length = bytes.len};
	segment->arrives_at = to->host->sim->now + sim_link_trip_ns(to->peer_host, to->host);
	slice_store(segment->bytes, bytes);
	list_push_back(&to->inbound, &segment->link);
	to->inbound_bytes += bytes.len;
	to->reset_is_coming = kind == SEGMENT_RESET;
	sim_socket_wake(to);
}

static void
drop_segment(struct sim_socket *socket, struct segment *segment)
{
	socket->inbound_bytes -= segment->length - segment->taken;
	list_remove(&segment->link);
	free(segment);
}

void
sim_socket_drop_inbound_after(struct sim_socket *socket, uint64_t time)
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
	if (segment == NULL || sim_link_is_blocked(socket->peer_host, socket->host))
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

void
sim_socket_destroy(struct sim_socket *socket, bool silently)
{
	struct sim_socket *peer = socket->peer;
	if (peer != NULL) {
		peer->peer = NULL;
		if (silently)
			sim_socket_drop_inbound_after(peer, socket->host->sim->now);
		else
			sim_socket_deliver(peer,
					   socket->inbound_bytes > 0 ? SEGMENT_RESET : SEGMENT_END,
					   SLICE_EMPTY);
		sim_socket_wake(peer);
	}
	sim_socket_drop_inbound_after(socket, 0);
	list_remove(&socket->link);
	list_remove(&socket->backlog_link);
	courier_free(socket->courier);
	free(socket);
}

struct sim_socket *
sim_socket_new(struct sim_host *host, struct sim_host *peer_host, struct address peer)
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
		sim_socket_deliver(socket, SEGMENT_RESET, SLICE_EMPTY);
		return is_first ? (int64_t)MIN(bytes.len, WINDOW_BYTES) : 0;
	}
	bytes.len = MIN(bytes.len, window(socket));
	if (bytes.len > 0 && prng_one_in(prng, 16))
		bytes.len = 1 + prng_below(prng, bytes.len);
	struct slice passed = socket->courier ? courier_carry(socket->courier, bytes) : bytes;
	if (passed.len > 0)
		sim_socket_deliver(socket->peer, SEGMENT_DATA, passed);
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
		sim_socket_deliver(socket->peer, SEGMENT_END, SLICE_EMPTY);
	socket->shut_down = true;
	sim_socket_wake(socket);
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
	sim_socket_wake(socket);
	sim_socket_destroy(socket, false);
}
