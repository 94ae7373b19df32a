/*
 * ties.c: writes with one timestamp have the same winner in any order, before and after expiry, and
 * a coordinator never gives a timestamp twice (hazard 9).
 */
#include "sim/workload.h"

enum {
	TIE_TTL_SECONDS = 5
};

/* A deletion beats a value that expires, which beats the others, of which the greatest wins. */
struct tie {
	bool is_complete;
	bool is_deleted;
	int32_t expiring;
	int32_t greatest;
	uint64_t began_at;
};

struct ties {
	VEC(struct tie) ties; /* By key. */
};

static void
create(struct session *session, __attribute__((unused)) void *state)
{
	session_run(session, CONSISTENCY_ONE, "CREATE TABLE ks.ties (k int PRIMARY KEY, v int)");
	session_run(
		session, CONSISTENCY_ONE,
		"CREATE TABLE ks.stamps (process int, id uuid, v int, PRIMARY KEY (process, id))");
}

static void
check_tie(struct session *session, const struct tie *tie, size_t key, enum consistency consistency)
{
	struct run *run = session->run;
	struct answer answer =
		session_run(session, consistency, "SELECT v FROM ks.ties WHERE k = %zu", key);
	bool is_early = answer.done_at + 2 * SECOND < tie->began_at + TIE_TTL_SECONDS * SECOND;
	if (answer.outcome != OUTCOME_DONE || (tie->expiring && !is_early && !run->is_calm))
		return;
	int32_t winner = tie->is_deleted ? 0
			 : tie->expiring ? (is_early ? tie->expiring : 0)
					 : tie->greatest;
	sim_tally(run->sim, "checked: a tie");
	if (answer_integer(&answer, 0, "v") != winner)
		fail(run, "ties: row %zu shows %" PRId64 ", not %d", key,
		     answer_integer(&answer, 0, "v"), winner);
}

static struct answer
add_rival(struct session *session, struct tie *tie, size_t key)
{
	struct run *run = session->run;
	int32_t value = 1 + (int32_t)pick(run, 1000);
	session_choose_machine(session);
	if (chance(run, 8)) {
		tie->is_deleted = true;
		return session_run(session, CONSISTENCY_QUORUM,
				   "DELETE %sFROM ks.ties USING TIMESTAMP 1 WHERE k = %zu",
				   chance(run, 2) ? "v " : "", key);
	}
	bool expires = tie->expiring == 0 && chance(run, 5);
	if (expires)
		tie->expiring = value;
	else
		tie->greatest = MAX(tie->greatest, value);
	return session_run(session, CONSISTENCY_QUORUM,
			   "UPDATE ks.ties USING TIMESTAMP 1 AND TTL %d SET v = %d WHERE k = %zu",
			   expires ? TIE_TTL_SECONDS : 0, value, key);
}

static void
make_tie(struct session *session, struct ties *ties)
{
	size_t key = ties->ties.count;
	struct tie tie = {.began_at = now(session->run)};
	vec_push(&session->run->arena, &ties->ties, tie);
	for (int i = 0; i < 3; i++)
		if (add_rival(session, &tie, key).outcome != OUTCOME_DONE)
			return;
	tie.is_complete = true;
	ties->ties.items[key] = tie;
	check_tie(session, &tie, key, CONSISTENCY_QUORUM);
}

/* Writes in one packet are stamped at one reading of the clock. */
static void
take_stamps(struct session *session)
{
	session_await_machine(session);
	const struct machine *machine = session->machine;
	const char *text = arena_printf(
		&session->arena, "INSERT INTO ks.stamps (process, id, v) VALUES (%d, uuid(), 0)",
		(int)(machine->life * MACHINES_MAX + machine->number - 1));
	session_send(session, &(struct statement){text, CONSISTENCY_ONE, .extra_copies = 3});
}

static void
step(struct session *session, void *state)
{
	if (chance(session->run, 2))
		make_tie(session, state);
	else
		take_stamps(session);
}

static void
check_stamps(struct session *session)
{
	struct answer answer = session_run(session, CONSISTENCY_ALL,
					   "SELECT process, writetime(v) AS stamp FROM ks.stamps");
	for (size_t row = 0; row < answer.reply.row_count; row++) {
		int64_t process = answer_integer(&answer, row, "process");
		int64_t stamp = answer_integer(&answer, row, "stamp");
		sim_tally(session->run->sim, "checked: a coordinator's timestamp");
		for (size_t other = row;
		     other-- > 0 && answer_integer(&answer, other, "process") == process;)
			if (answer_integer(&answer, other, "stamp") == stamp)
				fail(session->run, "ties: node %d gave %" PRId64 " twice",
				     (int)(process % MACHINES_MAX) + 1, stamp);
	}
}

static void
finish(struct session *session, void *state)
{
	struct ties *ties = state;
	for (size_t key = 0; key < ties->ties.count; key++)
		if (ties->ties.items[key].is_complete)
			check_tie(session, &ties->ties.items[key], key, CONSISTENCY_ALL);
	check_stamps(session);
}

const struct workload ties_workload = {sizeof(struct ties), 1, true, create, step, finish};
