#include "sim/operator/keepsakes.h"

#include "sim/operator/operator.h"

enum {
	BATCH_KEYS = 48
};

void
operator_create(struct session *session)
{
	session_run(session, CONSISTENCY_ONE, "CREATE TABLE ks.keepsakes (k int PRIMARY KEY)");
}

void
keepsakes_leave(struct shift *shift)
{
	struct run *run = shift->run;
	struct session *session = shift->session;
	struct machine *laggard = shift_any_server(shift);
	sim_crash(laggard->host);
	fiber_sleep(2 * OPERATOR_POLL);
	int first = shift->next_keepsake;
	struct buffer inserts = buffer_in(&session->arena);
	for (int i = 0; i < BATCH_KEYS; i++)
		buffer_printf(&inserts, "INSERT INTO ks.keepsakes (k) VALUES (%d); ",
			      shift->next_keepsake++);
	if (session_run(session, CONSISTENCY_QUORUM, "BEGIN UNLOGGED BATCH %sAPPLY BATCH",
			buffer_string(&inserts))
		    .outcome == OUTCOME_DONE)
		vec_push(&run->arena, &shift->keepsakes, first);
	if (laggard->state == MACHINE_DOWN && chance(run, 2))
		laggard->starts_at = now(run);
}

void
keepsakes_check(struct shift *shift, struct machine *reader)
{
	struct session *session = shift->session;
	session->machine = reader ?: shift_any_server(shift);
	struct answer answer =
		session_insist(session, CONSISTENCY_QUORUM, "SELECT k FROM ks.keepsakes");
	bool *shown = arena_array(&session->arena, bool, (size_t)shift->next_keepsake);
	for (size_t row = 0; row < answer.reply.row_count; row++)
		shown[answer_integer(&answer, row, "k")] = true;
	vec_for_each(first, &shift->keepsakes) {
		for (int key = *first; key < *first + BATCH_KEYS; key++)
			if (!shown[key])
				fail(shift->run, "keepsakes: a quorum lacks row %d, says node %u",
				     key, session->machine->number);
		sim_tally(shift->run->sim, "checked: a quorum's rows outlast a change");
	}
}
