/* creation.c: racing CREATEs give a table one id, and lose no acknowledged row (hazard 16). */
#include "sim/workload.h"

enum {
	TABLES = 4,
	TRIES_MAX = 16, /* At each table. */
};

struct race {
	unsigned tries;
	uint64_t beat; /* Of its first try. */
	bool was_created;
	bool is_acknowledged[TRIES_MAX];
};

struct creation {
	struct race races[TABLES];
	unsigned current;
};

static void
try_table(struct session *session, struct race *race, unsigned table)
{
	unsigned key = race->tries++;
	/* Racers set out together. */
	if (key == 0)
		race->beat = now(session->run) + until_next_beat(session->run) + BEAT;
	fiber_sleep(race->beat - MIN(race->beat, now(session->run)));
	if (session_run(session, CONSISTENCY_ONE,
			"CREATE TABLE IF NOT EXISTS ks.race%u (k int PRIMARY KEY)", table)
		    .outcome != OUTCOME_DONE)
		return;
	race->was_created = true;
	const char *insert =
		arena_printf(&session->arena, "INSERT INTO ks.race%u (k) VALUES (%u)", table, key);
	/* Other nodes may not have heard of the table yet. */
	struct statement statement = {insert, CONSISTENCY_QUORUM, .is_pinned = true};
	race->is_acknowledged[key] = session_send(session, &statement).outcome == OUTCOME_DONE;
}

static void
step(struct session *session, void *state)
{
	struct creation *creation = state;
	if (creation->current == TABLES)
		return;
	struct race *race = &creation->races[creation->current];
	if (race->tries == TRIES_MAX || (race->was_created && chance(session->run, 3)))
		creation->current++;
	else
		try_table(session, race, creation->current);
}

static void
check_id(struct session *session, unsigned table)
{
	struct run *run = session->run;
	struct slice first = SLICE_NULL;
	for (unsigned i = 0; i < run->machine_count; i++) {
		session->machine = &run->machines[i];
		if (!machine_is_in_use(session->machine))
			continue;
		struct answer answer = session_run(session, CONSISTENCY_ONE,
						   "SELECT id FROM system_schema.tables WHERE "
						   "keyspace_name = 'ks' AND table_name = 'race%u'",
						   table);
		struct slice id = answer_value(&answer, 0, "id");
		first = slice_is_null(first) ? id : first;
		if (slice_is_null(id) || !slice_equal(id, first))
			fail(run, "creation: node %u lacks race%u, or has another id", i + 1,
			     table);
	}
}

static void
finish(struct session *session, void *state)
{
	struct creation *creation = state;
	for (unsigned table = 0; table < TABLES; table++) {
		const struct race *race = &creation->races[table];
		if (!race->was_created)
			continue;
		sim_tally(session->run->sim, "checked: racing CREATEs");
		check_id(session, table);
		for (unsigned key = 0; key < race->tries; key++)
			if (race->is_acknowledged[key] &&
			    session_run(session, CONSISTENCY_QUORUM,
					"SELECT k FROM ks.race%u WHERE k = %u", table, key)
					    .reply.row_count != 1)
				fail(session->run, "creation: race%u has lost row %u", table, key);
	}
}

const struct workload creation_workload = {sizeof(struct creation), 2, false, NULL, step, finish};
