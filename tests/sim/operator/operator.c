#include "sim/operator/operator.h"

#include "sim/machine.h"
#include "sim/operator/ambush.h"
#include "sim/operator/keepsakes.h"

/* Each change gives the machine that it brought in or moved, or NULL. */
typedef struct machine *change_fn(struct shift *shift);

static size_t
count_in_ring(struct shift *shift, const char *datacenter)
{
	const struct ring *ring = shift_look(shift)->ring;
	size_t count = 0;
	for (size_t i = 0; i < ring->member_count; i++)
		count += ring->members[i].state == MEMBER_NORMAL &&
			 (!datacenter || strcmp(ring->members[i].datacenter, datacenter) == 0);
	return count;
}

static const char *
datacenter_of(const struct machine *machine)
{
	return machine->config.cluster.datacenter;
}

static const char *
name_of(const struct machine *machine)
{
	return arena_strdup(&machine->run->arena,
			    address_format(machine->config.cluster.listen).text);
}

static enum member_state
state_of(struct shift *shift, const struct machine *machine)
{
	const struct ring *ring = shift_look(shift)->ring;
	int node = ring_find_address(ring, machine->config.cluster.listen);
	return node < 0 ? MEMBER_REMOVED : ring->members[node].state;
}

/* Whether ks would still have all its replicas without @machine. */
static bool
can_spare(struct shift *shift, const struct machine *machine)
{
	return count_in_ring(shift, datacenter_of(machine)) >
	       shift_factor(shift, datacenter_of(machine));
}

static unsigned
count_spares(const struct run *run)
{
	unsigned count = 0;
	for (unsigned i = 0; i < run->machine_count; i++)
		count += run->machines[i].state == MACHINE_SPARE;
	return count;
}

/* In @datacenter, or if that is NULL in its own. There must be one. */
static struct machine *
start_spare(struct run *run, const char *datacenter)
{
	struct machine *spare = run->machines;
	while (spare->state != MACHINE_SPARE)
		spare++;
	spare->config.cluster.datacenter = datacenter ?: datacenter_of(spare);
	spare->may_be_removed = true;
	spare->state = MACHINE_DOWN;
	spare->starts_at = now(run);
	return spare;
}

static void
announce(struct shift *shift, enum transition_kind kind, const struct machine *machine)
{
	struct run *run = shift->run;
	trace(run, "the operator orders a %s, for node %u", transition_kind_name(kind),
	      machine ? machine->number : 0);
	run->ring_changes++;
	run->ring_rests_since = NEVER;
	if (!chance(run, 3))
		ambush_lay(run, kind);
}

/* Wait until no transition is under way, perhaps cancelling the one that is. */
static void
see_out(struct shift *shift, bool may_cancel)
{
	struct run *run = shift->run;
	if (may_cancel && chance(run, 4)) {
		fiber_sleep(pick_scaled(run, 2 * SECOND, 12));
		if (shift_order(shift, shift_any_server(shift), NULL) == ERRAND_DONE)
			sim_tally(run->sim, "change: cancelled by the operator");
	}
	shift_await_end(shift);
}

/* Repeat @order until there is no doubt about it. False if it was refused. */
static bool
insist(struct shift *shift, struct machine *machine, const struct change_order *order)
{
	for (;; fiber_sleep(BEAT / 2)) {
		enum errand_result result = shift_order(shift, machine, order);
		if (result != ERRAND_FAILED)
			return result == ERRAND_DONE;
		if (state_of(shift, machine) != MEMBER_NORMAL)
			return true;
	}
}

/* Until @joiner serves or has been turned away. Returns which. */
static bool
await_joiner(struct shift *shift, struct machine *joiner, bool may_cancel)
{
	bool has_begun = false;
	for (; joiner->state != MACHINE_SERVING; fiber_sleep(OPERATOR_POLL)) {
		if (joiner->state == MACHINE_GONE)
			return false;
		if (may_cancel && !has_begun &&
		    transition_moves_ks(&shift_look(shift)->transition)) {
			has_begun = true;
			see_out(shift, true);
		}
	}
	joiner->may_be_removed = false;
	return true;
}

static struct machine *
move(struct shift *shift)
{
	struct run *run = shift->run;
	struct machine *machine = shift_any_server(shift);
	struct buffer tokens = buffer_in(&shift->session->arena);
	for (uint64_t count = 1 + pick(run, 4); count > 0; count--)
		buffer_printf(&tokens, "%" PRId64 ",", (int64_t)prng_next(sim_prng(run->sim)));
	announce(shift, TRANSITION_MOVE, machine);
	if (!insist(shift, machine,
		    &(struct change_order){TRANSITION_MOVE, buffer_string(&tokens)}))
		fail(run, "node %u refuses to move", machine->number);
	see_out(shift, true);
	sim_tally(run->sim, "change: moved");
	return machine;
}

