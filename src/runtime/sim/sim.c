/*
 * sim.c: hosts, time and the choice of which core runs next. There is no event queue: whatever
 * takes time, a disk write or a packet, is a fiber that sleeps on its core's timers.
 */
#include <inttypes.h>
#include <stdio.h>

#include "runtime/sim/world.h"

#define START_OF_2030_NS (1893456000 * (int64_t)SECOND)
#define YEAR (SECOND * 86400 * 365)

static struct sim_core *
sim_core_of(struct core *core)
{
	return container_of(core, struct sim_core, core);
}

void
sim_tally(struct sim *sim, const char *name)
{
	vec_for_each(tally, &sim->tallies) {
		if (strcmp(tally->name, name) == 0) {
			tally->count++;
			return;
		}
	}
	vec_push(NULL, &sim->tallies, (struct sim_tally){name, 1});
}

uint64_t
sim_latency(struct sim *sim, uint64_t typical_ns)
{
	uint64_t spread = prng_one_in(&sim->prng, 50) ? 30 * typical_ns : 3 * typical_ns / 2;
	return typical_ns / 2 + prng_below(&sim->prng, spread);
}

static void
read_clock(struct core *core)
{
	struct sim_host *host = sim_core_of(core)->host;
	core->view.monotonic_ns = host->sim->now + host->boot_offset_ns;
	core->view.wall_offset_ns =
		START_OF_2030_NS + host->clock_skew_ns - (int64_t)host->boot_offset_ns;
}

/* Far more often than on a real core, to bring out what breaks across a yield. */
static bool
slice_is_over(struct core *core)
{
	struct prng *prng = &sim_core_of(core)->host->sim->prng;
	core->calls_until_slice_check = (unsigned)prng_below(prng, 16);
	return prng_one_in(prng, 4);
}

static void
do_nothing(struct core *core)
{
	(void)core;
}

static void
fill_random(struct core *core, void *out, size_t count)
{
	for (size_t done = 0; done < count; done += sizeof(uint64_t)) {
		uint64_t bits = prng_next(&sim_core_of(core)->host->sim->prng);
		memcpy((uint8_t *)out + done, &bits, MIN(sizeof(bits), count - done));
	}
}

static void
write_log(struct core *core, enum log_level level, const char *line)
{
	struct sim_host *host = sim_core_of(core)->host;
	if (level < host->sim->log_level)
		return;
	char source[48];
	(void)snprintf(source, sizeof(source), "[10.0.0.%u/%u] ", host->index + 1,
		       core->view.index);
	log_print((START_OF_2030_NS + (int64_t)host->sim->now) / 1000, level, source, line);
}

static void
count_rare_path(struct core *core, const char *name)
{
	sim_tally(sim_core_of(core)->host->sim, name);
}

static void
run_blocking(void (*work)(void *arg), void *arg)
{
	fiber_sleep(sim_latency(sim_running_host()->sim, 200 * MICROSECOND));
	work(arg);
}

static void *
map_memory(size_t size)
{
	void *memory = pages_map(size);
	vec_push(NULL, &sim_running_host()->mappings, (struct sim_mapping){memory, size});
	return memory;
}

static void
unmap_memory(void *memory, size_t size)
{
	struct sim_host *host = sim_running_host();
	vec_for_each(mapping, &host->mappings) {
		if (mapping->memory == memory) {
			ASSERT(mapping->size == size);
			*mapping = host->mappings.items[--host->mappings.count];
			break;
		}
	}
	pages_unmap(memory, size);
}

static const struct backend simulated_backend = {
	.read_clock = read_clock,
	.slice_is_over = slice_is_over,
	.reap = do_nothing,
	.submit = do_nothing,
	.notify = do_nothing,
	.fill_random = fill_random,
	.log = write_log,
	.count_rare_path = count_rare_path,
	.run_blocking = run_blocking,
	.map_memory = map_memory,
	.unmap_memory = unmap_memory,
	.disk = sim_disk_perform,
	.close_file = sim_disk_close,
	.listen = sim_listen,
	.accept = sim_accept,
	.shutdown_listener = sim_shutdown_listener,
	.close_listener = sim_close_listener,
	.connect = sim_connect,
	.receive = sim_receive,
	.send = sim_send,
	.wait_writable = sim_wait_writable,
	.unread_bytes = sim_unread_bytes,
	.alert = sim_alert,
	.disown_socket = sim_disown_socket,
	.shutdown_socket = sim_shutdown_socket,
	.close_socket = sim_close_socket,
};

