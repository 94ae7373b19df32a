#include "runtime/real/tls_bridge.h"

#include "base/buffer.h"
#include "runtime/real/real.h"

#define STEP_BYTES (16 * KIB)

enum {
	STEPS_PER_TURN = 16
};

struct flow {
	struct bridge *bridge;
	struct socket *from;
	struct socket *to;
	struct buffer unsent;
	struct socket_alert alert;
	bool waits; /* For its alert. */
	bool has_ended;
};

struct bridge {
	struct tls_bridges *bridges;
	struct list link;
	struct flow inward;
	struct flow outward;
	int inner_descriptor;
	struct core_hook hook;
};

static void
on_alert(struct socket_alert *alert)
{
	struct flow *flow = container_of(alert, struct flow, alert);
	flow->waits = false;
	core_hook_arm(&flow->bridge->hook);
}

static void
wait_for(struct flow *flow, struct socket *socket, enum socket_direction direction)
{
	flow->waits = true;
	socket_alert_when(socket, direction, &flow->alert);
}

static void
keep_unsent(struct flow *flow, struct slice rest)
{
	struct buffer kept = {0};
	if (rest.len > 0)
		buffer_put(&kept, rest);
	budget_add(MEMORY_CONNECTIONS, (ptrdiff_t)(kept.capacity - flow->unsent.capacity));
	buffer_free(&flow->unsent);
	flow->unsent = kept;
}

static void
take_step(struct flow *flow)
{
	uint8_t fresh[STEP_BYTES];
	struct slice bytes = buffer_slice(&flow->unsent);
	if (bytes.len == 0) {
		bytes.ptr = fresh;
		flow->has_ended = !socket_try_read(flow->from, fresh, sizeof(fresh), &bytes.len);
		if (bytes.len == 0 && !flow->has_ended)
			wait_for(flow, flow->from, SOCKET_READING);
	}
	keep_unsent(flow, slice_skip(bytes, socket_try_write(flow->to, bytes)));
	flow->has_ended |= socket_is_broken(flow->to);
	if (flow->unsent.len > 0 && !flow->has_ended)
		wait_for(flow, flow->to, SOCKET_WRITING);
}

static void
carry(struct flow *flow)
{
	for (unsigned step = 0; !flow->waits && !flow->has_ended; step++) {
		if (step == STEPS_PER_TURN) {
			core_hook_arm(&flow->bridge->hook);
			return;
		}
		take_step(flow);
	}
}

static void
close_bridge(struct bridge *bridge)
{
	keep_unsent(&bridge->inward, SLICE_EMPTY);
	keep_unsent(&bridge->outward, SLICE_EMPTY);
	socket_close(bridge->inward.from);
	socket_close(bridge->outward.from);
	core_hook_disarm(&bridge->hook);
	list_remove(&bridge->link);
	bridge->bridges->count--;
	free(bridge);
}

static void
run_bridge(struct core_hook *hook)
{
	struct bridge *bridge = container_of(hook, struct bridge, hook);
	if (!bridge->inward.has_ended) {
		carry(&bridge->inward);
		if (bridge->inward.has_ended)
			shutdown(bridge->inner_descriptor, SHUT_WR);
	}
	if (bridge->outward.waits)
		return;
	carry(&bridge->outward);
	if (bridge->outward.has_ended) {
		close_bridge(bridge);
		return;
	}
	struct tls_bridges *bridges = bridge->bridges;
	list_remove(&bridge->link);
	list_push_back(bridge->outward.unsent.len > 0 ? &bridges->stalled : &bridges->flowing,
		       &bridge->link);
}

void
tls_bridges_init(struct tls_bridges *bridges, size_t count_max)
{
	*bridges = (struct tls_bridges){.count_max = count_max};
	list_init(&bridges->flowing);
	list_init(&bridges->stalled);
}

int
tls_bridges_add(struct tls_bridges *bridges, struct socket *client)
{
	struct bridge *stalled = list_first(&bridges->stalled, struct bridge, link);
	if (bridges->count == bridges->count_max && stalled != NULL)
		close_bridge(stalled);
	int ends[2];
	if (bridges->count == bridges->count_max ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
		socket_close(client);
		return -1;
	}
	struct socket *inner = real_socket_of(ends[0]);
	struct bridge *bridge = xmalloc(sizeof(*bridge));
	*bridge = (struct bridge){
		.bridges = bridges,
		.inward = {bridge, client, inner, .alert.run = on_alert},
		.outward = {bridge, inner, client, .alert.run = on_alert},
		.inner_descriptor = ends[0],
		.hook.run = run_bridge,
	};
	list_push_back(&bridges->flowing, &bridge->link);
	bridges->count++;
	core_hook_arm(&bridge->hook);
	return ends[1];
}

void
tls_bridges_close(struct tls_bridges *bridges)
{
	for (struct bridge *bridge; bridges->count > 0; close_bridge(bridge)) {
		bridge = list_first(&bridges->flowing, struct bridge, link)
				 ?: list_first(&bridges->stalled, struct bridge, link);
		/* Ask the kernel: the poll has yet to tell of the library's last writes. */
		bridge->outward.waits = socket_unread_bytes(bridge->outward.from) == 0;
		carry(&bridge->outward);
	}
}
