/* host.h: the real back end: a thread per core, on this machine's clock, disks and network. */
#pragma once
#include "base/error.h"
#include "base/log.h"
#include "runtime/address.h"
#include "runtime/fiber.h"

struct host_options {
	unsigned cores;
	bool without_io_uring; /* Use the thread pool even where io_uring is allowed. */
	bool catch_stop_signals;
	enum log_level log_level;
	const struct time_zone_files *time_zones; /* Borrowed; may be NULL. */
};

/**
 * Run @main in a fiber on core 0, which is the calling thread, and return when it does. Fibers
 * that remain are dropped. Ignores SIGPIPE and raises the limit on open files.
 */
void host_run(const struct host_options *options, fiber_fn *main, void *arg);

/** On core 0, wait for SIGINT, SIGTERM or host_request_stop(). A second signal kills. Yields. */
void host_wait_for_stop(void);
/** On core 0. */
void host_request_stop(void);
/** Whether this core's disk I/O goes through io_uring. */
bool host_uses_io_uring(void);

/* These need no running core. */

/** Within the affinity mask and the cgroup's quota. */
unsigned host_usable_cores(void);
/** RAM, or the cgroup's limit if that is lower. */
uint64_t host_memory_bytes(void);
/** The limit on open files that host_run() will set. */
uint64_t host_open_files_max(void);
/** Like address_parse(), but looks a name up too, and blocks meanwhile. Prefers IPv4. */
MUST_USE struct error *host_resolve(struct arena *arena, const char *name, uint16_t default_port,
				    struct address *address);