static void
start_process(struct sim_host *host, unsigned cores)
{
	ASSERT(cores >= 1 && cores <= CORES_MAX);
	host->core_count = cores;
	host->cores = xcalloc(cores, sizeof(struct core *));
	host->boot_offset_ns = SECOND + prng_below(&host->sim->prng, 86400 * SECOND);
	for (unsigned index = 0; index < cores; index++) {
		struct sim_core *core = xaligned_alloc(_Alignof(struct sim_core), sizeof(*core));
		*core = (struct sim_core){.host = host, .runs_at = NO_DEADLINE};
		core_init(&core->core, &simulated_backend, host->cores, index, cores);
		core->core.view.counts_rare_paths = true;
		host->cores[index] = &core->core;
	}
}

static bool
has_fibers(const struct sim_host *host)
{
	for (unsigned index = 0; index < host->core_count; index++) {
		if (host->cores[index]->stack_count > host->cores[index]->idle_stack_count)
			return true;
	}
	return false;
}

static void
end_process(struct sim_host *host, bool silently)
{
	sim_net_close_all(host, silently);
	sim_disk_close_all(host);
	for (unsigned index = 0; index < host->core_count; index++) {
		core_destroy(host->cores[index]);
		free(sim_core_of(host->cores[index]));
	}
	free((void *)host->cores);
	vec_for_each(mapping, &host->mappings)
		pages_unmap(mapping->memory, mapping->size);
	vec_free(&host->mappings);
}

static void
restart_process(struct sim_host *host, bool silently)
{
	ASSERT(running_core == NULL || sim_running_host() != host);
	host->sim->dropped_fibers = true;
	host->crash_count++;
	host->paused_until = 0;
	host->power_is_failing = false;
	end_process(host, silently);
	start_process(host, host->core_count);
}

struct sim *
sim_new(uint64_t seed)
{
	/* A test that failed inside a fiber jumped out of it and left this set. */
	running_core = NULL;
	struct sim *sim = xcalloc(1, sizeof(*sim));
	sim->seed = seed;
	sim->prng.state = seed;
	sim->test_prng.state = prng_next(&sim->prng);
	sim->log_level = LOG_LEVEL_ERROR + 1;
	return sim;
}

void
sim_free(struct sim *sim)
{
	vec_for_each(host, &sim->hosts) {
		end_process(*host, true);
		file_system_destroy(&(*host)->disk.files);
	}
	vec_for_each(host, &sim->hosts)
		free(*host);
	vec_free(&sim->hosts);
	vec_free(&sim->tallies);
	free(sim);
}

struct prng *
sim_prng(struct sim *sim)
{
	return &sim->test_prng;
}

uint64_t
sim_now(const struct sim *sim)
{
	return sim->now;
}

uint64_t
sim_digest(const struct sim *sim)
{
	return sim->digest;
}

void
sim_show_log(struct sim *sim, enum log_level level)
{
	sim->log_level = level;
}

struct sim_host *
sim_add_host(struct sim *sim, unsigned cores)
{
	ASSERT(sim->hosts.count < SIM_HOSTS_MAX);
	struct sim_host *host = xcalloc(1, sizeof(*host));
	host->sim = sim;
	host->index = (unsigned)sim->hosts.count;
	host->disk.capacity = 1024 * GIB;
	host->disk.cut_power_at = UINT64_MAX;
	file_system_init(&host->disk.files);
	list_init(&host->listeners);
	list_init(&host->sockets);
	vec_push(NULL, &sim->hosts, host);
	start_process(host, cores);
	return host;
}

struct address
sim_host_address(const struct sim_host *host)
{
	return (struct address){.bytes = {10, 0, 0, (uint8_t)(host->index + 1)}, .length = 4};
}

struct sim_host *
sim_running_host(void)
{
	ASSERT(this_core()->backend == &simulated_backend);
	return sim_core_of(this_core())->host;
}

struct sim *
sim_of(const struct sim_host *host)
{
	return host->sim;
}

void
sim_spawn(struct sim_host *host, fiber_fn *fn, void *arg)
{
	fiber_spawn_on(host->cores[0], FIBER_FOREGROUND, fn, arg);
}

/** When @core next runs, or NO_DEADLINE. */
static uint64_t
next_turn(struct sim *sim, struct sim_core *core)
{
	struct sim_host *host = core->host;
	uint64_t timer = core->core.timers.next_check;
	if (core->runs_at == NO_DEADLINE && core_has_work(&core->core))
		core->runs_at = sim->now + sim_latency(sim, 10 * MICROSECOND);
	if (timer != NO_DEADLINE)
		timer -= MIN(timer, host->boot_offset_ns);
	/* Time always moves, so that a fiber that polls an expired deadline lets others run. */
	timer = MAX(timer, core->last_ran_at + MICROSECOND);
	return MAX(MIN(core->runs_at, timer), host->paused_until);
}

