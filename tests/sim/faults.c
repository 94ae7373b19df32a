#include "sim/faults.h"

#include "replica/streaming/remote.h"
#include "sim/frames.h"
#include "sim/machine.h"

struct faults {
	struct run *run;
	VEC(const struct fault *) chosen;
	uint64_t beats_between;
	uint64_t next_at;
	uint64_t disks_mend_at;
	uint64_t network_mends_at;
	int mistreated_kind;
};

struct fault {
	const char *name;
	void (*inject)(struct faults *faults, struct machine *victim);
	bool needs_peers;
};

static struct machine *
any_machine(struct run *run)
{
	for (;;) {
		struct machine *machine = &run->machines[pick(run, run->machine_count)];
		if (machine->state < MACHINE_SPARE)
			return machine;
	}
}

static void
mend_within(struct run *run, uint64_t *mends_at, uint64_t longest)
{
	uint64_t end = now(run) + pick_scaled(run, longest, 4);
	*mends_at = MIN(*mends_at, end);
}

static void
arm_death(struct machine *victim, uint64_t disk_operations)
{
	uint64_t skip = pick(victim->run, disk_operations);
	if (chance(victim->run, 2))
		sim_disk_crash_after(victim->host, skip);
	else
		sim_disk_cut_power_after(victim->host, skip);
}

static void
die_now(struct faults *faults, struct machine *victim)
{
	struct run *run = faults->run;
	if (chance(run, 2))
		sim_crash(victim->host);
	else
		sim_power_cut(victim->host);
	/* The next disk operations are those of its recovery. */
	if (chance(run, 3))
		arm_death(victim, 150);
	else if (chance(run, 6))
		sim_disk_fail_once(victim->host, SIM_DISK_ANY, pick(run, 100), EIO);
}

static void
die_at_the_disk(__attribute__((unused)) struct faults *faults, struct machine *victim)
{
	arm_death(victim, 200);
}

static void
stop_cleanly(__attribute__((unused)) struct faults *faults, struct machine *victim)
{
	machine_stop(victim);
}

static void
restart_with_other_shards(struct faults *faults, struct machine *victim)
{
	struct run *run = faults->run;
	victim->next_shards = pick_among(run, unsigned, 1, 2, 3, 5);
	if (chance(run, 2))
		machine_stop(victim);
	else
		sim_power_cut(victim->host);
	/* Moving the data takes many more disk operations than a recovery. */
	if (chance(run, 2))
		arm_death(victim, 1500);
}

static unsigned
any_disk_operations(struct run *run)
{
	return pick_among(run, unsigned, SIM_DISK_READ, SIM_DISK_WRITE, SIM_DISK_SYNC,
			  SIM_DISK_NAME, SIM_DISK_ANY);
}

static void
fail_disk_once(struct faults *faults, struct machine *victim)
{
	unsigned operations = any_disk_operations(faults->run);
	sim_disk_fail_once(victim->host, operations, pick(faults->run, 30), EIO);
}

static void
fail_disk_often(struct faults *faults, struct machine *victim)
{
	unsigned operations = any_disk_operations(faults->run);
	sim_disk_fail_randomly(victim->host, operations, 1 + pick(faults->run, 30));
	mend_within(faults->run, &faults->disks_mend_at, 4 * SECOND);
}

static void
fill_disk(struct faults *faults, struct machine *victim)
{
	uint64_t room = pick(faults->run, 64 * KIB);
	sim_disk_set_capacity(victim->host, sim_disk_bytes_used(victim->host) + room);
	mend_within(faults->run, &faults->disks_mend_at, 6 * SECOND);
}

void
faults_black_out(struct run *run)
{
	sim_tally(run->sim, "fault: power cut on every node");
	for (unsigned i = 0; i < run->machine_count; i++)
		sim_power_cut(run->machines[i].host);
}

static void
black_out(struct faults *faults, __attribute__((unused)) struct machine *victim)
{
	if (chance(faults->run, 3))
		faults_black_out(faults->run);
}

/* Hold back what @victim's side sends to the other, or what it receives, or both. */
static void
partition(struct faults *faults, struct machine *victim)
{
	struct run *run = faults->run;
	uint64_t side =
		(chance(run, 2) ? 0 : pick(run, 1 << MACHINES_MAX)) | 1U << (victim->number - 1);
	bool by_datacenter = run->replicas[1] > 0 && chance(run, 3);
	uint64_t ways = 1 + pick(run, 3);
	bool inside[MACHINES_MAX];
	for (unsigned i = 0; i < run->machine_count; i++)
		inside[i] = by_datacenter ? strcmp(run->machines[i].config.cluster.datacenter,
						   victim->config.cluster.datacenter) == 0
					  : side >> i & 1;
	for (unsigned from = 0; from < run->machine_count; from++)
		for (unsigned to = 0; to < run->machine_count; to++)
			if (inside[from] != inside[to] && (ways & (inside[from] ? 1 : 2)))
				sim_net_block(run->machines[from].host, run->machines[to].host,
					      true);
	if (ways != 3)
		sim_tally(run->sim, "fault: one-way partition");
	mend_within(run, &faults->network_mends_at, 20 * SECOND);
}

static void
spoil_link(struct faults *faults, struct machine *victim)
{
	struct run *run = faults->run;
	struct machine *peer = any_machine(run);
	if (peer == victim)
		return;
	if (chance(run, 3))
		sim_net_reset(victim->host, peer->host);
	else if (chance(run, 2))
		sim_net_block(victim->host, peer->host, true);
	else
		sim_net_delay(victim->host, peer->host, pick_scaled(run, 3 * SECOND, 10));
	mend_within(run, &faults->network_mends_at, 20 * SECOND);
}

