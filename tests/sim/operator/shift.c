#include "sim/operator/shift.h"

#include "cluster/entry.h"
#include "cluster/log/propose.h"
#include "sim/machine.h"

const struct cluster_state *
shift_look(struct shift *shift)
{
	struct run *run = shift->run;
	for (;; fiber_sleep(OPERATOR_POLL)) {
		const struct cluster_state *latest = NULL;
		for (unsigned i = 0; i < run->machine_count; i++) {
			const struct cluster *cluster = machine_cluster(&run->machines[i]);
			if (cluster != NULL && cluster->state->position >= shift->position) {
				latest = cluster->state;
				shift->position = latest->position;
			}
		}
		if (latest != NULL)
			return latest;
	}
}

const struct placement *
shift_placement(struct shift *shift)
{
	const struct cluster_state *state = shift_look(shift);
	return state->placements[schema_keyspace(state->schema, "ks")->slot];
}

unsigned
shift_factor(struct shift *shift, const char *datacenter)
{
	const struct placement *placement = shift_placement(shift);
	int index = ring_find_datacenter(placement->ring, datacenter);
	return index < 0 ? 0 : placement_factor_in(placement, (size_t)index);
}

struct machine *
shift_any_server(struct shift *shift)
{
	struct run *run = shift->run;
	for (;; fiber_sleep(OPERATOR_POLL)) {
		struct machine *machine = &run->machines[pick(run, run->machine_count)];
		if (machine->state == MACHINE_SERVING)
			return machine;
	}
}

typedef struct error *verb_fn(struct cluster *cluster, struct arena *arena,
			      const struct change_order *order);

struct errand {
	struct shift *shift;
	struct machine *machine;
	verb_fn *verb;
	const struct change_order *order;
	bool is_over;
	enum errand_result result;
};

static void
run_errand(void *arg)
{
	struct errand *errand = arg;
	struct machine *machine = errand->machine;
	SCOPED(arena_free) struct arena arena = {0};
	struct cluster *cluster = machine->node->clusters[0];
	struct error *error = errand->verb(cluster, &arena, errand->order);
	trace(machine->run, "node %u answers the operator: %s", machine->number,
	      error ? error->message : "done");
	errand->shift->position = MAX(errand->shift->position, cluster->state->position);
	if (error == NULL || error->code == ERROR_CONFIG)
		errand->result = error ? ERRAND_REFUSED : ERRAND_DONE;
	errand->is_over = true;
	machine->has_errand = false;
}

static enum errand_result
send_errand(struct shift *shift, struct machine *machine, verb_fn *verb,
	    const struct change_order *order)
{
	struct errand errand = {shift, machine, verb, order, .result = ERRAND_FAILED};
	uint64_t crashes = sim_crash_count(machine->host);
	if (machine->state != MACHINE_SERVING || machine_cluster(machine) == NULL)
		return ERRAND_FAILED;
	machine->has_errand = true;
	sim_spawn(machine->host, run_errand, &errand);
	while (!errand.is_over && sim_crash_count(machine->host) == crashes)
		fiber_sleep(OPERATOR_POLL);
	machine->has_errand = false;
	return errand.result;
}

static struct error *
begin_or_cancel(struct cluster *cluster, struct arena *arena, const struct change_order *order)
{
	struct transition transition;
	return order ? cluster_begin_change(cluster, arena, order, &transition)
		     : cluster_cancel_change(cluster, arena, &transition);
}

enum errand_result
shift_order(struct shift *shift, struct machine *machine, const struct change_order *order)
{
	return send_errand(shift, machine, begin_or_cancel, order);
}

static struct error *
compose_same_address(void *context, __attribute__((unused)) struct arena *arena,
		     __attribute__((unused)) const struct cluster_state *state,
		     struct buffer *entry)
{
	const struct cluster *cluster = context;
	entry_readdress(entry, cluster->self, cluster_member(cluster, cluster->self));
	return NULL;
}

/* Whatever was proposed before an entry that is chosen has been too, or never will be. */
static struct error *
add_idle_entry(struct cluster *cluster, struct arena *arena,
	       __attribute__((unused)) const struct change_order *order)
{
	return propose(cluster->shard->node, arena, compose_same_address, cluster);
}

void
shift_await_end(struct shift *shift)
{
	while (send_errand(shift, shift_any_server(shift), add_idle_entry, NULL) != ERRAND_DONE)
		fiber_sleep(BEAT / 2);
	while (transition_moves_ks(&shift_look(shift)->transition))
		fiber_sleep(OPERATOR_POLL);
}

struct vigil {
	struct run *run;
	unsigned change;
	uint64_t position;
};

static bool
has_come_to_rest(const struct machine *machine, uint64_t position)
{
	if (machine->state >= MACHINE_SPARE || machine->is_outcast)
		return true;
	if (machine->state != MACHINE_SERVING || machine_cluster(machine) == NULL)
		return false;
	for (unsigned i = 0; i < machine->shards; i++)
		if (machine->node->clusters[i]->state->position < position)
			return false;
	return !machine_is_moving_data(machine);
}

static void
keep_vigil(void *arg)
{
	const struct vigil *vigil = arg;
	struct run *run = vigil->run;
	for (unsigned i = 0; run->ring_changes == vigil->change;) {
		if (i == run->machine_count) {
			trace(run, "the ring is at rest");
			run->ring_rests_since = now(run);
			return;
		}
		if (has_come_to_rest(&run->machines[i], vigil->position))
			i++;
		else
			fiber_sleep(OPERATOR_POLL);
	}
}

void
shift_await_rest(struct shift *shift)
{
	struct run *run = shift->run;
	run->replicas[0] = shift_factor(shift, "dc1");
	run->replicas[1] = shift_factor(shift, "dc2");
	struct vigil *vigil = arena_new(&run->arena, struct vigil);
	*vigil = (struct vigil){run, run->ring_changes, shift->position};
	sim_spawn(run->client_host, keep_vigil, vigil);
}
