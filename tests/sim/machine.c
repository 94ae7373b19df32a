#include "sim/machine.h"

#include "coordinator/moving/mover.h"
#include "coordinator/state.h"

#define SHARD_MEMORY_BYTES (16 * MIB)

struct machine *
machine_add(struct run *run, unsigned shards, const char *datacenter, const char *rack)
{
	struct machine *machine = &run->machines[run->machine_count++];
	struct sim_host *host = sim_add_host(run->sim, shards);
	*machine = (struct machine){
		run, run->machine_count, host,
		node_config_default("/data", sim_host_address(host), SHARD_MEMORY_BYTES * shards)};
	struct node_config *config = &machine->config;
	machine->shards = shards;
	run->addresses[machine->number - 1] = config->cluster.listen;
	config->coordinator.stream_block_bytes = pick_among(run, size_t, 1, 4, 64) * KIB;
	config->coordinator.stream_bytes_per_second =
		shards * pick_among(run, uint64_t, 2, 16, 1024) * KIB;
	config->store.log_segment_bytes = pick_among(run, size_t, 64, 128, 256) * KIB;
	config->store.log_total_bytes =
		config->store.log_segment_bytes * shards * pick_among(run, size_t, 4, 8, 32);
	config->store.file_bytes = pick_among(run, size_t, 1, 8, 64) * KIB;
	config->coordinator.repair_interval_ms = pick_among(run, uint64_t, 200, 500, 1500);
	config->coordinator.repair_step_bytes = pick_among(run, size_t, 2, 32, 2048) * KIB;
	config->coordinator.skips_view_checks = run->seed % 3 != 0;
	config->cluster.datacenter = datacenter;
	config->cluster.rack = rack;
	config->cluster.num_tokens = 4;
	config->cluster.log_entries_kept = pick_among(run, unsigned, 4, 16, 256);
	config->cluster.seeds = &run->machines[0].config.cluster.listen;
	config->cluster.seed_count = machine->number > 1;
	trace(run, "node %u has %u shards, in %s/%s", machine->number, shards, datacenter, rack);
	return machine;
}

static void
note_end(struct machine *machine)
{
	struct run *run = machine->run;
	machine->state = MACHINE_DOWN;
	machine->node = NULL;
	machine->life++;
	machine->starts_at = now(run) + pick_scaled(run, 12 * SECOND, 8);
	trace(run, "node %u is down", machine->number);
}

static void
close_node(void *arg)
{
	struct machine *machine = arg;
	struct node *node = machine->node;
	machine->node = NULL;
	if (node != NULL)
		node_close(node);
	note_end(machine);
}

static void
retire(void *arg)
{
	struct machine *machine = arg;
	close_node(machine);
	trace(machine->run, "node %u is gone", machine->number);
	machine->state = MACHINE_GONE;
}

void
machine_lose(struct machine *machine)
{
	sim_power_cut(machine->host);
	sim_net_reset(machine->host, machine->run->client_host);
	note_end(machine);
	trace(machine->run, "node %u is lost", machine->number);
	machine->state = MACHINE_GONE;
}

const struct cluster *
machine_cluster(const struct machine *machine)
{
	if (machine->node == NULL || machine->crashes_seen != sim_crash_count(machine->host))
		return NULL;
	const struct cluster *cluster = machine->node->clusters[0];
	return cluster->state->position > 0 ? cluster : NULL;
}

static uint64_t
disk_fault_count(const struct sim *sim)
{
	return sim_count(sim, "fault: disk error") + sim_count(sim, "fault: disk full");
}

static void
start_node(void *arg)
{
	struct machine *machine = arg;
	struct run *run = machine->run;
	SCOPED(arena_free) struct arena arena = {0};
	uint64_t disk_faults = disk_fault_count(run->sim);
	/* Less than the last time makes the replay of the log flush. */
	machine->config.store.memtable_bytes =
		core_count() * pick_among(run, size_t, 16, 32, 64, 256) * KIB;
	machine->node = NULL;
	struct error *error = node_open(&arena, &machine->config, &machine->node)
				      ?: node_start(machine->node, &arena);
	if (error == NULL) {
		trace(run, "node %u serves", machine->number);
		machine->served_shards = machine->shards;
		bool takes_clients =
			machine->node->admin.mode == NODE_NORMAL && !machine->is_outcast;
		machine->state = takes_clients ? MACHINE_SERVING : MACHINE_LEAVING;
		return;
	}
	if (machine->may_be_removed && strstr(error->message, "node was removed") != NULL) {
		retire(machine);
		return;
	}
	/* Damaged files cannot be dealt out anew, so it goes back, and heals. */
	if (strstr(error->message, "run manto scrub first") != NULL) {
		machine->next_shards = machine->served_shards;
		close_node(machine);
		return;
	}
	if (machine->config.cluster.replaces != NULL && strstr(error->message, "is up") != NULL) {
		close_node(machine);
		return;
	}
	if (disk_fault_count(run->sim) == disk_faults && error->os_error != ENOSPC)
		fail(run, "node %u does not start: %s", machine->number, error->message);
	trace(run, "node %u does not start: %s", machine->number, error->message);
	sim_tally(run->sim, "fault: disk error during recovery");
	close_node(machine);
}

