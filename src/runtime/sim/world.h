/* world.h: the state of a simulation. Private to the simulated back end. */
#pragma once
#include "runtime/scheduler.h"
#include "runtime/sim/file_system.h"
#include "runtime/sim/sim.h"

enum {
	SIM_HOSTS_MAX = 200
};

struct sim_core {
	struct core core;
	struct sim_host *host;
	uint64_t runs_at; /* NO_DEADLINE until it is seen to have work. */
	uint64_t last_ran_at;
};

static inline struct sim_core *
sim_core_of(struct core *core)
{
	return container_of(core, struct sim_core, core);
}

struct sim_open_file {
	struct inode *inode; /* NULL in a free slot. */
	bool writable;
	bool holds_lock;
};

struct sim_disk {
	struct file_system files;
	VEC(struct sim_open_file) open_files; /* By descriptor. */
	uint64_t capacity;
	uint64_t operation_count;
	uint64_t sync_count;
	uint64_t cut_power_at; /* An operation count. */
	bool cut_spares_kernel;
	uint64_t fills_after; /* An operation count, or 0. */

	unsigned fail_once_operations;
	uint64_t fail_once_skip;
	int fail_once_error;
	uint64_t cut_after_failure; /* That many operations after it, unless 0. */
	unsigned fail_randomly_operations;
	uint64_t fail_one_in;
};

/** The way from one host to another. */
struct sim_link {
	bool blocked;
	uint64_t delay_ns;
};

struct sim_mapping {
	void *memory;
	size_t size;
};

struct sim_host {
	struct sim *sim;
	unsigned index;
	unsigned core_count;
	struct core **cores;
	uint64_t crash_count;
	bool power_is_failing;
	uint64_t paused_until;
	int64_t clock_skew_ns;
	uint64_t boot_offset_ns; /* Monotonic clocks of different hosts have nothing in common. */
	VEC(struct sim_mapping) mappings;
	struct sim_disk disk;
	struct sim_link links[SIM_HOSTS_MAX]; /* By the receiver's index. */
	struct list listeners;
	struct list sockets;
	uint16_t last_port;
};

struct sim {
	uint64_t seed;
	struct prng prng;
	struct prng test_prng;
	uint64_t now;
	uint64_t digest;
	bool dropped_fibers;
	unsigned log_level;
	VEC(struct sim_host *) hosts;
	VEC(struct sim_tally) tallies;

	uint16_t framed_port;
	sim_framing_fn *framing;
	void *framing_context;
	uint64_t mistreat_one_in;
	sim_censor_fn *censor;
	void *censor_context;
};

/** Mostly between half of @typical_ns and twice that; now and then far more. */
uint64_t sim_latency(struct sim *sim, uint64_t typical_ns);

bool sim_link_is_blocked(const struct sim_host *from, const struct sim_host *to);
/** Draws how long the next packet takes. */
uint64_t sim_link_trip_ns(struct sim_host *from, const struct sim_host *to);

extern const struct backend sim_backend;
/** Free all that @host holds, dropping its fibers. */
void sim_host_destroy(struct sim_host *host);

int64_t sim_disk_perform(const struct disk_request *request);
void sim_disk_close(int descriptor, bool holds_lock);
void sim_disk_close_all(struct sim_host *host);

int sim_listen(struct address address, struct listener **listener);
struct socket *sim_accept(struct listener *listener);
void sim_shutdown_listener(struct listener *listener);
void sim_close_listener(struct listener *listener);
int sim_connect(const struct address *source, struct address target, uint64_t deadline,
		struct socket **socket);
int64_t sim_receive(struct socket *socket, void *out, size_t capacity, uint64_t deadline);
int64_t sim_send(struct socket *socket, struct slice bytes);
bool sim_wait_writable(struct socket *socket, uint64_t deadline);
size_t sim_unread_bytes(struct socket *socket);
void sim_alert(struct socket *socket, enum socket_direction direction, struct socket_alert *alert);
void sim_disown_socket(struct socket *socket);
void sim_shutdown_socket(struct socket *socket);
void sim_close_socket(struct socket *socket);
/** Free @host's listeners and sockets. With @silently, its peers are not told. */
void sim_net_close_all(struct sim_host *host, bool silently);