/** Run the core whose turn is next. False if no turn comes by @limit. */
static bool
step(struct sim *sim, uint64_t limit)
{
	ASSERT(running_core == NULL);
	struct sim_core *chosen = NULL;
	uint64_t earliest = NO_DEADLINE;
	vec_for_each(host, &sim->hosts) {
		for (unsigned index = 0; index < (*host)->core_count; index++) {
			struct sim_core *core = sim_core_of((*host)->cores[index]);
			uint64_t turn = next_turn(sim, core);
			if (turn < earliest) {
				earliest = turn;
				chosen = core;
			}
		}
	}
	if (chosen == NULL || earliest > limit)
		return false;

	sim->now = MAX(sim->now, earliest);
	struct prng mixer = {sim->digest ^ sim->now ^ sim->prng.state ^ chosen->core.prng.state};
	sim->digest = prng_next(&mixer);
	chosen->runs_at = NO_DEADLINE;
	chosen->last_ran_at = sim->now;
	running_core = &chosen->core.view;
	core_step(&chosen->core);
	running_core = NULL;
	if (chosen->host->power_is_failing && chosen->host->disk.cut_spares_kernel)
		sim_crash(chosen->host);
	else if (chosen->host->power_is_failing)
		sim_power_cut(chosen->host);
	return true;
}

bool
sim_run_until(struct sim *sim, const bool *done, uint64_t duration_ns)
{
	uint64_t limit = sim->now + MIN(duration_ns, 200 * YEAR);
	while (!*done) {
		if (!step(sim, limit)) {
			sim->now = limit;
			return false;
		}
	}
	return true;
}

void
sim_run_for(struct sim *sim, uint64_t duration_ns)
{
	bool never = false;
	sim_run_until(sim, &never, duration_ns);
}

struct call {
	fiber_fn *fn;
	void *arg;
	bool done;
};

static void
run_call(void *arg)
{
	struct call *call = arg;
	call->fn(call->arg);
	call->done = true;
}

bool
sim_call(struct sim_host *host, fiber_fn *fn, void *arg)
{
	struct sim *sim = host->sim;
	struct call call = {fn, arg, false};
	uint64_t crash_count = host->crash_count;
	uint64_t limit = sim->now + 100 * YEAR;
	sim_spawn(host, run_call, &call);
	while (!call.done && host->crash_count == crash_count) {
		if (!step(sim, limit)) {
			(void)fprintf(stderr, "seed %" PRIu64 " is stuck\n", sim->seed);
			panic(__FILE__, __LINE__, "a fiber waits for something that cannot happen");
		}
	}
	return call.done;
}

void
sim_crash(struct sim_host *host)
{
	sim_tally(host->sim, "fault: crash");
	restart_process(host, false);
}

void
sim_power_cut(struct sim_host *host)
{
	sim_tally(host->sim, "fault: power cut");
	host->disk.cut_power_at = UINT64_MAX;
	restart_process(host, true);
	struct power_cut_losses losses = file_system_cut_power(&host->disk.files, &host->sim->prng);
	if (losses.lost_writes)
		sim_tally(host->sim, "fault: lost write");
	if (losses.torn_writes)
		sim_tally(host->sim, "fault: torn write");
	if (losses.lost_names)
		sim_tally(host->sim, "fault: lost directory change");
}

uint64_t
sim_crash_count(const struct sim_host *host)
{
	return host->crash_count;
}

bool
sim_dropped_fibers(const struct sim *sim)
{
	return sim->dropped_fibers;
}

bool
sim_has_fibers(const struct sim *sim)
{
	vec_for_each(host, &sim->hosts) {
		if (has_fibers(*host))
			return true;
	}
	return false;
}

void
sim_set_cores(struct sim_host *host, unsigned cores)
{
	ASSERT(!has_fibers(host));
	end_process(host, false);
	start_process(host, cores);
}

void
sim_pause(struct sim_host *host, uint64_t duration_ns)
{
	sim_tally(host->sim, "fault: pause");
	host->paused_until = host->sim->now + duration_ns;
}

void
sim_set_clock_skew(struct sim_host *host, int64_t skew_ns)
{
	sim_tally(host->sim, "fault: clock skew");
	host->clock_skew_ns = skew_ns;
	for (unsigned index = 0; index < host->core_count; index++)
		read_clock(host->cores[index]);
}

uint64_t
sim_count(const struct sim *sim, const char *name)
{
	vec_for_each(tally, &sim->tallies) {
		if (strcmp(tally->name, name) == 0)
			return tally->count;
	}
	return 0;
}

const struct sim_tally *
sim_tallies(const struct sim *sim, size_t *count)
{
	*count = sim->tallies.count;
	return sim->tallies.items;
}
