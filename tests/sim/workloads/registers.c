/*
 * registers.c: conditional batches and SERIAL reads are linearizable, whatever the clocks do
 * (hazard 10). A register is a static cell, and the one row that is named after its value.
 */
#include "sim/workload.h"
#include "sim/workloads/linearizability.h"

enum {
	REGISTERS = 2,
	LOCAL_REGISTER = 1, /* Used at LOCAL_SERIAL, if there are two data centres. */
};

struct history {
	VEC(struct register_call) calls;
	int32_t last_value;
	int32_t last_heard;
	uint64_t only_read_until;
};

static void
create(struct session *session, __attribute__((unused)) void *state)
{
	session_run(session, CONSISTENCY_ONE,
		    "CREATE TABLE ks.registers (k int, c int, v int static, PRIMARY KEY (k, c))");
}

static void
record(struct run *run, struct history *history, const struct answer *answer, int32_t found,
       int32_t written)
{
	struct register_call call = {answer->sent_at, answer->done_at, answer->outcome, found,
				     written};
	vec_push(&run->arena, &history->calls, call);
	if (answer->outcome == OUTCOME_DONE)
		history->last_heard = written ?: found;
	/* The next write would bury a proposal that this one left open. */
	if (answer->outcome == OUTCOME_UNKNOWN && written != 0 && !chance(run, 3))
		history->only_read_until = now(run) + pick(run, 10 * SECOND);
	trace(run, "the call is %s: found %d, wrote %d", outcome_name(answer->outcome), found,
	      written);
}

/* LOCAL_SERIAL orders only what the nodes of one data centre coordinate. */
static struct answer
send_transaction(struct session *session, int key, enum consistency consistency, const char *text)
{
	bool is_local = key == LOCAL_REGISTER && session->run->began_with_two_datacenters;
	while (is_local && (strcmp(session->machine->config.cluster.datacenter, "dc2") != 0 ||
			    !machine_is_in_use(session->machine)))
		session_choose_machine(session);
	if (is_local && consistency == CONSISTENCY_SERIAL)
		consistency = CONSISTENCY_LOCAL_SERIAL;
	return session_send(session,
			    &(struct statement){text, consistency, .is_local_serial = is_local,
						.is_pinned = is_local});
}

static void
read_register(struct session *session, struct history *history, int key)
{
	struct answer answer = send_transaction(
		session, key, CONSISTENCY_SERIAL,
		arena_printf(&session->arena, "SELECT c, v FROM ks.registers WHERE k = %d", key));
	int32_t value = (int32_t)answer_integer(&answer, 0, "v");
	if (answer.reply.row_count != (value != 0) || answer_integer(&answer, 0, "c") != value)
		fail(session->run, "registers: register %d shows part of the batch that wrote %d",
		     key, value);
	record(session->run, history, &answer, value, 0);
}

static void
compare_and_set(struct session *session, struct history *history, int key)
{
	struct run *run = session->run;
	int32_t expected = history->last_heard, value = ++history->last_value;
	enum consistency commit = pick_among(run, enum consistency, CONSISTENCY_ANY,
					     CONSISTENCY_ONE, CONSISTENCY_QUORUM);
	const char *text = arena_printf(
		&session->arena,
		"BEGIN BATCH UPDATE ks.registers SET v = %d WHERE k = %d IF v = %s; "
		"DELETE FROM ks.registers WHERE k = %d AND c = %d; "
		"INSERT INTO ks.registers (k, c) VALUES (%d, %d); APPLY BATCH",
		value, key, expected ? arena_printf(&session->arena, "%d", expected) : "null", key,
		expected, key, value);
	struct answer answer = send_transaction(session, key, commit, text);
	if (answer.outcome != OUTCOME_DONE || answer_integer(&answer, 0, "[applied]")) {
		record(run, history, &answer, expected, value);
		return;
	}
	int32_t found = (int32_t)answer_integer(&answer, 0, "v");
	if (found == expected)
		fail(run, "registers: a condition on %d failed, though it found that", expected);
	record(run, history, &answer, found, 0);
}

static void
step(struct session *session, void *state)
{
	int key = (int)pick(session->run, REGISTERS);
	struct history *history = (struct history *)state + key;
	if (chance(session->run, 4) || now(session->run) < history->only_read_until)
		read_register(session, history, key);
	else
		compare_and_set(session, history, key);
}

static void
finish(struct session *session, void *state)
{
	for (int key = 0; key < REGISTERS; key++) {
		struct history *history = (struct history *)state + key;
		read_register(session, history, key);
		const char *fault =
			linearizability_fault(&session->arena, history->calls.items,
					      history->calls.count, history->last_value);
		if (fault != NULL)
			fail(session->run, "registers: register %d is not linearizable: %s", key,
			     fault);
		sim_tally(session->run->sim, "checked: a linearizable history");
	}
}

const struct workload registers_workload = {
	REGISTERS * sizeof(struct history), 12, false, create, step, finish};
