/* backend.c: a simulated core's clock, randomness, log and memory. */
#include <stdio.h>

#include "runtime/sim/world.h"

#define START_OF_2030_NS (1893456000 * (int64_t)SECOND)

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

const struct backend sim_backend = {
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
