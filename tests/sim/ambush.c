#include "sim/ambush.h"

#include "cluster/local.h"
#include "sim/machine.h"

#define WATCH_TIME (6 * SECOND)
#define GLANCE (700 * MICROSECOND)

enum step {
	STEP_BEGINNING,
	STEP_COPYING,
	STEP_ENDING,
	STEP_HANDING_OVER,
	STEP_DEPARTING,
	STEPS,
};

#define TALLIES(kind)                                                                              \
	{                                                                                          \
		"interrupted: " kind ", beginning", "interrupted: " kind ", copying",              \
			"interrupted: " kind ", ending", "interrupted: " kind ", handing over",    \
			"interrupted: " kind ", departing"                                         \
	}

static const char *const tallies[TRANSITION_KINDS][STEPS] = {
	TALLIES("join"),       TALLIES("replace"), TALLIES("decommission"),
	TALLIES("removenode"), TALLIES("move"),	   TALLIES("replication"),
};

struct ambush {
	struct run *run;
	enum transition_kind kind;
	enum step step;
	bool has_seen_change;
};

static bool
is_at_step(struct ambush *ambush, const struct machine *machine)
{
	const struct cluster *cluster = machine_cluster(machine);
	if (cluster == NULL)
		return false;
	const struct transition *transition = &cluster->state->transition;
	enum member_state state = cluster_member(cluster, cluster->self)->state;
	bool is_proposing = cluster->shard->node->proposing.locked;
	bool is_changing = transition->position != 0 && transition->kind == ambush->kind;
	ambush->has_seen_change |= is_changing;
	switch (ambush->step) {
	case STEP_BEGINNING:
		return !ambush->has_seen_change && is_proposing;
	case STEP_COPYING:
		return is_changing && !is_proposing;
	case STEP_ENDING:
		return is_changing && is_proposing && transition->owner == cluster->self &&
		       cluster->shard->node->won_position != transition->position;
	case STEP_HANDING_OVER:
		return ambush->has_seen_change && transition->position == 0 &&
		       machine->state != MACHINE_STARTING && machine_is_moving_data(machine);
	default:
		return state == MEMBER_LEAVING && is_proposing;
	}
}

static void
lie_in_wait(void *arg)
{
	struct ambush *ambush = arg;
	struct run *run = ambush->run;
	for (uint64_t end = now(run) + WATCH_TIME; now(run) < end && !run->faults_have_ended;) {
		fiber_sleep(GLANCE);
		for (uint64_t first = pick(run, run->machine_count), i = 0; i < run->machine_count;
		     i++) {
			struct machine *machine = &run->machines[(first + i) % run->machine_count];
			if (!is_at_step(ambush, machine) ||
			    (ambush->step == STEP_COPYING && !chance(run, 64)))
				continue;
			trace(run, "node %u is %s", machine->number,
			      tallies[ambush->kind][ambush->step]);
			sim_tally(run->sim, tallies[ambush->kind][ambush->step]);
			(chance(run, 2) ? sim_crash : sim_power_cut)(machine->host);
			return;
		}
	}
}

void
ambush_lay(struct run *run, enum transition_kind kind)
{
	struct ambush *ambush = arena_new(&run->arena, struct ambush);
	uint64_t steps = kind == TRANSITION_DECOMMISSION ? STEPS : STEP_DEPARTING;
	*ambush = (struct ambush){run, kind, (enum step)pick(run, steps)};
	sim_spawn(run->client_host, lie_in_wait, ambush);
}