static void
mistreat_messages(struct faults *faults, __attribute__((unused)) struct machine *victim)
{
	faults->mistreated_kind = KIND_ANY;
	sim_net_mistreat(faults->run->sim, pick_among(faults->run, uint64_t, 3, 10, 30, 100));
	mend_within(faults->run, &faults->network_mends_at, 20 * SECOND);
}

/* Protocols then get as far as one step, and leave it done on a minority. */
static void
mistreat_one_step(struct faults *faults, __attribute__((unused)) struct machine *victim)
{
	faults->mistreated_kind =
		pick_among(faults->run, int, KIND_REPLICA + REPLICA_WRITE,
			   KIND_REPLICA + REPLICA_PAXOS_TAKE_TURN,
			   KIND_REPLICA + REPLICA_PAXOS_ACCEPT, KIND_REPLICA + REPLICA_PAXOS_ACCEPT,
			   KIND_REPLICA + REPLICA_PAXOS_COMMIT, VERB_LOG_VOTE, VERB_LOG_LEARN);
	if (faults->run->changes_ring && chance(faults->run, 4))
		faults->mistreated_kind = pick_among(faults->run, int, VERB_PIECE_READ,
						     VERB_PIECE_WRITE, VERB_COPY_PROGRESS);
	sim_net_mistreat(faults->run->sim, 1);
	mend_within(faults->run, &faults->network_mends_at, 20 * SECOND);
}

static void
pause_machine(struct faults *faults, struct machine *victim)
{
	sim_pause(victim->host, pick_scaled(faults->run, 10 * SECOND, 6));
}

static void
skew_clock(struct faults *faults, struct machine *victim)
{
	struct run *run = faults->run;
	uint64_t width =
		run->has_wild_clocks ? pick_scaled(run, 7200 * SECOND, 16) : CLOCK_DIFFERENCE_MAX;
	sim_set_clock_skew(victim->host, (int64_t)pick(run, width) - (int64_t)width / 2);
}

static const struct fault all_faults[] = {
	{"death", die_now},
	{"death at a disk operation", die_at_the_disk},
	{"clean stop", stop_cleanly},
	{"restart with other shards", restart_with_other_shards},
	{"a disk error", fail_disk_once},
	{"many disk errors", fail_disk_often},
	{"full disk", fill_disk},
	{"blackout", black_out, true},
	{"partition", partition, true},
	{"bad link", spoil_link, true},
	{"bad messages", mistreat_messages, true},
	{"bad messages of one kind", mistreat_one_step, true},
	{"pause", pause_machine, true},
	{"clock skew", skew_clock, true},
};

static size_t
measure_frame(void *context, struct slice bytes, unsigned *allowed)
{
	const struct faults *faults = context;
	struct sighted_frame frame = frame_sight(bytes);
	bool is_mistreated =
		faults->mistreated_kind == KIND_ANY || faults->mistreated_kind == frame.kind;
	*allowed = is_mistreated ? frame.faults : 0;
	return frame.size;
}

struct faults *
faults_new(struct run *run)
{
	struct faults *faults = arena_new(&run->arena, struct faults);
	*faults = (struct faults){run, .beats_between = pick_among(run, uint64_t, 1, 3, 8),
				  .disks_mend_at = NEVER, .network_mends_at = NEVER};
	while (faults->chosen.count == 0)
		for (size_t i = 0; i < ARRAY_SIZE(all_faults); i++)
			if ((run->machine_count > 1 || !all_faults[i].needs_peers) &&
			    chance(run, 2))
				vec_push(&run->arena, &faults->chosen, &all_faults[i]);
	/* Some seeds keep the plain byte stream, which splits frames. */
	if (!chance(run, 4))
		sim_net_frame(run->sim, run->machines[0].config.cluster.listen.port, measure_frame,
			      faults);
	return faults;
}

static void
mend_disks(struct faults *faults)
{
	struct run *run = faults->run;
	trace(run, "the disks are mended");
	faults->disks_mend_at = NEVER;
	for (unsigned i = 0; i < run->machine_count; i++) {
		sim_disk_fail_randomly(run->machines[i].host, 0, 0);
		sim_disk_set_capacity(run->machines[i].host, 1024 * GIB);
	}
}

static void
mend_network(struct faults *faults)
{
	trace(faults->run, "the network is mended");
	faults->network_mends_at = NEVER;
	sim_net_heal(faults->run->sim);
	sim_net_mistreat(faults->run->sim, 0);
}

uint64_t
faults_advance(struct faults *faults)
{
	struct run *run = faults->run;
	if (now(run) >= faults->disks_mend_at)
		mend_disks(faults);
	if (now(run) >= faults->network_mends_at)
		mend_network(faults);
	if (now(run) < faults->next_at)
		return faults->next_at;

	const struct fault *fault = faults->chosen.items[pick(run, faults->chosen.count)];
	struct machine *victim = any_machine(run);
	if (victim->state != MACHINE_DOWN) {
		trace(run, "fault at node %u: %s", victim->number, fault->name);
		fault->inject(faults, victim);
	}
	faults->next_at = now(run) + until_next_beat(run);
	faults->next_at += BEAT * pick(run, 2 * faults->beats_between);
	faults->next_at += pick_scaled(run, 40 * MILLISECOND, 4);
	return faults->next_at;
}

void
faults_end(struct faults *faults)
{
	struct run *run = faults->run;
	run->faults_have_ended = true;
	mend_disks(faults);
	mend_network(faults);
	for (unsigned i = 0; i < run->machine_count; i++) {
		sim_disk_fail_once(run->machines[i].host, 0, 0, 0);
		sim_disk_cut_power_after(run->machines[i].host, UINT64_MAX);
	}
}
