/* hosts.c: simulated machines, whose process starts, crashes and pauses. */
#include "runtime/sim/world.h"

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
		core_init(&core->core, &sim_backend, host->cores, index, cores);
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

void
sim_host_destroy(struct sim_host *host)
{
	end_process(host, true);
	file_system_destroy(&host->disk.files);
}

struct address
sim_host_address(const struct sim_host *host)
{
	return (struct address){.bytes = {10, 0, 0, (uint8_t)(host->index + 1)}, .length = 4};
}

struct sim_host *
sim_running_host(void)
{
	ASSERT(this_core()->backend == &sim_backend);
	return sim_core_of(this_core())->host;
}

struct sim *
sim_of(const struct sim_host *host)
{
	return host->sim;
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
		sim_backend.read_clock(host->cores[index]);
}