/* As many as there are spares for, started together. */
static struct machine *
add_nodes(struct shift *shift, unsigned wanted, const char *datacenter)
{
	struct machine *joiners[SPARE_MACHINES];
	unsigned count = MIN(wanted, count_spares(shift->run));
	if (count == 0)
		return move(shift);
	for (unsigned i = 0; i < count; i++)
		joiners[i] = start_spare(shift->run, datacenter);
	announce(shift, TRANSITION_JOIN, joiners[0]);
	for (unsigned i = 0; i < count; i++)
		if (await_joiner(shift, joiners[i], true))
			sim_tally(shift->run->sim, "change: joined");
	return joiners[count - 1];
}

static struct machine *
join(struct shift *shift)
{
	return add_nodes(shift, 1 + chance(shift->run, 3), NULL);
}

/* One that ks can do without, if need be once another has joined; or NULL. */
static struct machine *
find_dispensable(struct shift *shift)
{
	struct machine *machine = shift_any_server(shift);
	if (!can_spare(shift, machine)) {
		add_nodes(shift, 1, datacenter_of(machine));
		shift_await_end(shift);
	}
	return can_spare(shift, machine) ? machine : NULL;
}

static struct machine *
decommission(struct shift *shift)
{
	struct machine *machine = find_dispensable(shift);
	if (machine == NULL)
		return NULL;
	announce(shift, TRANSITION_DECOMMISSION, machine);
	machine->may_be_removed = true;
	see_out(shift, insist(shift, machine, &(struct change_order){TRANSITION_DECOMMISSION}));
	if (state_of(shift, machine) == MEMBER_NORMAL) {
		machine->may_be_removed = false;
		return NULL;
	}
	while (machine->state != MACHINE_GONE)
		fiber_sleep(OPERATOR_POLL);
	sim_tally(shift->run->sim, "change: decommissioned");
	return NULL;
}

static void
alter(struct shift *shift, unsigned in_first, unsigned in_second)
{
	struct session *session = shift->session;
	announce(shift, TRANSITION_REPLICATION, NULL);
	shift->run->spans_datacenters |= in_second > 0;
	shift->run->has_retired_datacenter |= in_second == 0 && shift_factor(shift, "dc2") > 0;
	bool has_second = count_in_ring(shift, "dc2") > 0;
	const char *text = arena_printf(
		&session->arena,
		"ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', "
		"'dc1': %u%s}",
		in_first,
		has_second ? arena_printf(&session->arena, ", 'dc2': %u", in_second) : "");
	/* One that has not heard of a data centre refuses its name. */
	for (bool is_done = false; !is_done; fiber_sleep(is_done ? 0 : BEAT / 4)) {
		const struct cluster *cluster =
			machine_cluster(session->machine = shift_any_server(shift));
		is_done = cluster != NULL && cluster->state->position >= shift->position &&
			  session_send(session, &(struct statement){text, CONSISTENCY_ONE,
								    .is_pinned = true})
					  .outcome == OUTCOME_DONE;
	}
	see_out(shift, true);
	sim_tally(shift->run->sim, "change: replication altered");
}

/* From 2, as a node with a range's only copy cannot be replaced. 0 if there are too few nodes. */
static unsigned
any_factor(struct shift *shift, const char *datacenter)
{
	size_t nodes = count_in_ring(shift, datacenter);
	return nodes < 2 ? 0 : 2 + (unsigned)pick(shift->run, MIN(nodes, 5) - 1);
}

static struct machine *
change_replication(struct shift *shift)
{
	struct run *run = shift->run;
	unsigned in_first = any_factor(shift, "dc1");
	bool retires_second = !run->began_with_two_datacenters && chance(run, 2);
	alter(shift, in_first, retires_second ? 0 : any_factor(shift, "dc2"));
	return NULL;
}

static struct machine *
add_datacenter(struct shift *shift)
{
	struct run *run = shift->run;
	if (count_in_ring(shift, "dc2") > 0 || count_spares(run) < 2)
		return change_replication(shift);
	while (!shift_placement(shift)->by_datacenter)
		alter(shift, shift_factor(shift, "dc1"), 0);
	struct machine *newest = add_nodes(shift, 2 + chance(run, 3), "dc2");
	shift_await_end(shift);
	unsigned in_first = shift_factor(shift, "dc1");
	alter(shift, in_first, any_factor(shift, "dc2"));
	if (shift_factor(shift, "dc2") > 0)
		sim_tally(run->sim, "change: a data centre added");
	return newest;
}

