/* net.c: TCP on non-blocking descriptors. */
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runtime/real/watch.h"

#define ACCEPT_RETRY_NS (100 * MILLISECOND)
#define UNSENT_BYTES_MAX (128 * KIB)

struct real_socket {
	struct socket base;
	bool shut_down;
	int send_error; /* The kernel reports it only once. */
	struct watch watch;
};

struct real_listener {
	struct listener base;
	bool shut_down;
	struct watch watch;
};

union kernel_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

static socklen_t
address_to_kernel(struct address from, union kernel_address *to)
{
	if (from.length == 4) {
		to->ipv4 =
			(struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(from.port)};
		memcpy(&to->ipv4.sin_addr, from.bytes, 4);
		return sizeof(to->ipv4);
	}
	to->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(from.port)};
	memcpy(&to->ipv6.sin6_addr, from.bytes, 16);
	return sizeof(to->ipv6);
}

struct address
address_from_kernel(const struct sockaddr *from)
{
	struct address address = {.length = 4};
	if (from->sa_family == AF_INET) {
		const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)from;
		address.port = ntohs(ipv4->sin_port);
		memcpy(address.bytes, &ipv4->sin_addr, 4);
		return address;
	}
	const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)from;
	address.port = ntohs(ipv6->sin6_port);
	address.length = IN6_IS_ADDR_V4MAPPED(&ipv6->sin6_addr) ? 4 : 16;
	memcpy(address.bytes, ipv6->sin6_addr.s6_addr + 16 - address.length, address.length);
	return address;
}

static uint16_t
bound_port(int descriptor)
{
	union kernel_address local = {0};
	socklen_t length = sizeof(local);
	getsockname(descriptor, &local.any, &length);
	return address_from_kernel(&local.any).port;
}

static void
turn_on(int descriptor, int level, int option)
{
	int on = 1;
	setsockopt(descriptor, level, option, &on, sizeof(on));
}

