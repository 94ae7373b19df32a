#include "cluster/log/propose.h"

#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "cluster/net/canvass.h"

#define QUEUE_TIMEOUT (60 * SECOND)
#define PHASE_TIMEOUT (2 * SECOND)
#define BACKOFF_UNIT (2 * MILLISECOND)

enum {
	/* The lowest round of a position belongs to the process whose entry took the one before. */
	WINNERS_ROUND = 1,
	BACKOFF_DOUBLINGS_MAX = 7,
	/* Rounds in a row that a majority left unanswered, after which it counts as down. */
	SILENT_ROUNDS_MAX = 3,
	CONSISTENCY_SERIAL_ON_THE_WIRE = 8,
};

/* The contest for one position. */
struct slot {
	struct local_node *node;
	struct arena arena;
	const struct cluster_state *before;
	struct slice entry; /* Ours; null if we only want to settle what others began. */
	uint64_t deadline;
	struct paxos_proposer proposer;
	unsigned silent_count; /* Of acceptors, in the last phase. */
	bool is_decided;
	bool is_vacant; /* A majority had accepted nothing, and we have nothing to offer. */
	bool has_offered;
};

static bool
run_phase(struct slot *slot, struct slice value)
{
	struct buffer payload = buffer_in(&slot->arena);
	buffer_put_varint(&payload, slot->before->position + 1);
	paxos_ballot_write(&payload, slot->proposer.ballot);
	buffer_put(&payload, value);
	SCOPED(canvass_end)
	struct canvass canvass = {slot->node->cluster, &slot->arena, VERB_LOG_VOTE,
				  buffer_slice(&payload), deadline_after(PHASE_TIMEOUT)};
	for (size_t i = 0; i < slot->before->ring->acceptor_count; i++)
		canvass_ask(&canvass, slot->before->ring->acceptors[i]);
	slot->silent_count = 0;
	enum paxos_outcome outcome = PAXOS_UNDECIDED;
	while (outcome == PAXOS_UNDECIDED) {
		const struct answer *answer = canvass_next(&canvass);
		struct reader in = reader_of(answer->reply);
		enum verdict verdict = reader_u8(&in);
		if (verdict == VERDICT_DECIDED) {
			slot->is_decided = true;
			return false;
		}
		struct paxos_acceptor vote = paxos_acceptor_read(&in);
		slot->silent_count += in.failed;
		outcome = paxos_count(&slot->proposer, answer->index,
				      !in.failed && verdict == VERDICT_GRANTED,
				      in.failed ? NULL : &vote);
		/*
		 * Someone outbid us. Waiting for acceptors that may be down would not change that.
		 */
		if (!in.failed && verdict == VERDICT_DENIED && outcome == PAXOS_UNDECIDED)
			return false;
	}
	return outcome == PAXOS_WON;
}

static bool
run_prepare(struct slot *slot, uint64_t round)
{
	slot->proposer = paxos_propose((struct paxos_ballot){round, slot->node->cluster->self},
				       (unsigned)slot->before->ring->acceptor_count);
	if (!run_phase(slot, SLICE_NULL))
		return false;
	slot->is_vacant = slice_is_null(slot->entry) && slot->proposer.accepted.round == 0;
	return !slot->is_vacant;
}

static struct error *
run_accept(struct slot *slot, struct arena *arena, struct slice value)
{
	if (!run_phase(slot, value))
		return NULL;
	slot->is_decided = true;
	return error_copy(arena, metadata_log_learn(slot->node->log, &slot->arena,
						    slot->before->position + 1, value));
}

/* No ballot is lower, so there is nothing that promises could reveal. It is used only once. */
static struct error *
run_winners_round(struct slot *slot, struct arena *arena)
{
	slot->node->won_position = 0;
	slot->has_offered = true;
	slot->proposer =
		paxos_propose((struct paxos_ballot){WINNERS_ROUND, slot->node->cluster->self},
			      (unsigned)slot->before->ring->acceptor_count);
	return run_accept(slot, arena, slot->entry);
}

static bool
has_live_majority(const struct cluster *cluster, const struct ring *ring)
{
	size_t alive = 0;
	for (size_t i = 0; i < ring->acceptor_count; i++)
		alive += cluster->peers[ring->acceptors[i]].alive;
	return alive * 2 > ring->acceptor_count;
}

static struct error *
run_round(struct slot *slot, struct arena *arena)
{
	/* Round 0 asks without a promise, so looking costs no sync and disturbs nobody. */
	if (slice_is_null(slot->entry) && !run_prepare(slot, 0))
		return NULL;
	if (!run_prepare(slot, MAX(slot->proposer.highest_round, (uint64_t)WINNERS_ROUND) + 1))
		return NULL;
	if (slot->proposer.accepted.round > 0)
		RARE_PATH("metadata log: finished an earlier proposal");
	else
		slot->has_offered = true;
	return run_accept(slot, arena, paxos_begin_accept(&slot->proposer, slot->entry));
}