void
machine_stop(struct machine *machine)
{
	if (machine->state != MACHINE_SERVING || machine->has_errand)
		return;
	sim_tally(machine->run->sim, "fault: clean stop");
	machine->state = MACHINE_STOPPING;
	sim_spawn(machine->host, close_node, machine);
}

static void
notice_crash(struct machine *machine)
{
	struct run *run = machine->run;
	machine->crashes_seen = sim_crash_count(machine->host);
	/* Spares clients the wait for a silent peer, so that any wait that ends in nothing is a
	 * hang. */
	sim_net_reset(machine->host, run->client_host);
	if (machine->state == MACHINE_STARTING) {
		sim_tally(run->sim, "fault: death during recovery");
		/* Perhaps in the middle of a change of shards. */
		if (chance(run, 4))
			machine->next_shards = 1 + (unsigned)pick(run, 4);
	}
	if (machine->state != MACHINE_DOWN && machine->state < MACHINE_SPARE)
		note_end(machine);
}

static void
change_shards(struct machine *machine)
{
	struct node_config *config = &machine->config;
	size_t before = config->memory_bytes / SHARD_MEMORY_BYTES;
	trace(machine->run, "node %u gets %u shards", machine->number, machine->next_shards);
	config->memory_bytes = SHARD_MEMORY_BYTES * machine->next_shards;
	config->store.log_total_bytes =
		config->store.log_total_bytes / before * machine->next_shards;
	sim_set_cores(machine->host, machine->next_shards);
	machine->shards = machine->next_shards;
	machine->next_shards = 0;
}

static void
notice_departure(struct machine *machine)
{
	if (machine->state != MACHINE_SERVING && machine->state != MACHINE_LEAVING)
		return;
	enum node_mode mode = machine->node->admin.mode;
	if (mode != NODE_NORMAL && !machine->may_be_removed)
		fail(machine->run, "node %u has left unasked", machine->number);
	if (mode != NODE_NORMAL && machine->state == MACHINE_SERVING) {
		machine->state = MACHINE_LEAVING;
		machine->life++;
	}
	if (mode == NODE_REMOVED && !machine->has_errand) {
		machine->state = MACHINE_STOPPING;
		sim_spawn(machine->host, retire, machine);
	}
}

void
machines_supervise(struct run *run)
{
	for (unsigned i = 0; i < run->machine_count; i++) {
		struct machine *machine = &run->machines[i];
		if (machine->crashes_seen != sim_crash_count(machine->host))
			notice_crash(machine);
		notice_departure(machine);
		if (machine->state == MACHINE_DOWN && !machine->is_kept_down &&
		    machine->starts_at <= now(run)) {
			machine->state = MACHINE_STARTING;
			if (machine->next_shards != 0)
				change_shards(machine);
			sim_spawn(machine->host, start_node, machine);
		}
	}
}

static void
configure_all(struct run *run, void (*change)(struct coordinator_config *config))
{
	for (unsigned i = 0; i < run->machine_count; i++) {
		struct machine *machine = &run->machines[i];
		change(&machine->config.coordinator);
		for (unsigned shard = 0;
		     machine_cluster(machine) != NULL && shard < machine->shards; shard++)
			if (machine->node->coordinators[shard] != NULL)
				change(&machine->node->coordinators[shard]->config);
	}
}

static void
lift_throttle(struct coordinator_config *config)
{
	config->stream_bytes_per_second = 0;
}

void
machines_hurry(struct run *run)
{
	configure_all(run, lift_throttle);
}

static void
enlarge_blocks(struct coordinator_config *config)
{
	config->stream_block_bytes = 128 * KIB;
}

void
machines_copy_partitions_whole(struct run *run)
{
	configure_all(run, enlarge_blocks);
}

bool
machine_is_moving_data(const struct machine *machine)
{
	for (unsigned i = 0; i < machine->shards; i++)
		if (!moving_is_settled(machine->node->coordinators[i]))
			return true;
	return false;
}

bool
machines_all_serve(const struct run *run)
{
	for (unsigned i = 0; i < run->machine_count; i++)
		if (run->machines[i].state == MACHINE_SERVING
			    ? machine_is_moving_data(&run->machines[i])
			    : run->machines[i].state < MACHINE_SPARE)
			return false;
	return true;
}
