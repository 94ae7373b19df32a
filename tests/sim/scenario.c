/* A run builds its cluster, sends traffic amid faults, lets it settle, and checks what is left. */
#include "sim/scenario.h"

#include "sim/faults.h"
#include "sim/machine.h"
#include "sim/operator/operator.h"
#include "sim/operator/repairs.h"
#include "sim/operator/rest.h"
#include "sim/workload.h"

#define SUPERVISION_INTERVAL (10 * MILLISECOND)
/* For a change that was left in doubt to begin. */
#define OPEN_ENTRY_TIME (4 * SECOND)
/* For late messages, gossip, hints and logged batches. */
#define SETTLING_TIME (30 * SECOND)
/* For what the last checks wrote to reach every replica. */
#define LAST_WRITES_TIME SECOND
#define FAULTS_TIME_MAX (300 * SECOND)
#define PHASE_TIME_MAX (1800 * SECOND)

enum {
	OPERATIONS_MIN = 1000
};

static const struct workload *const workloads[] = {
	&rows_workload,	  &batches_workload,	 &counters_workload, &registers_workload,
	&leases_workload, &alternation_workload, &ties_workload,     &creation_workload,
	&churn_workload,  &deletions_workload,	 &indexes_workload,  &views_workload,
};

struct play {
	struct run *run;
	void *states[ARRAY_SIZE(workloads)]; /* NULL for those that this seed leaves out. */
	VEC(size_t) lottery; /* Indexes of workloads, each as often as its weight. */
	uint64_t steps_per_rest;
	uint64_t last_operation;
	unsigned sessions_started;
	unsigned sessions_running;
	bool operator_is_busy;
	void (*script)(struct play *play, struct session *session);
};

static void
build_node(struct run *run)
{
	machine_add(run, 1 + (unsigned)pick(run, 3), "dc1", "rack1");
	run->replicas[0] = 1;
}

static void
build_cluster(struct run *run, bool may_change_ring)
{
	unsigned nodes = chance(run, 2)
				 ? 3 + (unsigned)pick(run, 2)
				 : 3 + (unsigned)pick(run, MACHINES_MAX - SPARE_MACHINES - 2);
	unsigned in_second = nodes >= 4 && chance(run, 2) ? nodes / 2 : 0;
	bool may_be_wide = chance(run, 4);
	run->changes_ring = may_change_ring && !chance(run, 3);
	run->may_lose_nodes = run->changes_ring && !chance(run, 3);
	run->puts_off_repair = run->changes_ring && chance(run, 3);
	for (unsigned i = 0; i < nodes + (run->changes_ring ? SPARE_MACHINES : 0); i++) {
		unsigned shards = may_be_wide && chance(run, 3) ? 16 : chance(run, 2) ? 3 : 1;
		machine_add(run, shards, i % 2 == 1 && in_second > 0 ? "dc2" : "dc1",
			    pick_among(run, const char *, "rack1", "rack2", "rack3"));
	}
	for (unsigned i = nodes; i < run->machine_count; i++) {
		run->machines[i].state = MACHINE_SPARE;
		run->machines[i].config.cluster.seeds = run->addresses;
		run->machines[i].config.cluster.seed_count = run->machine_count;
	}
	unsigned wanted = pick_among(run, unsigned, 2, 3, 3, 3, 3, 5);
	run->replicas[0] = MIN(wanted, nodes - in_second);
	run->replicas[1] = MIN(3, in_second);
	run->has_wild_clocks = chance(run, 5);
	run->began_with_two_datacenters = run->spans_datacenters = in_second > 0;
	/* Without hints only repair brings a replica what it missed. Both hide a faulty copying. */
	bool keeps_hints = !run->puts_off_repair && !chance(run, 4);
	for (unsigned i = 0; i < run->machine_count; i++) {
		run->machines[i].config.coordinator.hinted_handoff_enabled = keeps_hints;
		run->machines[i].config.coordinator.auto_repair = !run->puts_off_repair;
	}
}

static bool
is_about_consistency(const struct workload *workload)
{
	return workload != &deletions_workload && workload != &indexes_workload &&
	       workload != &views_workload;
}

/* A few workloads at a time press harder on each than all of them would. */
static void
choose_workloads(struct play *play, enum scenario scenario)
{
	struct run *run = play->run;
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		const struct workload *workload = workloads[i];
		if ((workload != &rows_workload && chance(run, 2)) ||
		    (scenario == SCENARIO_CONSISTENCY && !is_about_consistency(workload)) ||
		    (workload->needs_bounded_skew && run->has_wild_clocks))
			continue;
		play->states[i] = arena_calloc(&run->arena, 1, workload->state_bytes);
		unsigned weight = workload->weight * (chance(run, 6) ? 8 : 1);
		for (; weight > 0; weight--)
			vec_push(&run->arena, &play->lottery, i);
	}
	play->steps_per_rest = pick_among(run, uint64_t, 3, 6, 12);
}

static void
create_tables(struct play *play, struct session *session)
{
	struct run *run = play->run;
	const char *replication =
		run->replicas[1] > 0 ? arena_printf(&session->arena,
						    "'NetworkTopologyStrategy', 'dc2': %u, 'dc1'",
						    run->replicas[1])
		: chance(run, 2)     ? "'NetworkTopologyStrategy', 'dc1'"
				     : "'SimpleStrategy', 'replication_factor'";
	session_run(session, CONSISTENCY_ONE,
		    "CREATE KEYSPACE ks WITH replication = {'class': %s: %u}", replication,
		    run->replicas[0]);
	if (run->changes_ring)
		operator_create(session);
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (play->states[i] != NULL && workloads[i]->create != NULL)
			workloads[i]->create(session, play->states[i]);
}