static void
lose(struct shift *shift, struct machine *dead)
{
	struct run *run = shift->run;
	run->ring_changes++;
	run->ring_rests_since = NEVER;
	run->nodes_lost++;
	run->node_lost_at = now(run);
	machine_lose(dead);
}

/* Not while it stops or starts, whose end would put it back in use. */
static void
await_serving(const struct machine *machine)
{
	while (machine->state != MACHINE_SERVING)
		fiber_sleep(OPERATOR_POLL);
}

static struct machine *
remove_node(struct shift *shift)
{
	if (!shift->run->may_lose_nodes)
		return decommission(shift);
	struct machine *dead = find_dispensable(shift);
	if (dead == NULL || count_in_ring(shift, NULL) < 3)
		return NULL;
	await_serving(dead);
	lose(shift, dead);
	struct change_order order = {TRANSITION_REMOVE, .members = name_of(dead)};
	announce(shift, TRANSITION_REMOVE, dead);
	while (state_of(shift, dead) != MEMBER_REMOVED) {
		if (shift_order(shift, shift_any_server(shift), &order) == ERRAND_DONE)
			see_out(shift, true);
		else
			fiber_sleep(BEAT);
	}
	sim_tally(shift->run->sim, "change: removed");
	/* It turns up again, with all that it had. */
	dead->may_be_removed = true;
	dead->state = MACHINE_DOWN;
	dead->is_outcast = true;
	return NULL;
}

static struct machine *
start_heir(struct shift *shift, const struct machine *dead)
{
	struct machine *heir = start_spare(shift->run, datacenter_of(dead));
	heir->config.cluster.replaces = name_of(dead);
	announce(shift, TRANSITION_REPLACE, dead);
	return heir;
}

static struct machine *
replace(struct shift *shift)
{
	struct run *run = shift->run;
	if (!run->may_lose_nodes || count_in_ring(shift, NULL) < 3 || count_spares(run) == 0)
		return move(shift);
	struct machine *dead = shift_any_server(shift), *heir;
	lose(shift, dead);
	/* Until the others have noticed, its replacement is refused. */
	fiber_sleep(pick(run, 6 * SECOND));
	/* The last spare's is not cancelled. */
	do
		heir = start_heir(shift, dead);
	while (!await_joiner(shift, heir, count_spares(run) > 0));
	sim_tally(run->sim, "change: replaced");
	return heir;
}

/* Whether every quorum has another replica, in each data centre too, and the log its majority. */
static bool
can_lose_both(struct shift *shift, const struct machine *a, const struct machine *b)
{
	return a != b && count_in_ring(shift, NULL) >= 5 &&
	       schema_keyspace(shift_look(shift)->schema, "moved") == NULL &&
	       (strcmp(datacenter_of(a), datacenter_of(b)) != 0 ||
		shift_factor(shift, datacenter_of(a)) == 5);
}

static struct machine *
replace_two(struct shift *shift)
{
	struct run *run = shift->run;
	struct machine *dead[2], *heirs[2];
	dead[0] = dead[1] = shift_any_server(shift);
	for (int tries = 0; tries < 4 && !can_lose_both(shift, dead[0], dead[1]); tries++)
		dead[1] = shift_any_server(shift);
	if (!run->may_lose_nodes || count_spares(run) < 2 ||
	    !can_lose_both(shift, dead[0], dead[1]))
		return replace(shift);
	for (size_t i = 0; i < ARRAY_SIZE(dead); i++) {
		await_serving(dead[i]);
		lose(shift, dead[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(dead); i++)
		heirs[i] = start_heir(shift, dead[i]);
	/* In other racks, each could have to wait for the other. */
	size_t alike = pick(run, 2);
	heirs[alike]->config.cluster.rack = dead[alike]->config.cluster.rack;
	for (size_t i = 0; i < ARRAY_SIZE(dead); i++)
		if (!await_joiner(shift, heirs[i], false))
			fail(run, "operator: node %u was turned away", heirs[i]->number);
	sim_tally(run->sim, "change: two dead nodes replaced");
	return heirs[1];
}

void
operator_play(struct session *session)
{
	struct run *run = session->run;
	struct shift shift = {run, session};
	/* A removal is often not possible. */
	change_fn *const changes[] = {join,	     decommission, move,	change_replication,
				      replace,	     remove_node,  remove_node, replace_two,
				      add_datacenter};
	for (uint64_t count = 1 + pick(run, 3); count > 0; count--) {
		fiber_sleep(until_next_beat(run) + BEAT * pick(run, 16));
		if (run->puts_off_repair || chance(run, 2))
			keepsakes_leave(&shift);
		struct machine *changed = changes[pick(run, ARRAY_SIZE(changes))](&shift);
		keepsakes_check(&shift, changed);
		shift_await_end(&shift);
		shift_await_rest(&shift);
		arena_reset(&session->arena);
	}
}
