/*
 * churn.c: tables that are dropped, made and truncated under their writers, and a keyspace whose
 * replication keeps changing, which makes every coordinator plan anew. At the end all still work.
 */
#include "sim/workload.h"

static const char *const creates[] = {
	"CREATE TABLE IF NOT EXISTS ks.churn (k int PRIMARY KEY, v int)",
	"CREATE TABLE IF NOT EXISTS ks.churn_counts (k int PRIMARY KEY, n counter)",
};

static const char *const erasures[] = {
	"DROP TABLE IF EXISTS ks.churn",
	"DROP TABLE IF EXISTS ks.churn_counts",
	"TRUNCATE ks.churn",
	"TRUNCATE ks.churn_counts",
};

static const char *const uses[] = {
	"INSERT INTO ks.churn (k, v) VALUES (0, 1) IF NOT EXISTS",
	"UPDATE ks.churn SET v = 2 WHERE k = 0 IF v = 1",
	"BEGIN BATCH DELETE FROM ks.churn WHERE k=0 DELETE FROM ks.churn WHERE k=1 APPLY BATCH",
	"UPDATE ks.churn_counts SET n = n + 2 WHERE k = 0",
	"SELECT * FROM ks.churn",
};

static const char *
set_replication(struct session *session, const char *verb)
{
	struct run *run = session->run;
	/* A node that has a range's only copy cannot be replaced, nor one of too few let go. */
	uint64_t factor = run->changes_ring ? 2 + pick(run, 2) : 1 + pick(run, run->machine_count);
	return arena_printf(&session->arena,
			    "%s KEYSPACE moved WITH replication = {'class': 'SimpleStrategy', "
			    "'replication_factor': %u}",
			    verb, (unsigned)factor);
}

static void
create_tables(struct session *session)
{
	for (size_t i = 0; i < ARRAY_SIZE(creates); i++)
		session_run(session, CONSISTENCY_ONE, "%s", creates[i]);
}

static void
create(struct session *session, __attribute__((unused)) void *state)
{
	session_run(session, CONSISTENCY_ONE, "%s", set_replication(session, "CREATE"));
	session_run(session, CONSISTENCY_ONE, "CREATE TABLE moved.empty (k int PRIMARY KEY)");
	create_tables(session);
}

static void
step(struct session *session, __attribute__((unused)) void *state)
{
	struct run *run = session->run;
	const char *text = chance(run, 10)  ? set_replication(session, "ALTER")
			   : chance(run, 8) ? erasures[pick(run, ARRAY_SIZE(erasures))]
			   : chance(run, 5) ? creates[pick(run, ARRAY_SIZE(creates))]
					    : uses[pick(run, ARRAY_SIZE(uses))];
	session_send(session,
		     &(struct statement){text, CONSISTENCY_QUORUM, .may_be_invalid = true});
}

static void
finish(struct session *session, __attribute__((unused)) void *state)
{
	session_run(session, CONSISTENCY_ONE, "%s", set_replication(session, "ALTER"));
	create_tables(session);
	session_run(session, CONSISTENCY_ONE, "TRUNCATE ks.churn");
	session_run(session, CONSISTENCY_ONE, "TRUNCATE ks.churn_counts");
	session_run(session, CONSISTENCY_ALL, "%s", uses[0]);
	session_run(session, CONSISTENCY_ALL, "%s", uses[3]);
	struct answer row = session_run(session, CONSISTENCY_ALL, "SELECT v FROM ks.churn");
	struct answer count =
		session_run(session, CONSISTENCY_ALL, "SELECT n FROM ks.churn_counts");
	if (answer_integer(&row, 0, "v") != 1 || answer_integer(&count, 0, "n") != 2)
		fail(session->run, "churn: a truncated table does not start afresh");
	sim_tally(session->run->sim, "checked: tables dropped under their writers");
}

const struct workload churn_workload = {0, 3, false, create, step, finish};
