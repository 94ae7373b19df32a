#include "sim/operator/repairs.h"

#include "coordinator/repair/repair.h"
#include "replica/shard.h"
#include "sim/machine.h"
#include "sim/operator/copies.h"
#include "sim/operator/shift.h"
#include "sim/visit.h"
#include "storage/compaction/control.h"

enum {
	TABLES_CHECKED = 2
};

struct order {
	struct machine *machine;
	const char *table;
	struct repair_request request;
	struct repair_totals totals;
	const char *complaint;
	bool is_over;
};

/* NULL if @machine has just crashed. */
static const struct table *
any_table(struct machine *machine)
{
	const struct cluster *cluster = machine_cluster(machine);
	const struct keyspace *keyspace =
		cluster ? schema_keyspace(cluster->state->schema, "ks") : NULL;
	return keyspace && keyspace->table_count > 0
		       ? keyspace->tables[pick(machine->run, keyspace->table_count)]
		       : NULL;
}

static struct key_range
any_keys(struct run *run)
{
	uint64_t start = pick(run, UINT64_MAX), end = start + pick(run, UINT64_MAX - start);
	uint8_t *bytes = arena_alloc(&run->arena, 2 * sizeof(uint64_t));
	store_be64(bytes, start);
	store_be64(bytes + sizeof(start), end + 1);
	return (struct key_range){slice_of(bytes, sizeof(start)),
				  slice_of(bytes + sizeof(start), sizeof(end))};
}

/* A node that stops waits for each of the two calls, and nothing yields between them. */
static struct error *
repair(struct order *order, struct arena *arena)
{
	struct machine *machine = order->machine;
	if (machine->state != MACHINE_SERVING || machine_cluster(machine) == NULL ||
	    machine->node->admin.mode != NODE_NORMAL)
		return error_new(arena, ERROR_SERVER, "it does not serve");
	const struct table *table =
		schema_table(machine_cluster(machine)->state->schema, "ks", order->table);
	if (table == NULL)
		return error_new(arena, ERROR_SERVER, "it has no such table");
	struct coordinator *coordinator = machine->node->coordinators[0];
	TRY(repair_table(coordinator, arena, table->id, &order->request, &order->totals));
	if (repair_request_is_whole(&order->request) &&
	    repair_confirm_now(coordinator, arena) != NULL)
		sim_tally(machine->run->sim, "full repair: purging is held back");
	return NULL;
}

static void
carry_out(void *arg)
{
	struct order *order = arg;
	struct run *run = order->machine->run;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = repair(order, &arena);
	trace(run, "node %u ends its repair of %s: %s", order->machine->number, order->table,
	      error ? error->message : "done");
	if (error != NULL)
		order->complaint = arena_strdup(&run->arena, error->message);
	if (!run->is_calm)
		sim_tally(run->sim, error ? "full repair: failed amid faults"
					  : "full repair: finished amid faults");
	order->is_over = true;
}

static const struct order *
give_order(struct machine *machine, const char *table, struct repair_request request)
{
	struct run *run = machine->run;
	trace(run, "the operator has node %u repair %s in full", machine->number, table);
	struct order *order = arena_new(&run->arena, struct order);
	*order = (struct order){machine, arena_strdup(&run->arena, table), request};
	order->request.is_full = true;
	sim_spawn(machine->host, carry_out, order);
	return order;
}

static struct repair_request
any_options(struct run *run)
{
	struct repair_request request = {0};
	if (chance(run, 2))
		return request;
	request.is_preview = chance(run, 6);
	request.primary_only = chance(run, 4);
	request.pulls = chance(run, 4);
	request.skips_dead_nodes = chance(run, 2);
	request.keys[0] = any_keys(run);
	request.key_range_count = chance(run, 3);
	return request;
}

/* It waits for none, so that repairs also meet each other. */
static void
keep_repairing(void *arg)
{
	struct run *run = arg;
	for (uint64_t beats = pick_among(run, uint64_t, 4, 16); !run->faults_have_ended;
	     fiber_sleep(until_next_beat(run) + BEAT * pick(run, beats))) {
		struct machine *machine = &run->machines[pick(run, run->machine_count)];
		const struct table *table =
			machine->state == MACHINE_SERVING ? any_table(machine) : NULL;
		if (table != NULL)
			give_order(machine, table->name, any_options(run));
	}
}

void
repairs_begin(struct run *run)
{
	sim_spawn(run->client_host, keep_repairing, run);
}

static struct error *
lose_rows(void *keys, struct arena *arena, struct replica *replica, const struct table *table)
{
	return store_drop_ranges(replica->store, arena, table->id, keys, 1, &(bool){false});
}

static void
check_table(struct machine *machine, const char *table)
{
	struct run *run = machine->run;
	struct key_range lost = any_keys(run);
	const char *complaint = visit(machine, table, lose_rows, &lost);
	if (complaint != NULL)
		fail(run, "repairs: node %u keeps its rows: %s", machine->number, complaint);
	const struct order *order = give_order(machine, table, (struct repair_request){0});
	while (!order->is_over)
		fiber_sleep(OPERATOR_POLL);
	if (order->complaint != NULL)
		fail(run, "repairs: node %u cannot repair %s: %s", machine->number, table,
		     order->complaint);
	const char *difference = copies_compare(machine, table);
	if (difference != NULL)
		fail(run, "repairs: after node %u has repaired %s, %s", machine->number, table,
		     difference);
	if (order->totals.differing_rows > 0)
		sim_tally(run->sim, "checked: a full repair restores lost rows");
}

/* Views are left out, since their checks may write to them at any time. */
void
repairs_check(struct run *run)
{
	for (unsigned checked = 0; checked < TABLES_CHECKED;) {
		struct machine *machine = shift_any_server(&(struct shift){run});
		const struct table *table = any_table(machine);
		if (table->view != NULL)
			continue;
		check_table(machine, arena_strdup(&run->arena, table->name));
		checked++;
	}
}
