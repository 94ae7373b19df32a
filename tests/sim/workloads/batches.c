/* batches.c: in the end a logged batch is in all of its partitions or in none (hazard 13). */
#include "base/buffer.h"
#include "sim/workload.h"

#define UNLOGGED "batch: not logged on both nodes"

enum {
	PARTITIONS = 16,
	PARTS = 3,
};

struct batch {
	enum outcome outcome;
	unsigned bearable_losses; /* Of nodes in the run, after which one that keeps it may be left.
				   */
};

struct batches {
	VEC(struct batch) sent; /* By id. */
};

static void
create(struct session *session, __attribute__((unused)) void *state)
{
	session_run(session, CONSISTENCY_ONE,
		    "CREATE TABLE ks.batches (k int, id int, PRIMARY KEY (k, id))");
}

static void
step(struct session *session, void *state)
{
	struct batches *batches = state;
	struct run *run = session->run;
	size_t id = batches->sent.count;
	vec_push(&run->arena, &batches->sent, (struct batch){OUTCOME_UNKNOWN});
	struct buffer inserts = buffer_in(&session->arena);
	for (uint64_t first = pick(run, PARTITIONS), i = 0; i < PARTS; i++)
		buffer_printf(&inserts, "INSERT INTO ks.batches (k, id) VALUES (%d, %zu); ",
			      (int)((first + i) % PARTITIONS), id);
	session_await_machine(session);
	const struct machine *coordinator = session->machine;
	uint64_t life = coordinator->life, unlogged = sim_count(run->sim, UNLOGGED);
	unsigned lost = run->nodes_lost;
	/* A write that one replica took goes with that replica's disk. */
	enum outcome outcome =
		session_run(session,
			    chance(run, 3) && !run->may_lose_nodes ? CONSISTENCY_ONE
								   : CONSISTENCY_QUORUM,
			    "BEGIN BATCH %sAPPLY BATCH", buffer_string(&inserts))
			.outcome;
	/* Two nodes keep it until it is applied, unless its logging was cut short. */
	bool has_two_keepers = sim_count(run->sim, UNLOGGED) == unlogged &&
			       (coordinator->life == life || run->nodes_lost > lost);
	batches->sent.items[id] = (struct batch){outcome, lost + has_two_keepers};
}

static void
finish(struct session *session, void *state)
{
	struct batches *batches = state;
	struct run *run = session->run;
	size_t count = batches->sent.count;
	unsigned *parts = arena_array(&session->arena, unsigned, count);
	struct answer answer = session_run(session, CONSISTENCY_ALL, "SELECT id FROM ks.batches");
	for (size_t row = 0; row < answer.reply.row_count; row++) {
		size_t id = (size_t)answer_integer(&answer, row, "id");
		if (id >= count)
			fail(run, "batches: batch %zu was never sent", id);
		parts[id]++;
	}
	for (size_t id = 0; id < count; id++) {
		enum outcome outcome = batches->sent.items[id].outcome;
		if (outcome == OUTCOME_UNKNOWN &&
		    run->nodes_lost > batches->sent.items[id].bearable_losses)
			continue;
		if (outcome == OUTCOME_UNKNOWN)
			sim_tally(run->sim, "checked: a logged batch in doubt");
		if (!(parts[id] == 0 && outcome != OUTCOME_DONE) &&
		    !(parts[id] == PARTS && outcome != OUTCOME_REFUSED))
			fail(run, "batches: batch %zu, which was %s, is in %u of %d partitions", id,
			     outcome_name(outcome), parts[id], PARTS);
	}
}

const struct workload batches_workload = {sizeof(struct batches), 3, false, create, step, finish};
