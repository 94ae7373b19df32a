/* host.c: the threads of a real host, each alternating between its scheduler and libuv's poll. */
#include "runtime/host.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/real/real.h"

enum {
	SLICE_CHECK_INTERVAL_MAX = 32
};

struct real_host {
	struct core **cores;
	unsigned core_count;
	atomic_bool finished;
	fiber_fn *main;
	void *arg;
	struct event stop_requested;
	uv_signal_t stop_signals[2];
};

static int64_t
read_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * (int64_t)SECOND + now.tv_nsec;
}

/* Both every time: cores that each estimated the offset would disagree on the order of writes. */
static void
read_clock(struct core *core)
{
	int64_t monotonic_ns = read_ns(CLOCK_MONOTONIC);
	core->view.monotonic_ns = (uint64_t)monotonic_ns;
	core->view.wall_offset_ns = read_ns(CLOCK_REALTIME) - monotonic_ns;
}

/** Aims to look at the clock every 5 to 20 us, however often it is asked. */
static bool
slice_is_over(struct core *base)
{
	struct real_core *core = real_core_of(base);
	uint64_t before = base->view.monotonic_ns;
	uint64_t elapsed = clock_refresh() - before;
	if (elapsed < 5 * MICROSECOND)
		core->slice_check_interval =
			MIN(2 * core->slice_check_interval + 1, SLICE_CHECK_INTERVAL_MAX);
	else if (elapsed > 20 * MICROSECOND)
		core->slice_check_interval /= 4;
	base->calls_until_slice_check = core->slice_check_interval;

	/* A finished log write has clients waiting behind it, so it ends a background slice. */
	ring_reap(base);
	return base->view.monotonic_ns >= base->slice_end ||
	       (fiber_self()->class == FIBER_BACKGROUND &&
		!list_is_empty(&base->ready[FIBER_FOREGROUND]));
}

static void
notify(struct core *base)
{
	struct real_core *core = real_core_of(base);
	if (atomic_load(&core->asleep) && atomic_exchange(&core->asleep, false))
		uv_async_send(&core->doorbell);
}

static void
fill_random(struct core *core, void *out, size_t count)
{
	(void)core;
	int result = uv_random(NULL, NULL, out, count, 0, NULL);
	ASSERT(result == 0);
}

static void
write_log(struct core *core, enum log_level level, const char *line)
{
	char source[24] = "";
	if (core->view.count > 1)
		(void)snprintf(source, sizeof(source), "[shard %u] ", core->view.index);
	log_print(clock_wall_us(), level, source, line);
}

static const struct backend real_backend = {
	.read_clock = read_clock,
	.slice_is_over = slice_is_over,
	.reap = ring_reap,
	.submit = ring_submit,
	.notify = notify,
	.fill_random = fill_random,
	.log = write_log,
	.run_blocking = real_run_blocking,
	.map_memory = pages_map,
	.unmap_memory = pages_unmap,
	.resident_bytes = real_resident_bytes,
	.fit_heap = real_fit_heap,
	.trim_heap = real_trim_heap,
	.disk = real_disk_perform,
	.close_file = real_disk_close,
	.listen = real_listen,
	.accept = real_accept,
	.shutdown_listener = real_shutdown_listener,
	.close_listener = real_close_listener,
	.connect = real_connect,
	.receive = real_receive,
	.send = real_send,
	.wait_writable = real_wait_writable,
	.unread_bytes = real_unread_bytes,
	.widen_socket = real_widen_socket,
	.alert = real_alert,
	.disown_socket = real_disown_socket,
	.shutdown_socket = real_shutdown_socket,
	.close_socket = real_close_socket,
};

/* libuv may run a timer before it polls; without uv_stop() it would then go on to sleep. */
static void
on_timer(uv_timer_t *timer)
{
	container_of(timer, struct real_core, timer)->timer_set_for = NO_DEADLINE;
	uv_stop(timer->loop);
}

static void
set_timer(struct real_core *core, uint64_t deadline)
{
	if (deadline == core->timer_set_for)
		return;
	core->timer_set_for = deadline;
	if (deadline == NO_DEADLINE) {
		uv_timer_stop(&core->timer);
		return;
	}
	uv_update_time(&core->loop);
	uint64_t now = clock_refresh();
	uv_timer_start(&core->timer, on_timer, (deadline - MIN(now, deadline)) / MILLISECOND + 1,
		       0);
}

static bool
is_busy(struct real_core *core)
{
	return core_has_work(&core->core) || core->core.timers.next_check <= clock_monotonic_ns() ||
	       (core->ring_in_flight > 0 && io_uring_sq_ready(&core->ring) > 0);
}

static void
poll_once(struct real_core *core)
{
	if (is_busy(core)) {
		uv_run(&core->loop, UV_RUN_NOWAIT);
		return;
	}
	/* A sender posts and then reads this; we write this and then look for mail. */
	atomic_store(&core->asleep, true);
	if (atomic_load(&core->core.inbox) == NULL) {
		set_timer(core, core->core.timers.next_check);
		uv_run(&core->loop, UV_RUN_ONCE);
	}
	atomic_store_explicit(&core->asleep, false, memory_order_relaxed);
}

