#include "sim/operator/ambush.h"

#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "sim/machine.h"
#include "sim/operator/shift.h"

#define WATCH_TIME (40 * SECOND)
/* About as long as an entry stays accepted before it is learned. */
#define GLANCE (600 * MICROSECOND)

/* All but copying and handing over are entries of the log. */
enum step {
	STEP_ADMITTING,
	STEP_BEGINNING,
	STEP_COPYING,
	STEP_CANCELLING,
	STEP_ENDING,
	STEP_HANDING_OVER,
	STEP_DEPARTING,
	STEP_NONE,
};

#define TALLY(kind, step) "interrupted: " kind ", " step
#define TALLIES(kind)                                                                              \
	[STEP_BEGINNING] = TALLY(kind, "beginning"), TALLY(kind, "copying"),                       \
	TALLY(kind, "cancelling"), TALLY(kind, "ending"), TALLY(kind, "handing over")

/* NULL for a step that the kind does not have. */
static const char *const tallies[TRANSITION_KINDS][STEP_NONE] = {
	{TALLY("join", "admitting"), TALLIES("join")},
	{TALLY("replace", "admitting"), TALLIES("replace")},
	{TALLIES("decommission"), TALLY("decommission", "departing")},
	{TALLIES("removenode")},
	{TALLIES("move")},
	{TALLIES("replication")},
};

struct ambush {
	struct run *run;
	enum transition_kind kind;
	unsigned change;
	unsigned steps;		       /* A bit for each that is yet to be struck at. */
	uint64_t began_at;	       /* The position of the transition, once a node has it. */
	uint64_t copying_glances;      /* To let pass. */
	uint64_t judged[MACHINES_MAX]; /* The position after which each last had an entry accepted.
					*/
};

static bool
is_watched(const struct ambush *ambush, const struct transition *transition)
{
	return transition_moves_ks(transition) && transition->kind == ambush->kind;
}

static enum step
step_of_entry(const struct ambush *ambush, const struct cluster_state *state, struct slice entry)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(cluster_state_release) const struct cluster_state *next = NULL;
	if (entry_apply(&arena, state, entry, &next) != NULL)
		fail(ambush->run, "an entry was accepted that cannot be applied");
	if (is_watched(ambush, &next->transition) && next->transition.position == next->position)
		return STEP_BEGINNING;
	if (is_watched(ambush, &state->transition) && next->transition.position == 0)
		return transition_has_effect(&state->transition, next->ring, next->schema)
			       ? STEP_ENDING
			       : STEP_CANCELLING;
	for (size_t i = 0; i < state->ring->member_count; i++)
		if (state->ring->members[i].state == MEMBER_LEAVING &&
		    next->ring->members[i].state == MEMBER_REMOVED)
			return STEP_DEPARTING;
	return next->ring->member_count > state->ring->member_count ? STEP_ADMITTING : STEP_NONE;
}

static struct machine *
machine_of(struct run *run, const struct cluster *cluster, node_id node)
{
	struct machine *machine = run->machines;
	while (!address_equal(machine->config.cluster.listen,
			      cluster_member(cluster, node)->address))
		machine++;
	return machine;
}

static void
strike(struct ambush *ambush, enum step step, struct machine *victim)
{
	struct run *run = ambush->run;
	if (!(ambush->steps >> step & 1) || machine_cluster(victim) == NULL)
		return;
	ambush->steps &= ~(1U << step);
	trace(run, "node %u is %s", victim->number, tallies[ambush->kind][step]);
	sim_tally(run->sim, tallies[ambush->kind][step]);
	(chance(run, 2) ? sim_crash : sim_power_cut)(victim->host);
}

/* The victim is the node that takes the step, or one that votes on it or takes part. */
static void
glance_at(struct ambush *ambush, struct machine *machine, const struct cluster *cluster)
{
	struct run *run = ambush->run;
	const struct metadata_log *log = cluster->shard->node->log;
	const struct transition *transition = &cluster->state->transition;
	uint64_t *judged = &ambush->judged[machine->number - 1];
	if (log->vote.accepted.round > 0 && log->state == cluster->state &&
	    *judged < log->state->position) {
		*judged = log->state->position;
		node_id proposer = (node_id)log->vote.accepted.proposer;
		strike(ambush, step_of_entry(ambush, log->state, log->vote.value),
		       chance(run, 3) ? machine : machine_of(run, cluster, proposer));
		/* Often the write of the entry, once it is chosen. */
		if (chance(run, 16))
			sim_disk_cut_power_after(machine->host, pick(run, 2));
	} else if (is_watched(ambush, transition)) {
		ambush->began_at = transition->position;
		if (ambush->copying_glances > 0)
			ambush->copying_glances--;
		else
			strike(ambush, STEP_COPYING,
			       chance(run, 3) ? machine_of(run, cluster, transition->owner)
					      : machine);
	} else if (ambush->began_at != 0 && cluster->state->position > ambush->began_at &&
		   transition->position == 0 &&
		   (machine->state == MACHINE_SERVING || machine->state == MACHINE_LEAVING) &&
		   machine_is_moving_data(machine) && chance(run, 4)) {
		strike(ambush, STEP_HANDING_OVER, machine);
	}
}

static void
lie_in_wait(void *arg)
{
	struct ambush *ambush = arg;
	struct run *run = ambush->run;
	for (uint64_t end = now(run) + WATCH_TIME;
	     ambush->steps != 0 && now(run) < end && !run->faults_have_ended &&
	     run->ring_changes == ambush->change && run->ring_rests_since == NEVER;
	     fiber_sleep(GLANCE)) {
		uint64_t first = pick(run, run->machine_count);
		for (unsigned i = 0; i < run->machine_count; i++) {
			struct machine *machine = &run->machines[(first + i) % run->machine_count];
			const struct cluster *cluster = machine_cluster(machine);
			if (cluster != NULL)
				glance_at(ambush, machine, cluster);
		}
	}
}

void
ambush_lay(struct run *run, enum transition_kind kind)
{
	struct ambush *ambush = arena_new(&run->arena, struct ambush);
	*ambush = (struct ambush){run, kind, run->ring_changes,
				  .copying_glances = pick_scaled(run, 1024, 10)};
	for (enum step step = 0; step < STEP_NONE; step++)
		if (tallies[kind][step] != NULL && (step == STEP_CANCELLING || chance(run, 2)))
			ambush->steps |= 1U << step;
	sim_spawn(run->client_host, lie_in_wait, ambush);
}
