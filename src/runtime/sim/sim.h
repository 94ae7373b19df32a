/*
 * sim.h: the simulated back end: many hosts in one thread, on virtual time, decided by a seed.
 *
 * These functions may be called from the test itself or from a fiber of any host, except that only
 * the test runs the simulation and no host crashes itself. A host's disk starts as an empty "/".
 */
#pragma once
#include "base/prng.h"
#include "runtime/runtime.h"

struct sim;
struct sim_host;

struct sim *sim_new(uint64_t seed);
/** Crashes the hosts that still have fibers. */
void sim_free(struct sim *sim);
/** For the test's own choices. */
struct prng *sim_prng(struct sim *sim);
/** Nanoseconds since sim_new(). */
uint64_t sim_now(const struct sim *sim);
/** A digest of every step so far; equal seeds must give equal digests. */
uint64_t sim_digest(const struct sim *sim);
/** Print log lines from @level up. At first none are. */
void sim_show_log(struct sim *sim, enum log_level level);

/** The Nth host has the address 10.0.0.N, from 1, with port 0. */
struct sim_host *sim_add_host(struct sim *sim, unsigned cores);
struct address sim_host_address(const struct sim_host *host);
/** The host of the running core, and its simulation. */
struct sim_host *sim_running_host(void);
struct sim *sim_of(const struct sim_host *host);

/** Queue a fiber on core 0 of @host. */
void sim_spawn(struct sim_host *host, fiber_fn *fn, void *arg);
/**
 * Run @fn in a fiber on core 0 of @host, and the simulation until it returns. False if the host
 * crashed first. Aborts if it is stuck, or takes more than a simulated century.
 */
bool sim_call(struct sim_host *host, fiber_fn *fn, void *arg);
void sim_run_for(struct sim *sim, uint64_t duration_ns);
/** Run until *@done; false if @duration_ns passed first. */
bool sim_run_until(struct sim *sim, const bool *done, uint64_t duration_ns);

/* After either of these the host is up again, with no fibers: spawn its program anew. */

/** kill -9: fibers vanish and connections reset, but the kernel keeps unsynced writes. */
void sim_crash(struct sim_host *host);
/** Also loses, reorders and tears what was not synced. Peers find out when they next send. */
void sim_power_cut(struct sim_host *host);
/** How many of either @host has had. */
uint64_t sim_crash_count(const struct sim_host *host);
/** Whether a host ever crashed, losing heap memory that a leak check would report. */
bool sim_dropped_fibers(const struct sim *sim);
bool sim_has_fibers(const struct sim *sim);
/** For a host with no fibers. */
void sim_set_cores(struct sim_host *host, unsigned cores);
/** Run nothing on @host for a while. */
void sim_pause(struct sim_host *host, uint64_t duration_ns);
/** Set how far @host's wall clock is from the true time, which starts on 1 January 2030. */
void sim_set_clock_skew(struct sim_host *host, int64_t skew_ns);

enum sim_disk_operation {
	SIM_DISK_READ = 1 << 0,
	SIM_DISK_WRITE = 1 << 1, /* Also allocate. */
	SIM_DISK_SYNC = 1 << 2,	 /* Of files and directories, and durable writes. */
	SIM_DISK_NAME = 1 << 3,	 /* Open, rename, unlink, mkdir, list. */
	SIM_DISK_ANY = 15,
};

/** Let @skip of these @operations pass, then fail one with @os_error. 0 operations cancels. */
void sim_disk_fail_once(struct sim_host *host, unsigned operations, uint64_t skip, int os_error);
/** Once that has struck, let @skip more operations pass and cut the power in the next. */
void sim_disk_cut_power_after_failure(struct sim_host *host, uint64_t skip);
/** Fail these @operations with EIO, one time in @one_in. 0 stops it. */
void sim_disk_fail_randomly(struct sim_host *host, unsigned operations, uint64_t one_in);
/** Let @skip operations pass, then cut the power in the middle of the next. */
void sim_disk_cut_power_after(struct sim_host *host, uint64_t skip);
/** Likewise, but only the process dies. Each of the two cancels the other. */
void sim_disk_crash_after(struct sim_host *host, uint64_t skip);
/** Growth past @bytes in all gets ENOSPC. */
void sim_disk_set_capacity(struct sim_host *host, uint64_t bytes);
/** Let @skip operations pass, then set the capacity to what is in use. */
void sim_disk_fill_after(struct sim_host *host, uint64_t skip);
uint64_t sim_disk_bytes_used(const struct sim_host *host);
uint64_t sim_disk_operation_count(const struct sim_host *host);
uint64_t sim_disk_sync_count(const struct sim_host *host);

enum sim_damage {
	SIM_DAMAGE_FLIP_BIT,	/* Of the byte at the offset. */
	SIM_DAMAGE_ZERO_SECTOR, /* The one around the offset. */
	SIM_DAMAGE_UNREADABLE,	/* Reads of that sector get EIO until it is written. */
};

/** False if there is no such byte. */
bool sim_disk_damage(struct sim_host *host, const char *path, uint64_t offset,
		     enum sim_damage damage);

/** While blocked, all that @from sends to @to is held back, as TCP would retry it. One way. */
void sim_net_block(struct sim_host *from, struct sim_host *to, bool blocked);
/** Add up to @delay_ns to all that @from sends to @to. */
void sim_net_delay(struct sim_host *from, struct sim_host *to, uint64_t delay_ns);
/** Remove all blocks and delays. */
void sim_net_heal(struct sim *sim);
/** Reset every connection between the two. */
void sim_net_reset(struct sim_host *a, struct sim_host *b);

/** What TCP never does to a message, but a protocol above it can. */
enum sim_message_fault {
	SIM_MESSAGE_LOST = 1 << 0,
	SIM_MESSAGE_LATE = 1 << 1, /* Overtaken by later ones, for up to ten seconds. */
	SIM_MESSAGE_REPEATED = 1 << 2,
};

/** The size of the message that @bytes begin with, and the faults it may suffer. 0 for a part. */
typedef size_t sim_framing_fn(void *context, struct slice bytes, unsigned *faults);

/** Carry whole messages on the connections that are made to @port from now on. */
void sim_net_frame(struct sim *sim, uint16_t port, sim_framing_fn *framing, void *context);
/** Give a fault to one in @one_in of those messages. 0 stops it. */
void sim_net_mistreat(struct sim *sim, uint64_t one_in);

/** The one fault that a whole @message is to suffer, or 0. */
typedef unsigned sim_censor_fn(void *context, const struct sim_host *from,
			       const struct sim_host *to, struct slice message);

/** Leave the faults of those messages to @censor, and none to chance. */
void sim_net_censor(struct sim *sim, sim_censor_fn *censor, void *context);
/** Deliver what the censor has made late or repeated, which waits for this. */
void sim_net_release(struct sim *sim);

/** How often a RARE_PATH() or a fault ("fault: power cut", "fault: disk error" ...) came up. */
uint64_t sim_count(const struct sim *sim, const char *name);

struct sim_tally {
	const char *name;
	uint64_t count;
};

/** Add one to such a count. @name is a literal. */
void sim_tally(struct sim *sim, const char *name);

/** All of those counts, in order of first appearance. */
const struct sim_tally *sim_tallies(const struct sim *sim, size_t *count);