static int
open_descriptor(struct address address)
{
	return socket(address.length == 4 ? AF_INET : AF_INET6,
		      SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int
bind_to(int descriptor, struct address address)
{
	union kernel_address local;
	socklen_t length = address_to_kernel(address, &local);
	return bind(descriptor, &local.any, length);
}

int
real_listen(struct address address, struct listener **opened)
{
	int descriptor = open_descriptor(address);
	if (descriptor < 0)
		return -errno;
	/* Lets a restart ignore old connections; a live listener still excludes us. */
	turn_on(descriptor, SOL_SOCKET, SO_REUSEADDR);
	if (bind_to(descriptor, address) != 0 || listen(descriptor, SOMAXCONN) != 0) {
		int result = -errno;
		close(descriptor);
		return result;
	}
	struct real_listener *listener = xcalloc(1, sizeof(*listener));
	listener->base.address = address_with_port(address, bound_port(descriptor));
	listener->watch.descriptor = descriptor;
	*opened = &listener->base;
	return 0;
}

static struct real_socket *
new_socket(int descriptor, struct address peer)
{
	turn_on(descriptor, IPPROTO_TCP, TCP_NODELAY);
	turn_on(descriptor, SOL_SOCKET, SO_KEEPALIVE);
	/* Or the kernel would hold megabytes for each peer that has stopped reading. */
	setsockopt(descriptor, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){UNSENT_BYTES_MAX},
		   sizeof(int));
	struct real_socket *socket = xcalloc(1, sizeof(*socket));
	socket->base = (struct socket){peer};
	socket->watch.descriptor = descriptor;
	return socket;
}

struct socket *
real_socket_of(int descriptor)
{
	struct real_socket *socket = xcalloc(1, sizeof(*socket));
	socket->watch.descriptor = descriptor;
	return &socket->base;
}

struct socket *
real_accept(struct listener *base)
{
	struct real_listener *listener = container_of(base, struct real_listener, base);
	struct watch *watch = &listener->watch;
	bool has_complained = false;
	fiber_maybe_yield();
	while (!listener->shut_down) {
		union kernel_address peer = {0};
		socklen_t length = sizeof(peer);
		int descriptor = accept4(watch->descriptor, &peer.any, &length,
					 SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (descriptor >= 0)
			return &new_socket(descriptor, address_from_kernel(&peer.any))->base;
		if (errno == EAGAIN) {
			watch->readable = false;
			watch_wait_readable(watch, NO_DEADLINE);
		} else if (errno != ECONNABORTED && errno != EINTR) {
			if (!has_complained)
				log_warn("cannot accept connections on %s for now: %s",
					 address_format(base->address).text, uv_strerror(-errno));
			has_complained = true;
			fiber_sleep(ACCEPT_RETRY_NS);
		}
	}
	return NULL;
}

void
real_shutdown_listener(struct listener *base)
{
	struct real_listener *listener = container_of(base, struct real_listener, base);
	listener->shut_down = true;
	shutdown(listener->watch.descriptor, SHUT_RDWR);
	watch_wake(&listener->watch);
}

static void
close_watched(struct watch *watch, void *owner)
{
	int descriptor = watch->descriptor;
	watch_free_with(watch, owner);
	close(descriptor);
}

void
real_close_listener(struct listener *base)
{
	struct real_listener *listener = container_of(base, struct real_listener, base);
	close_watched(&listener->watch, listener);
}

static int
establish(struct real_socket *socket, const struct address *source, uint64_t deadline)
{
	int descriptor = socket->watch.descriptor;
	if (source != NULL) {
		/* Choose the port at connect, so that one port can serve many targets. */
		turn_on(descriptor, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT);
		if (bind_to(descriptor, address_with_port(*source, 0)) != 0)
			return -errno;
	}
	union kernel_address target;
	socklen_t length = address_to_kernel(socket->base.peer, &target);
	if (connect(descriptor, &target.any, length) != 0 && errno != EINPROGRESS)
		return -errno;
	while (!socket->watch.writable) {
		if (!watch_wait_writable(&socket->watch, deadline))
			return -ETIMEDOUT;
	}
	int failure = 0;
	length = sizeof(failure);
	getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &failure, &length);
	return -failure;
}

int
real_connect(const struct address *source, struct address target, uint64_t deadline,
	     struct socket **connected)
{
	int descriptor = open_descriptor(target);
	if (descriptor < 0)
		return -errno;
	struct real_socket *socket = new_socket(descriptor, target);
	int result = establish(socket, source, deadline);
	if (result < 0)
		real_close_socket(&socket->base);
	else
		*connected = &socket->base;
	return result;
}

int64_t
real_receive(struct socket *base, void *out, size_t capacity, uint64_t deadline)
{
	struct real_socket *socket = container_of(base, struct real_socket, base);
	struct watch *watch = &socket->watch;
	/* A peer that never pauses must not keep the core to itself. */
	if (deadline != 0 && watch->readable && clock_refresh() >= this_core()->slice_end)
		fiber_yield();
	while (!socket->shut_down) {
		if (!watch->readable) {
			if (deadline == 0)
				return -EAGAIN;
			if (!watch_wait_readable(watch, deadline) && !watch->readable)
				return -ETIMEDOUT;
			continue;
		}
		ssize_t count = recv(watch->descriptor, out, capacity, 0);
		/* A short read drained it; the poll says when there is more. */
		watch->readable = count == (ssize_t)capacity;
		if (count >= 0)
			return count;
		if (errno != EAGAIN && errno != EINTR)
			return -errno;
	}
	return 0;
}

int64_t
real_send(struct socket *base, struct slice bytes)
{
	struct real_socket *socket = container_of(base, struct real_socket, base);
	if (socket->send_error != 0)
		return -socket->send_error;
	ssize_t count = send(socket->watch.descriptor, bytes.ptr, bytes.len, MSG_NOSIGNAL);
	if (count >= 0)
		return count;
	if (errno != EAGAIN && errno != EINTR)
		socket->send_error = errno;
	return -socket->send_error;
}

bool
real_wait_writable(struct socket *base, uint64_t deadline)
{
	struct real_socket *socket = container_of(base, struct real_socket, base);
	return socket->shut_down || watch_wait_writable(&socket->watch, deadline);
}

size_t
real_unread_bytes(struct socket *base)
{
	struct watch *watch = &container_of(base, struct real_socket, base)->watch;
	int count = 0;
	ioctl(watch->descriptor, FIONREAD, &count);
	watch->readable = count > 0;
	return (size_t)count;
}

/*
 * Linux grows the buffer to hold a low-water mark, and leaves it so. SO_RCVBUF would stop at
 * net.core.rmem_max, which is small by default, and end the kernel's own tuning.
 */
void
real_widen_socket(struct socket *base, size_t bytes)
{
	int descriptor = container_of(base, struct real_socket, base)->watch.descriptor;
	int mark = (int)MIN(bytes, INT32_MAX);
	setsockopt(descriptor, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof(mark));
	turn_on(descriptor, SOL_SOCKET, SO_RCVLOWAT);
}

void
real_alert(struct socket *base, enum socket_direction direction, struct socket_alert *alert)
{
	struct real_socket *socket = container_of(base, struct real_socket, base);
	if (socket->shut_down || (direction == SOCKET_READING && socket->watch.readable))
		alert->run(alert);
	else
		watch_alert(&socket->watch, direction, alert);
}

void
real_disown_socket(struct socket *base)
{
	watch_leave_loop(&container_of(base, struct real_socket, base)->watch);
}

void
real_shutdown_socket(struct socket *base)
{
	struct real_socket *socket = container_of(base, struct real_socket, base);
	if (!socket->shut_down)
		shutdown(socket->watch.descriptor, SHUT_WR);
	socket->shut_down = true;
	watch_wake(&socket->watch);
}

void
real_close_socket(struct socket *base)
{
	struct real_socket *socket = container_of(base, struct real_socket, base);
	close_watched(&socket->watch, socket);
}

int
real_take_descriptor(struct socket *base)
{
	struct real_socket *socket = container_of(base, struct real_socket, base);
	int descriptor = socket->watch.descriptor;
	ASSERT(!socket->watch.in_loop);
	free(socket);
	return descriptor;
}