static struct error *
give_up(const struct slot *slot, struct arena *arena)
{
	size_t acceptors = slot->before->ring->acceptor_count;
	if (slot->has_offered)
		return error_os(arena, ETIMEDOUT,
				"the change to the schema or ring may yet take effect, but the "
				"nodes that decide it did not confirm it");
	if (slot->silent_count == 0)
		return error_new(arena, ERROR_OVERLOADED,
				 "Too many changes to the schema or ring at once; try again");
	struct error *error = error_new(arena, ERROR_UNAVAILABLE,
					"Cannot change the schema or ring: that takes %zu of the "
					"%zu nodes that keep them, and %u did not answer. Start "
					"them, or if they are gone for good, see `manto recover`",
					acceptors / 2 + 1, acceptors, slot->silent_count);
	error->consistency = CONSISTENCY_SERIAL_ON_THE_WIRE;
	error->required = (int32_t)(acceptors / 2 + 1);
	error->received = (int32_t)(acceptors - slot->silent_count);
	return error;
}

/* Returns once this node has an entry for the slot, whoever's it is, or the slot is vacant. */
static struct error *
contest(struct slot *slot, struct arena *arena)
{
	struct local_node *node = slot->node;
	const struct ring *ring = slot->before->ring;
	uint64_t position = slot->before->position + 1;
	if (ring->acceptor_count == 1 && ring->acceptors[0] == node->cluster->self &&
	    !slice_is_null(slot->entry))
		TRY(error_copy(arena, metadata_log_decide_alone(node->log, &slot->arena, position,
								slot->entry, &slot->is_decided)));
	/*
	 * Without a majority, a failed prepare leaves a clean refusal where an accept leaves doubt.
	 */
	else if (node->won_position == slot->before->position && !slice_is_null(slot->entry) &&
		 has_live_majority(node->cluster, ring))
		TRY(run_winners_round(slot, arena));
	unsigned rounds = 0, silent_rounds = 0;
	while (!slot->is_decided && !slot->is_vacant && node->log->state == slot->before) {
		if (silent_rounds == SILENT_ROUNDS_MAX || clock_monotonic_ns() >= slot->deadline)
			return give_up(slot, arena);
		uint64_t pause = BACKOFF_UNIT << MIN(rounds, (unsigned)BACKOFF_DOUBLINGS_MAX);
		if (rounds++ > 0 &&
		    event_wait_until(&node->stopping, deadline_after(random_below(pause))))
			return slot->has_offered ? give_up(slot, arena) : error_stopping(arena);
		TRY(run_round(slot, arena));
		silent_rounds =
			slot->silent_count * 2 > ring->acceptor_count ? silent_rounds + 1 : 0;
	}
	if (!slot->is_vacant && cluster_wait_for(node->cluster, arena, position, slot->deadline))
		return give_up(slot, arena);
	metadata_log_settle(node->log);
	return NULL;
}

static struct error *
compose_entry(struct slot *slot, struct arena *arena, entry_fn *compose, void *context, uint64_t id)
{
	struct buffer entry = buffer_in(&slot->arena);
	entry_begin(&entry, id, slot->node->cluster->self);
	size_t header_bytes = entry.len;
	TRY(compose(context, arena, slot->before, &entry));
	if (entry.len == header_bytes)
		return NULL;
	if (entry.len > ENTRY_MAX_BYTES)
		return error_invalid(arena, "The change takes %zu bytes, and the limit is %d",
				     entry.len, ENTRY_MAX_BYTES);
	SCOPED(cluster_state_release) const struct cluster_state *after = NULL;
	TRY(error_copy(arena,
		       entry_apply(&slot->arena, slot->before, buffer_slice(&entry), &after)));
	slot->entry = buffer_slice(&entry);
	return NULL;
}

static void
slot_release(struct slot *slot)
{
	cluster_state_unref(slot->before);
	arena_free(&slot->arena);
}

struct error *
propose(struct local_node *node, struct arena *arena, entry_fn *compose, void *context)
{
	if (!mutex_lock_until(&node->proposing, deadline_after(QUEUE_TIMEOUT)))
		return error_new(arena, ERROR_OVERLOADED, "Too many schema changes are queued");
	SCOPED(mutex_release) struct mutex *held = &node->proposing;
	uint64_t id = random_u64() | 1, deadline = deadline_after(PROPOSAL_TIMEOUT);
	for (;;) {
		if (node->stopping.is_set || node->log->state->position == 0)
			return error_stopping(arena);
		SCOPED(slot_release)
		struct slot slot = {node, .before = cluster_state_ref(node->log->state),
				    .deadline = deadline};
		struct error *objection = compose_entry(&slot, arena, compose, context, id);
		struct error *error = contest(&slot, arena);
		if (node->log->state->last_proposals[node->cluster->self] == id) {
			node->won_position = slot.before->position + 1;
			return NULL;
		}
		/* Only a majority can vouch that there is nothing to do. */
		if (slice_is_null(slot.entry) && (slot.is_vacant || error != NULL))
			return objection ?: error;
		TRY(error);
		RARE_PATH("metadata log: lost a race");
	}
}

static struct error *
compose_nothing(__attribute__((unused)) void *context, __attribute__((unused)) struct arena *arena,
		__attribute__((unused)) const struct cluster_state *state,
		__attribute__((unused)) struct buffer *entry)
{
	return NULL;
}

void
propose_finish_accepted(struct local_node *node)
{
	if (node->proposing.locked || !has_live_majority(node->cluster, node->log->state->ring))
		return;
	RARE_PATH("metadata log: an entry was left open");
	SCOPED(arena_free) struct arena arena = {0};
	uint64_t position = node->log->state->position;
	if (propose(node, &arena, compose_nothing, NULL) == NULL &&
	    node->log->state->position > position)
		metadata_log_spread(node->log);
}
