#include "sim/stories/stage.h"

#include "sim/machine.h"
#include "sim/visit.h"

#define POLL_INTERVAL (50 * MILLISECOND)
/* For the others to see that a node has come or gone. */
#define GOSSIP_TIME SECOND
#define PURGE_TIME_MAX (90 * SECOND)

void
stage_stop(struct stage *stage, struct machine *machine)
{
	machine->is_kept_down = true;
	if (chance(stage->run, 3))
		machine_stop(machine);
	else
		(chance(stage->run, 2) ? sim_crash : sim_power_cut)(machine->host);
	while (machine->state != MACHINE_DOWN)
		fiber_sleep(POLL_INTERVAL);
	fiber_sleep(GOSSIP_TIME);
}

void
stage_start(struct stage *stage, struct machine *machine)
{
	machine->is_kept_down = false;
	machine->starts_at = now(stage->run);
	while (machine->state != MACHINE_SERVING)
		fiber_sleep(POLL_INTERVAL);
	fiber_sleep(GOSSIP_TIME);
}

static bool
is_at_rest(const struct machine *machine)
{
	return machine->state == MACHINE_SERVING
		       ? !machine_is_moving_data(machine)
		       : machine->is_kept_down || machine->state >= MACHINE_SPARE;
}

void
stage_await_rest(struct stage *stage)
{
	for (unsigned i = 0; i < stage->run->machine_count; i++)
		while (!is_at_rest(&stage->run->machines[i]))
			fiber_sleep(POLL_INTERVAL);
	fiber_sleep(GOSSIP_TIME);
}

void
stage_tempt(struct stage *stage, uint64_t duration)
{
	struct run *run = stage->run;
	fiber_sleep(duration);
	for (unsigned i = 0; i < run->machine_count; i++) {
		const char *complaint = visit(&run->machines[i], "t", visit_compact, NULL);
		if (complaint != NULL)
			fail(run, "%s: node %u does not compact: %s", stage->name, i + 1,
			     complaint);
	}
}

void
stage_purge(struct stage *stage, const struct machine *spared)
{
	struct run *run = stage->run;
	uint64_t deadline = now(run) + PURGE_TIME_MAX;
	for (struct machine *machine = run->machines; machine < run->machines + run->machine_count;
	     machine++) {
		for (const char *complaint;
		     machine != spared && (complaint = visit(machine, "t", visit_purge, NULL));
		     fiber_sleep(2 * SECOND))
			if (now(run) > deadline)
				fail(run, "%s: node %u does not purge: %s", stage->name,
				     machine->number, complaint);
	}
}

void
stage_require(struct stage *stage, const char *tally)
{
	if (sim_count(stage->run->sim, tally) == 0)
		fail(stage->run, "%s: the story did not reach \"%s\"", stage->name, tally);
}
