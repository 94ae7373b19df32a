/* real.h: the state of a real core, and the parts of its back end. Private. */
#pragma once
#include <liburing.h>
#include <pthread.h>
#include <uv.h>

#include "runtime/scheduler.h"

struct real_core {
	struct core core;
	struct real_host *host;
	pthread_t thread;
	uv_loop_t loop;
	uv_timer_t timer;
	uint64_t timer_set_for;
	unsigned slice_check_interval;
	int statm;	     /* From resident_open(). */
	struct list closing; /* Removed files whose blocks are being freed. */
	bool is_ending;

	bool has_ring;
	struct io_uring ring;
	uv_poll_t ring_poll;
	unsigned ring_in_flight;
	struct wait_queue ring_room;

	/* Other cores touch these. */
	_Alignas(64) atomic_bool asleep;
	uv_async_t doorbell;
};

static inline struct real_core *
real_core_of(struct core *core)
{
	return container_of(core, struct real_core, core);
}

/** Leaves has_ring false where io_uring is missing or forbidden. */
void ring_open(struct real_core *core);
/** Waits for what is in flight. */
void ring_close(struct real_core *core);
/** For reads, writes and syncs. Yields. */
int64_t ring_perform(struct real_core *core, const struct disk_request *request);
void ring_submit(struct core *core);
void ring_reap(struct core *core);

void real_run_blocking(void (*work)(void *arg), void *arg);
int64_t real_disk_perform(const struct disk_request *request);
void real_disk_close(int descriptor, bool holds_lock);

/** A descriptor for real_resident_bytes(), or -1 if there is nothing useful to measure. */
int resident_open(void);
size_t real_resident_bytes(void);
void real_fit_heap(size_t core_limit);
void real_trim_heap(void);

struct address address_from_kernel(const struct sockaddr *from);

/** Takes a connected, non-blocking @descriptor that has no address. */
struct socket *real_socket_of(int descriptor);

int real_listen(struct address address, struct listener **listener);
struct socket *real_accept(struct listener *listener);
void real_shutdown_listener(struct listener *listener);
void real_close_listener(struct listener *listener);
int real_connect(const struct address *source, struct address target, uint64_t deadline,
		 struct socket **socket);
int64_t real_receive(struct socket *socket, void *out, size_t capacity, uint64_t deadline);
int64_t real_send(struct socket *socket, struct slice bytes);
bool real_wait_writable(struct socket *socket, uint64_t deadline);
size_t real_unread_bytes(struct socket *socket);
void real_widen_socket(struct socket *socket, size_t bytes);
void real_alert(struct socket *socket, enum socket_direction direction, struct socket_alert *alert);
void real_disown_socket(struct socket *socket);
void real_shutdown_socket(struct socket *socket);
void real_close_socket(struct socket *socket);
/** Free @socket, which has only been accepted, and leave its descriptor to the caller. */
int real_take_descriptor(struct socket *socket);
