/*
 * alternation.c: with the servers' timestamps, plain and conditional writes to a row apply in the
 * order that they were made (hazard 12). Each session has a row of its own.
 */
#include "sim/workload.h"

struct own_row {
	int key; /* 0 until it is chosen, and after a failure has left the row in doubt. */
	int32_t value;
};

struct alternation {
	struct own_row rows[SESSIONS_MAX];
	int32_t last_number;
};

static void
create(struct session *session, __attribute__((unused)) void *state)
{
	session_run(session, CONSISTENCY_ONE,
		    "CREATE TABLE ks.alternation (k int PRIMARY KEY, v int)");
}

static bool
write_row(struct session *session, struct own_row *row, int32_t value, bool is_conditional)
{
	struct arena *arena = &session->arena;
	const char *condition = !is_conditional ? ""
				: row->value	? arena_printf(arena, " IF v = %d", row->value)
						: " IF v = null";
	const char *action = value ? arena_printf(arena, "UPDATE ks.alternation SET v = %d", value)
				   : "DELETE FROM ks.alternation";
	/* Only a transaction looks at the timestamps that it has to beat. */
	if (!is_conditional)
		fiber_sleep(CLOCK_DIFFERENCE_MAX + MILLISECOND);
	session_choose_machine(session);
	struct answer answer = session_run(session, CONSISTENCY_QUORUM, "%s WHERE k = %d%s", action,
					   row->key, condition);
	if (answer.outcome != OUTCOME_DONE)
		return false;
	if (is_conditional && !answer_integer(&answer, 0, "[applied]"))
		fail(session->run, "alternation: a condition missed the write of %d to row %d",
		     row->value, row->key);
	row->value = value;
	return true;
}

static void
step(struct session *session, void *state)
{
	struct alternation *alternation = state;
	struct run *run = session->run;
	struct own_row *row = &alternation->rows[session->index];
	if (row->key == 0)
		*row = (struct own_row){++alternation->last_number};
	bool is_conditional = chance(run, 2);
	for (int i = 0; i < 2; i++, is_conditional = !is_conditional) {
		int32_t value = chance(run, 3) ? 0 : ++alternation->last_number;
		if (!write_row(session, row, value, is_conditional)) {
			row->key = 0;
			return;
		}
	}
	struct answer answer = session_run(session, CONSISTENCY_QUORUM,
					   "SELECT v FROM ks.alternation WHERE k = %d", row->key);
	if (answer.outcome != OUTCOME_DONE)
		return;
	sim_tally(run->sim, "checked: plain and conditional writes in turn");
	if (answer_integer(&answer, 0, "v") != row->value)
		fail(run, "alternation: row %d shows %" PRId64 ", but %d was written last",
		     row->key, answer_integer(&answer, 0, "v"), row->value);
}

const struct workload alternation_workload = {sizeof(struct alternation), 1, true, create, step};
