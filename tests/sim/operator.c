#include "sim/operator.h"

#include "cluster/change/change.h"
#include "replica/replica.h"
#include "sim/ambush.h"
#include "sim/machine.h"

#define POLL_INTERVAL (10 * MILLISECOND)

struct shift {
	struct run *run;
	struct session *session;
	uint64_t position; /* The furthest that any node has been seen to come. */
};

/* The latest state there is, as soon as a running node has it. Valid until the caller yields. */
static const struct cluster_state *
look(struct shift *shift)
{
	struct run *run = shift->run;
	for (;; fiber_sleep(POLL_INTERVAL)) {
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

static size_t
count_in_ring(const struct ring *ring, const char *datacenter)
{
	size_t count = 0;
	for (size_t i = 0; i < ring->member_count; i++)
		count += ring->members[i].state == MEMBER_NORMAL &&
			 (!datacenter || strcmp(ring->members[i].datacenter, datacenter) == 0);
	return count;
}

/* Whether ks would still have all its replicas without @machine. */
static bool
can_spare(struct shift *shift, const struct machine *machine)
{
	const struct cluster_state *state = look(shift);
	const char *datacenter = machine->config.cluster.datacenter;
	const struct placement *placement =
		state->placements[schema_keyspace(state->schema, "ks")->slot];
	return count_in_ring(state->ring, datacenter) >
	       placement_factor_in(placement,
				   (size_t)ring_find_datacenter(state->ring, datacenter));
}

static struct machine *
any_server(struct run *run)
{
	for (;; fiber_sleep(POLL_INTERVAL)) {
		struct machine *machine = &run->machines[pick(run, run->machine_count)];
		if (machine->state == MACHINE_SERVING)
			return machine;
	}
}

static struct machine *
find_spare(struct run *run)
{
	for (unsigned i = 0; i < run->machine_count; i++)
		if (run->machines[i].state == MACHINE_SPARE)
			return &run->machines[i];
	return NULL;
}

/* An admin verb, on a node that may die under it. */
struct errand {
	struct machine *machine;
	const struct change_order *order; /* NULL to cancel. */
	bool is_done;
	bool has_failed;
	bool was_refused;
};

static void
run_errand(void *arg)
{
	struct errand *errand = arg;
	struct machine *machine = errand->machine;
	SCOPED(arena_free) struct arena arena = {0};
	struct cluster *cluster = machine->node->clusters[0];
	struct transition transition;
	struct error *error =
		errand->order ? cluster_begin_change(cluster, &arena, errand->order, &transition)
			      : cluster_cancel_change(cluster, &arena, &transition);
	trace(machine->run, "node %u answers the operator: %s", machine->number,
	      error ? error->message : "done");
	errand->has_failed = error != NULL;
	errand->was_refused = error != NULL && error->code == ERROR_CONFIG;
	errand->is_done = true;
	machine->has_errand = false;
}

static struct errand
send_errand(struct machine *machine, const struct change_order *order)
{
	struct errand errand = {machine, order, .has_failed = true};
	uint64_t crashes = sim_crash_count(machine->host);
	if (machine->state != MACHINE_SERVING || machine_cluster(machine) == NULL)
		return errand;
	machine->has_errand = true;
	sim_spawn(machine->host, run_errand, &errand);
	while (!errand.is_done && sim_crash_count(machine->host) == crashes)
		fiber_sleep(POLL_INTERVAL);
	machine->has_errand = false;
	return errand;
}

static void
announce(struct shift *shift, enum transition_kind kind, const struct machine *machine)
{
	struct run *run = shift->run;
	trace(run, "the operator orders a %s, for node %u", transition_kind_name(kind),
	      machine ? machine->number : 0);
	run->ring_changed_at = MIN(run->ring_changed_at, now(run));
	if (chance(run, 2))
		ambush_lay(run, kind);
}

/* Wait until no transition is under way, perhaps cancelling the one that is. */
static void
see_out(struct shift *shift, bool may_cancel)
{
	struct run *run = shift->run;
	if (may_cancel && chance(run, 5)) {
		fiber_sleep(pick_scaled(run, 2 * SECOND, 10));
		if (!send_errand(any_server(run), NULL).has_failed)
			sim_tally(run->sim, "change: cancelled by the operator");
	}
	while (look(shift)->transition.position != 0)
		fiber_sleep(POLL_INTERVAL);
}

static enum member_state
state_of(struct shift *shift, const struct machine *machine)
{
	const struct ring *ring = look(shift)->ring;
	int node = ring_find_address(ring, machine->config.cluster.listen);
	return node < 0 ? MEMBER_REMOVED : ring->members[node].state;
}

/* Repeat @order until there is no doubt about it. False if it was refused. */
static bool
insist(struct shift *shift, struct machine *machine, const struct change_order *order)
{
	for (;; fiber_sleep(BEAT / 2)) {
		struct errand errand = send_errand(machine, order);
		if (!errand.has_failed || errand.was_refused)
			return !errand.was_refused;
		if (state_of(shift, machine) != MEMBER_NORMAL)
			return true;
	}
}

static void
start_spare(struct machine *spare, const struct machine *dead)
{
	if (dead != NULL) {
		spare->config.cluster.datacenter = dead->config.cluster.datacenter;
		spare->config.cluster.replaces = arena_strdup(
			&spare->run->arena, address_format(dead->config.cluster.listen).text);
	}
	spare->may_be_removed = true;
	spare->state = MACHINE_DOWN;
	spare->starts_at = now(spare->run);
}

/* Until @joiner serves or has been turned away. Returns which. */
static bool
await_joiner(struct shift *shift, struct machine *joiner, bool may_cancel)
{
	bool has_begun = false;
	for (; joiner->state != MACHINE_SERVING; fiber_sleep(POLL_INTERVAL)) {
		if (joiner->state == MACHINE_GONE)
			return false;
		if (!has_begun && look(shift)->transition.position != 0) {
			has_begun = true;
			see_out(shift, may_cancel);
		}
	}
	joiner->may_be_removed = false;
	return true;
}

static void
join(struct shift *shift)
{
	struct run *run = shift->run;
	struct machine *joiners[2] = {0};
	for (uint64_t i = 0, count = 1 + chance(run, 3); i < count; i++)
		if ((joiners[i] = find_spare(run)) != NULL)
			start_spare(joiners[i], NULL);
	if (joiners[0] != NULL)
		announce(shift, TRANSITION_JOIN, joiners[0]);
	for (size_t i = 0; i < ARRAY_SIZE(joiners) && joiners[i] != NULL; i++)
		if (await_joiner(shift, joiners[i], true))
			sim_tally(run->sim, "change: joined");
}

static void
decommission(struct shift *shift)
{
	struct machine *machine = any_server(shift->run);
	if (!can_spare(shift, machine)) {
		join(shift);
		return;
	}
	announce(shift, TRANSITION_DECOMMISSION, machine);
	machine->may_be_removed = true;
	if (insist(shift, machine, &(struct change_order){TRANSITION_DECOMMISSION}))
		see_out(shift, true);
	if (state_of(shift, machine) == MEMBER_NORMAL) {
		machine->may_be_removed = false;
		return;
	}
	while (machine->state != MACHINE_GONE)
		fiber_sleep(POLL_INTERVAL);
	sim_tally(shift->run->sim, "change: decommissioned");
}

static void
move(struct shift *shift)
{
	struct run *run = shift->run;
	struct machine *machine = any_server(run);
	struct buffer tokens = buffer_in(&shift->session->arena);
	for (uint64_t count = 1 + pick(run, 4); count > 0; count--)
		buffer_printf(&tokens, "%" PRId64 ",", (int64_t)prng_next(sim_prng(run->sim)));
	announce(shift, TRANSITION_MOVE, machine);
	if (!insist(shift, machine,
		    &(struct change_order){TRANSITION_MOVE, buffer_string(&tokens)}))
		fail(run, "node %u refuses to move", machine->number);
	see_out(shift, true);
	sim_tally(run->sim, "change: moved");
}

static void
change_replication(struct shift *shift)
{
	struct run *run = shift->run;
	size_t nodes = count_in_ring(look(shift)->ring, "dc1");
	unsigned factor = 2 + (unsigned)pick(run, MIN(nodes, 5) - 1);
	announce(shift, TRANSITION_REPLICATION, NULL);
	session_insist(shift->session, CONSISTENCY_ONE,
		       "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', "
		       "'dc1': %u%s}",
		       factor,
		       run->replicas[1] > 0
			       ? arena_printf(&run->arena, ", 'dc2': %u", run->replicas[1])
			       : "");
	see_out(shift, true);
	sim_tally(run->sim, "change: replication altered");
}

static void
remove_node(struct shift *shift, struct machine *dead)
{
	struct change_order order = {
		TRANSITION_REMOVE,
		.members = arena_strdup(&shift->session->arena,
					address_format(dead->config.cluster.listen).text)};
	announce(shift, TRANSITION_REMOVE, dead);
	while (state_of(shift, dead) != MEMBER_REMOVED) {
		if (send_errand(any_server(shift->run), &order).has_failed)
			fiber_sleep(BEAT);
		else
			see_out(shift, true);
	}
	sim_tally(shift->run->sim, "change: removed");
	/* It turns up again, with all that it had. */
	dead->may_be_removed = true;
	dead->state = MACHINE_DOWN;
	dead->is_outcast = true;
}

static void
lose_node(struct shift *shift)
{
	struct run *run = shift->run;
	struct machine *dead = any_server(run);
	bool removes = can_spare(shift, dead) && (find_spare(run) == NULL || chance(run, 2));
	if (!run->may_lose_nodes || count_in_ring(look(shift)->ring, NULL) < 3 ||
	    (!removes && find_spare(run) == NULL) || dead->state != MACHINE_SERVING) {
		move(shift);
		return;
	}
	run->ring_changed_at = MIN(run->ring_changed_at, now(run));
	run->node_lost_at = now(run);
	machine_lose(dead);
	if (removes) {
		remove_node(shift, dead);
		return;
	}
	/* Until the others have noticed, its replacement is refused. */
	fiber_sleep(pick(run, 6 * SECOND));
	for (bool is_replaced = false; !is_replaced;) {
		struct machine *spare = find_spare(run);
		start_spare(spare, dead);
		announce(shift, TRANSITION_REPLACE, dead);
		/* A cancellation that is still in doubt would need yet another. */
		is_replaced = await_joiner(shift, spare, find_spare(run) != NULL);
	}
	sim_tally(run->sim, "change: replaced");
}

void
operator_play(struct session *session)
{
	struct run *run = session->run;
	struct shift shift = {run, session};
	void (*const changes[])(struct shift *) = {
		join, decommission, move, change_replication, lose_node, lose_node};
	for (uint64_t count = 1 + pick(run, 3); count > 0; count--) {
		fiber_sleep(until_next_beat(run) + BEAT * pick(run, 16));
		changes[pick(run, ARRAY_SIZE(changes))](&shift);
		arena_reset(&session->arena);
	}
}

static void
inspect_table(struct machine *machine, const struct cluster *cluster, const struct table *table)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(stream_close) struct row_stream *stream = NULL;
	struct error *error = store_stream(replica_store(machine->node->replicas[core_index()]),
					   &arena, table->id, (struct stream_scope){0}, &stream)
				      ?: stream->ops->seek_partition(stream, SLICE_EMPTY);
	for (; error == NULL && !slice_is_null(stream->partition);
	     error = stream->ops->next_partition(stream)) {
		const struct replica_set *set = placement_replicas(
			cluster_state_placement(cluster->state, table), stream->partition);
		size_t i = 0;
		while (i < set->count && set->nodes[i] != cluster->self)
			i++;
		if (i == set->count)
			fail(machine->run,
			     "operator: node %u holds a partition of %s that is not its own",
			     machine->number, table->name);
		sim_tally(machine->run->sim, "checked: a partition is on its owner");
	}
	if (error != NULL)
		fail(machine->run, "node %u cannot read %s: %s", machine->number, table->name,
		     error->message);
}

static void
inspect_shard(void *arg)
{
	struct machine *machine = arg;
	const struct cluster *cluster = machine->node->clusters[core_index()];
	SCOPED(schema_release) const struct schema *schema = schema_ref(cluster->state->schema);
	const struct keyspace *keyspace = schema_keyspace(schema, "ks");
	for (size_t i = 0; i < keyspace->table_count; i++)
		inspect_table(machine, cluster, keyspace->tables[i]);
}

static void
inspect_machine(void *machine)
{
	core_call_all(inspect_shard, machine);
}

void
operator_inspect(struct run *run)
{
	for (unsigned i = 0; i < run->machine_count; i++)
		if (machine_is_in_use(&run->machines[i]))
			sim_call(run->machines[i].host, inspect_machine, &run->machines[i]);
}
