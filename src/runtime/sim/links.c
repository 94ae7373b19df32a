/* links.c: the ways between simulated hosts, with their delays and faults. */
#include "runtime/sim/socket.h"

#define TRIP_NS (100 * MICROSECOND)

bool
sim_link_is_blocked(const struct sim_host *from, const struct sim_host *to)
{
	return from->links[to->index].blocked;
}

uint64_t
sim_link_trip_ns(struct sim_host *from, const struct sim_host *to)
{
	return sim_latency(from->sim, TRIP_NS) +
	       prng_below(&from->sim->prng, from->links[to->index].delay_ns);
}

static void
wake_all_sockets(struct sim_host *host)
{
	list_for_each(link, &host->sockets)
		sim_socket_wake(container_of(link, struct sim_socket, link));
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

void
sim_net_heal(struct sim *sim)
{
	vec_for_each(host, &sim->hosts) {
		memset((*host)->links, 0, sizeof((*host)->links));
		wake_all_sockets(*host);
	}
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
		sim_socket_drop_inbound_after(socket, host->sim->now);
		sim_socket_deliver(socket, SEGMENT_RESET, SLICE_EMPTY);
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
				sim_socket_deliver(socket->peer, SEGMENT_DATA, held);
		}
	}
}
