#include "sim/operator/rest.h"

#include "replica/shard.h"
#include "sim/visit.h"

/* Longer than the pause after which failed work is tried again. */
#define REST_TIME (4 * SECOND)
#define UNREST_TIME_MAX (120 * SECOND)

static void
add_table(struct replica *replica, const struct table *table, struct table_statistics *sum)
{
	if (table != NULL)
		store_add_statistics(replica->store, table->id, sum);
}

static struct error *
add_all_tables(void *sum, __attribute__((unused)) struct arena *arena, struct replica *replica,
	       __attribute__((unused)) const struct table *table)
{
	add_table(replica, replica->hint_table, sum);
	add_table(replica, replica->batches.table, sum);
	add_table(replica, replica->outbox.table, sum);
	for (size_t i = 0; i < replica->schema->table_count; i++) {
		const struct replica_table *known =
			replica_find_table(replica, replica->schema->tables[i]->id);
		add_table(replica, known->table, sum);
		add_table(replica, known->paxos, sum);
		add_table(replica, known->ledger, sum);
	}
	return NULL;
}

static uint64_t
count_writes(struct run *run)
{
	struct table_statistics sum = {0};
	for (unsigned i = 0; i < run->machine_count; i++)
		visit(&run->machines[i], "rows", add_all_tables, &sum);
	return sum.writes;
}

void
rest_check(struct run *run)
{
	uint64_t deadline = now(run) + UNREST_TIME_MAX;
	for (uint64_t writes = count_writes(run);;) {
		uint64_t before = writes;
		fiber_sleep(REST_TIME);
		writes = count_writes(run);
		if (writes == before)
			return;
		if (now(run) > deadline)
			fail(run, "rest: the nodes never stop writing");
	}
}
