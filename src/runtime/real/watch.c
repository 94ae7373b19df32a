#include "runtime/real/watch.h"

static void on_event(uv_poll_t *poll, int status, int events);

static void
set_interest(struct watch *watch, int interest)
{
	if (interest == watch->interest)
		return;
	if (!watch->in_loop) {
		int result = uv_poll_init(&real_core_of(this_core())->loop, &watch->poll,
					  watch->descriptor);
		ASSERT(result == 0);
		watch->in_loop = true;
	}
	watch->interest = interest;
	uv_poll_start(&watch->poll, interest, on_event);
}

static void
run_alert(struct watch *watch, enum socket_direction direction)
{
	struct socket_alert *alert = watch->alerts[direction];
	watch->alerts[direction] = NULL;
	if (alert != NULL)
		alert->run(alert);
}

/*
 * Interest in reading stays on between waits, since each change costs system calls. It goes off
 * only when the same news comes twice: the reader is holding back, or waits behind many others.
 */
static void
on_event(uv_poll_t *poll, int status, int events)
{
	struct watch *watch = container_of(poll, struct watch, poll);
	if (status < 0) {
		/* libuv has stopped polling. The next read or write gets the reason. */
		watch->interest = 0;
		watch->readable = watch->writable = true;
		watch_wake(watch);
		return;
	}
	if (events & UV_READABLE) {
		if (watch->reader != NULL)
			fiber_wake(watch->reader);
		if (watch->readable && watch->alerts[SOCKET_READING] == NULL)
			set_interest(watch, watch->interest & ~UV_READABLE);
		watch->readable = true;
		run_alert(watch, SOCKET_READING);
	}
	if (events & UV_WRITABLE) {
		watch->writable = true;
		if (watch->writer != NULL)
			fiber_wake(watch->writer);
		set_interest(watch, watch->interest & ~UV_WRITABLE);
		run_alert(watch, SOCKET_WRITING);
	}
}

static bool
wait_as(struct watch *watch, struct fiber **role, int event, uint64_t deadline)
{
	ASSERT(*role == NULL);
	set_interest(watch, watch->interest | event);
	*role = fiber_self();
	bool in_time = fiber_park_until(deadline);
	*role = NULL;
	return in_time;
}

bool
watch_wait_readable(struct watch *watch, uint64_t deadline)
{
	return wait_as(watch, &watch->reader, UV_READABLE, deadline);
}

bool
watch_wait_writable(struct watch *watch, uint64_t deadline)
{
	return wait_as(watch, &watch->writer, UV_WRITABLE, deadline);
}

void
watch_alert(struct watch *watch, enum socket_direction direction, struct socket_alert *alert)
{
	watch->alerts[direction] = alert;
	set_interest(watch,
		     watch->interest | (direction == SOCKET_READING ? UV_READABLE : UV_WRITABLE));
}

void
watch_wake(struct watch *watch)
{
	run_alert(watch, SOCKET_READING);
	run_alert(watch, SOCKET_WRITING);
	if (watch->reader != NULL)
		fiber_wake(watch->reader);
	if (watch->writer != NULL)
		fiber_wake(watch->writer);
}

static void
signal_closed(uv_handle_t *handle)
{
	event_set(handle->data);
}

void
watch_leave_loop(struct watch *watch)
{
	ASSERT(watch->reader == NULL && watch->writer == NULL);
	if (!watch->in_loop)
		return;
	struct event closed = {0};
	watch->poll.data = &closed;
	uv_close((uv_handle_t *)&watch->poll, signal_closed);
	event_wait(&closed);
	*watch = (struct watch){.descriptor = watch->descriptor};
}

static void
free_owner(uv_handle_t *handle)
{
	free(handle->data);
}

void
watch_free_with(struct watch *watch, void *owner)
{
	ASSERT(watch->reader == NULL && watch->writer == NULL);
	watch->poll.data = owner;
	if (watch->in_loop)
		uv_close((uv_handle_t *)&watch->poll, free_owner);
	else
		free(owner);
}