static void *
run_core(void *arg)
{
	struct real_core *core = arg;
	running_core = &core->core.view;
	for (;;) {
		core_step(&core->core);
		if (atomic_load_explicit(&core->host->finished, memory_order_acquire))
			break;
		poll_once(core);
	}
	/* On this thread, since the kernel cancels the I/O of one that has ended. */
	ring_close(core);
	running_core = NULL;
	return NULL;
}

static struct real_core *
new_core(struct real_host *host, unsigned index, const struct host_options *options)
{
	struct real_core *core = xaligned_alloc(_Alignof(struct real_core), sizeof(*core));
	*core = (struct real_core){
		.host = host, .timer_set_for = NO_DEADLINE, .statm = resident_open()};
	core_init(&core->core, &real_backend, host->cores, index, host->core_count);
	core->core.log_level = options->log_level;
	core->core.view.time_zones = options->time_zones;
	if (uv_loop_init(&core->loop) != 0 ||
	    uv_async_init(&core->loop, &core->doorbell, NULL) != 0)
		panic(__FILE__, __LINE__, "too few file descriptors for an event loop");
	uv_timer_init(&core->loop, &core->timer);
	list_init(&core->closing);
	if (!options->without_io_uring)
		ring_open(core);
	return core;
}

static void
close_handle(uv_handle_t *handle, void *unused)
{
	(void)unused;
	if (!uv_is_closing(handle))
		uv_close(handle, NULL);
}

static void
free_core(struct real_core *core)
{
	core->is_ending = true;
	/* Jobs on the pool may still write to the stacks of dropped fibers. */
	uv_walk(&core->loop, close_handle, NULL);
	while (uv_run(&core->loop, UV_RUN_DEFAULT) != 0)
		continue;
	uv_loop_close(&core->loop);
	core_destroy(&core->core);
	if (core->statm >= 0)
		close(core->statm);
	free(core);
}

static void
on_stop_signal(uv_signal_t *handle, int number)
{
	(void)number;
	struct real_host *host = handle->data;
	for (size_t index = 0; index < ARRAY_SIZE(host->stop_signals); index++)
		uv_signal_stop(&host->stop_signals[index]);
	event_set(&host->stop_requested);
}

static void
catch_stop_signals(struct real_host *host)
{
	static const int numbers[] = {SIGINT, SIGTERM};
	for (size_t index = 0; index < ARRAY_SIZE(numbers); index++) {
		uv_signal_t *handle = &host->stop_signals[index];
		uv_signal_init(&real_core_of(host->cores[0])->loop, handle);
		handle->data = host;
		uv_signal_start(handle, on_stop_signal, numbers[index]);
	}
}

static void
prepare_process(void)
{
	(void)signal(SIGPIPE, SIG_IGN);
	/* A write past a file size limit then fails like one to a full disk. */
	(void)signal(SIGXFSZ, SIG_IGN);
	/* Sent if another process opens a file while closing.c has a lease on it. */
	(void)signal(SIGIO, SIG_IGN);
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void
run_main(void *arg)
{
	struct real_host *host = arg;
	host->main(host->arg);
	atomic_store(&host->finished, true);
	for (unsigned index = 1; index < host->core_count; index++)
		uv_async_send(&real_core_of(host->cores[index])->doorbell);
}

void
host_run(const struct host_options *options, fiber_fn *main, void *arg)
{
	ASSERT(options->cores >= 1 && options->cores <= CORES_MAX);
	prepare_process();
	struct real_host host = {.core_count = options->cores, .main = main, .arg = arg};
	host.cores = xcalloc(host.core_count, sizeof(struct core *));
	for (unsigned index = 0; index < host.core_count; index++)
		host.cores[index] = &new_core(&host, index, options)->core;
	if (options->catch_stop_signals)
		catch_stop_signals(&host);
	fiber_spawn_on(host.cores[0], FIBER_FOREGROUND, run_main, &host);

	for (unsigned index = 1; index < host.core_count; index++) {
		struct real_core *core = real_core_of(host.cores[index]);
		if (pthread_create(&core->thread, NULL, run_core, core) != 0)
			panic(__FILE__, __LINE__, "cannot start a thread");
	}
	run_core(real_core_of(host.cores[0]));
	for (unsigned index = 1; index < host.core_count; index++)
		pthread_join(real_core_of(host.cores[index])->thread, NULL);

	for (unsigned index = 0; index < host.core_count; index++)
		free_core(real_core_of(host.cores[index]));
	free((void *)host.cores);
}

static struct event *
stop_event(void)
{
	ASSERT(this_core()->backend == &real_backend && core_index() == 0);
	return &real_core_of(this_core())->host->stop_requested;
}

void
host_wait_for_stop(void)
{
	event_wait(stop_event());
}

void
host_request_stop(void)
{
	event_set(stop_event());
}

bool
host_uses_io_uring(void)
{
	return this_core()->backend == &real_backend && real_core_of(this_core())->has_ring;
}