static void
send_traffic(struct play *play, struct session *session)
{
	struct run *run = play->run;
	if (run->changes_ring && session->index == 0) {
		play->operator_is_busy = true;
		operator_play(session);
		play->operator_is_busy = false;
	}
	while (run->operations < play->last_operation ||
	       (play->operator_is_busy &&
		run->operations < play->last_operation + OPERATIONS_MIN)) {
		size_t chosen = play->lottery.items[pick(run, play->lottery.count)];
		workloads[chosen]->step(session, play->states[chosen]);
		arena_reset(&session->arena);
		if (chance(run, 4))
			session_choose_machine(session);
		if (chance(run, play->steps_per_rest))
			fiber_sleep(until_next_beat(run));
	}
}

static void
finish_workloads(struct play *play, struct session *session)
{
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (play->states[i] != NULL && workloads[i]->finish != NULL)
			workloads[i]->finish(session, play->states[i]);
}

static void
check_full_repair(struct play *play, __attribute__((unused)) struct session *session)
{
	repairs_check(play->run);
}

static void
check_rest(struct play *play, __attribute__((unused)) struct session *session)
{
	rest_check(play->run);
}

static void
run_session(void *arg)
{
	struct play *play = arg;
	struct session session = {play->run, play->sessions_started++};
	session_choose_machine(&session);
	play->script(play, &session);
	session_close(&session);
	play->sessions_running--;
}

static void
pass_time(struct run *run, uint64_t duration)
{
	sim_run_for(run->sim, duration);
	machines_supervise(run);
}

/* Run @script in @count sessions until all have ended. @faults may be NULL. */
static void
run_phase(struct play *play, void (*script)(struct play *, struct session *), unsigned count,
	  struct faults *faults)
{
	struct run *run = play->run;
	play->script = script;
	play->sessions_started = 0;
	for (play->sessions_running = 0; play->sessions_running < count; play->sessions_running++)
		sim_spawn(run->client_host, run_session, play);
	for (uint64_t start = now(run); play->sessions_running > 0;) {
		if (faults != NULL && now(run) - start > FAULTS_TIME_MAX) {
			faults_end(faults);
			faults = NULL;
		}
		if (now(run) - start > PHASE_TIME_MAX)
			fail(run, "the clients make no progress, though the faults have ended");
		/* Slow copying is there to meet the clients. */
		if (play->operator_is_busy && play->sessions_running == 1)
			machines_hurry(run);
		uint64_t next_fault_at = faults ? faults_advance(faults) : NEVER;
		machines_supervise(run);
		pass_time(run, MIN(next_fault_at - now(run), SUPERVISION_INTERVAL));
	}
}

static void
settle(struct run *run, uint64_t duration)
{
	uint64_t start = now(run);
	do {
		if (now(run) - start > PHASE_TIME_MAX)
			fail(run, "a node neither starts nor stops, or moves data for ever");
		pass_time(run, SUPERVISION_INTERVAL);
	} while (!machines_all_serve(run));
	pass_time(run, duration);
}

static void
start_all(struct run *run)
{
	for (unsigned i = 0; i < run->machine_count; i++)
		run->machines[i].starts_at = i * pick(run, 100 * MILLISECOND);
	settle(run, 2 * SECOND);
}

/*
 * Turn on what the seed has put off, and return whether that needs a restart. Only the checking of
 * views takes back what a replica that is lost has put in them.
 */
static bool
allow_mending(struct run *run)
{
	bool was_off = run->puts_off_repair;
	for (unsigned i = 0; i < run->machine_count; i++) {
		struct coordinator_config *config = &run->machines[i].config.coordinator;
		config->auto_repair = true;
		was_off |= config->skips_view_checks && run->nodes_lost > 0;
		config->skips_view_checks &= run->nodes_lost == 0;
	}
	return was_off;
}

void
scenario_play(struct run *run, enum scenario scenario)
{
	run->sim = sim_new(run->seed);
	if (run->logs)
		sim_show_log(run->sim, LOG_LEVEL_DEBUG);
	if (scenario == SCENARIO_NODE)
		build_node(run);
	else
		build_cluster(run, scenario == SCENARIO_CLUSTER);
	run->client_host = sim_add_host(run->sim, 1);
	struct faults *faults = faults_new(run);
	struct play play = {run};
	choose_workloads(&play, scenario);

	run->is_calm = true;
	start_all(run);
	run_phase(&play, create_tables, 1, NULL);

	run->is_calm = false;
	play.last_operation = run->operations + OPERATIONS_MIN;
	if (scenario == SCENARIO_CLUSTER && !run->puts_off_repair && chance(run, 2))
		repairs_begin(run);
	run_phase(&play, send_traffic, 3 + (unsigned)pick(run, SESSIONS_MAX - 2), faults);
	faults_end(faults);
	if (allow_mending(run) || chance(run, 2))
		faults_black_out(run);
	settle(run, OPEN_ENTRY_TIME);
	settle(run, 0);
	run->has_settled = true;
	pass_time(run, SETTLING_TIME);

	run->is_calm = true;
	operator_inspect(run);
	run_phase(&play, finish_workloads, 1, NULL);
	if (scenario == SCENARIO_CLUSTER) {
		settle(run, LAST_WRITES_TIME);
		run_phase(&play, check_full_repair, 1, NULL);
	}
	run_phase(&play, check_rest, 1, NULL);
}
