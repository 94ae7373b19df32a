#include "coordinator/moving/transfer.h"

#include "replica/parallel.h"
#include "replica/streaming/remote.h"
#include "runtime/budget.h"
#include "storage/intake.h"

#define PACE_STEP (50 * MILLISECOND)

enum {
	/* How much more than the leader another party may have of a piece and still be compared. */
	SLACK = 4,
	BLOCKS_IN_MEMORY = 256,
	BLOCK_BYTES_MIN = 32 << 10,
	BLOCK_BYTES_MAX = PIECE_BLOCK_BYTES_MAX / SLACK,
};

/* One of the leader's blocks. */
struct step {
	struct transfer *transfer;
	struct arena *arena;
	size_t block_bytes;
	struct piece piece;
	size_t leader;
	struct piece_block *blocks; /* By party: the start of what it has of the piece. */
	struct error *failure;	    /* The latest of any party. */

	/* While one giver's blocks go round. */
	bool *needs;
	struct piece_block *outgoing;
};

static struct error *
check_wanted(const struct transfer *transfer, struct arena *arena)
{
	const struct coordinator *coordinator = transfer->coordinator;
	if (coordinator->stopping.is_set)
		return error_os(arena, ECANCELED, "the node is stopping");
	/* A message sent now would claim a placement that the parties were not chosen under. */
	if (coordinator->cluster->state->placement_position != transfer->placement_position)
		return error_stale_placement(arena);
	return NULL;
}

static void
note_outcome(struct step *step, struct arena *arena, size_t index, struct error *error)
{
	if (error == NULL)
		return;
	RARE_PATH("streaming: a party failed");
	struct party *party = &step->transfer->parties[index];
	party->is_present = false;
	step->failure = error_prefix(
		arena, error, "%s",
		cluster_member_name(step->transfer->coordinator->cluster, party->node).text);
}

static struct error *
fetch(const struct step *step, struct arena *arena, size_t index, const struct piece *piece,
      size_t bytes, bool wants_image, struct piece_block *block)
{
	const struct transfer *transfer = step->transfer;
	TRY(check_wanted(transfer, arena));
	return piece_fetch(transfer->coordinator->replica, arena, transfer->parties[index].node,
			   piece, bytes, wants_image, block);
}

static struct error *
hash_piece(void *context, struct arena *arena, size_t index)
{
	struct step *step = context;
	struct party *party = &step->transfer->parties[index];
	if (index == step->leader || !party->is_present)
		return NULL;
	struct error *error = fetch(step, arena, index, &step->piece, SLACK * step->block_bytes,
				    false, &step->blocks[index]);
	bool is_damaged = error != NULL && (error->os_error == EBADMSG || error->os_error == EIO);
	note_outcome(step, arena, index, error);
	/* Its healing may be waiting for a node that is down, and a hash only saves work. */
	if (is_damaged && !party->gives) {
		RARE_PATH("streaming: a taker is damaged");
		party->is_present = party->is_damaged = true;
		step->blocks[index].is_last = false;
	}
	return NULL;
}

static bool
agree(const struct step *step, size_t a, size_t b)
{
	const struct piece_block *first = &step->blocks[a], *second = &step->blocks[b];
	return first->is_last && second->is_last &&
	       memcmp(first->digest, second->digest, DIGEST_BYTES) == 0;
}

static struct error *
send_block(void *context, struct arena *arena, size_t index)
{
	struct step *step = context;
	const struct transfer *transfer = step->transfer;
	if (!step->needs[index] || !transfer->parties[index].is_present)
		return NULL;
	TRY(check_wanted(transfer, arena));
	struct coordinator *coordinator = transfer->coordinator;
	note_outcome(step, arena, index,
		     piece_send(coordinator->replica, arena, transfer->parties[index].node,
				&step->piece, step->outgoing, transfer->intake));
	coordinator->statistics.streamed_bytes += step->outgoing->size;
	if (transfer->bytes != NULL)
		*transfer->bytes += step->outgoing->size;
	return NULL;
}

/* Wait until this shard's transfers have earned @bytes more. */
static struct error *
keep_pace(const struct transfer *transfer, struct arena *arena, size_t bytes)
{
	struct coordinator *coordinator = transfer->coordinator;
	uint64_t rate = coordinator->config.stream_bytes_per_second;
	if (rate == 0)
		return NULL;
	uint64_t due = MAX(coordinator->streams_resume_at, clock_monotonic_ns());
	coordinator->streams_resume_at = due + bytes * SECOND / rate;
	while (clock_monotonic_ns() < due) {
		TRY(check_wanted(transfer, arena));
		fiber_sleep_until(MIN(due, deadline_after(PACE_STEP)));
	}
	return NULL;
}

static struct error *
pass_round(struct step *step, struct arena *arena, struct piece_block *block)
{
	const struct transfer *transfer = step->transfer;
	size_t takers = 0;
	for (size_t i = 0; i < transfer->party_count; i++) {
		takers += step->needs[i];
		if (step->needs[i])
			TRY(piece_prepare(transfer->coordinator->replica, arena,
					  transfer->parties[i].node, block));
	}
	TRY(keep_pace(transfer, arena, takers * block->size));
	step->outgoing = block;
	return parallel_run(transfer->coordinator->replica, arena, transfer->party_count,
			    send_block, step);
}

static struct piece_cursor
copy_cursor(struct arena *arena, const struct piece_cursor *cursor)
{
	return (struct piece_cursor){arena_copy(arena, cursor->partition),
				     arena_copy(arena, cursor->position),
				     arena_copy(arena, cursor->cell)};
}

/* Pass round the block at the start of @rest, and move that on. *@block may be it already. */
static struct error *
give_block(struct step *step, struct arena *arena, size_t giver, struct piece *rest,
	   struct piece_block *block)
{
	if (slice_is_null(block->image) && slice_is_null(block->packed))
		TRY(fetch(step, arena, giver, rest, step->block_bytes, true, block));
	if (block->size > 0)
		TRY(pass_round(step, arena, block));
	rest->from = copy_cursor(step->arena, &block->next);
	return NULL;
}

static void
give(struct step *step, size_t giver)
{
	struct piece rest = step->piece;
	struct piece_block block = step->blocks[giver];
	do {
		SCOPED(arena_free) struct arena scratch = {0};
		struct error *earlier = step->failure;
		note_outcome(step, &scratch, giver,
			     give_block(step, &scratch, giver, &rest, &block));
		if (step->failure != earlier)
			step->failure = error_copy(step->arena, step->failure);
		block.image = block.packed = SLICE_NULL;
	} while (!block.is_last && step->transfer->parties[giver].is_present);
}

/* Marks the takers that may lack something of @giver's, and returns whether there are any. */
static bool
is_needed(struct step *step, size_t giver)
{
	const struct party *parties = step->transfer->parties;
	const struct piece_block *block = &step->blocks[giver];
	if (!parties[giver].gives || !parties[giver].is_present ||
	    (block->size == 0 && block->is_last))
		return false;
	for (size_t earlier = 0; earlier < giver; earlier++)
		if (parties[earlier].gives && parties[earlier].is_present &&
		    agree(step, earlier, giver))
			return false;
	bool is_needed = false;
	for (size_t i = 0; i < step->transfer->party_count; i++) {
		step->needs[i] = i != giver && parties[i].takes && parties[i].is_present &&
				 !agree(step, i, giver);
		is_needed |= step->needs[i];
	}
	return is_needed;
}

/* A damaged taker heals from the others afterwards. Alone, it must heal from the givers first. */
static bool
damage_can_wait(const struct transfer *transfer)
{
	bool has_damaged = false, has_sound = false;
	for (size_t i = 0; i < transfer->party_count; i++) {
		const struct party *party = &transfer->parties[i];
		has_damaged |= party->is_present && party->is_damaged;
		has_sound |= party->is_present && party->takes && !party->is_damaged;
	}
	return has_sound || !has_damaged;
}

static struct error *
check_parties(const struct step *step, struct arena *arena)
{
	const struct transfer *transfer = step->transfer;
	TRY(check_wanted(transfer, arena));
	if (transfer->suffices(transfer) && damage_can_wait(transfer))
		return NULL;
	if (step->failure != NULL)
		return error_copy(arena, step->failure);
	struct buffer names = buffer_in(arena);
	for (size_t i = 0; i < transfer->party_count; i++)
		if (!transfer->parties[i].is_present)
			buffer_printf(&names, "%s%s", names.len > 0 ? ", " : "",
				      cluster_member_name(transfer->coordinator->cluster,
							  transfer->parties[i].node)
					      .text);
	return error_new(arena, ERROR_UNAVAILABLE, "too many replicas are down: %s",
			 buffer_string(&names));
}

/* Leaves the leader at party_count if no giver is left. */
static void
cut_piece(struct step *step)
{
	struct transfer *transfer = step->transfer;
	for (; step->leader < transfer->party_count; step->leader++) {
		const struct party *party = &transfer->parties[step->leader];
		if (!party->gives || !party->is_present)
			continue;
		note_outcome(step, step->arena, step->leader,
			     fetch(step, step->arena, step->leader, &step->piece, step->block_bytes,
				   transfer->leader_is_needed, &step->blocks[step->leader]));
		if (party->is_present)
			return;
	}
}

/* A stripe lies in one shard of each party. What it loses here is done afterwards. */
static void
narrow_stripe(struct transfer *transfer)
{
	struct stripe *stripe = &transfer->rest.stripe;
	for (size_t i = 0; i < transfer->party_count; i++) {
		const struct party *party = &transfer->parties[i];
		unsigned shards = transfer->coordinator->cluster->peers[party->node].shard_count;
		struct stripe theirs = stripe_of_shard(stripe_shard(*stripe, shards), shards);
		if (party->is_present)
			stripe->end = MIN(stripe->end, theirs.end);
	}
}

static void
begin_stripe(struct transfer *transfer, uint64_t start)
{
	transfer->rest = (struct piece){
		transfer->table->id,	transfer->table->generation,
		transfer->is_paxos,	{start, stripe_of_shard(core_index(), core_count()).end},
		{transfer->keys.start}, {transfer->keys.end}};
}

/* Under another placement, repair may have gone on. */
static void
commit_intake(const struct transfer *transfer)
{
	if (transfer->intake != NULL && transfer->coordinator->cluster->state->placement_position ==
						transfer->placement_position)
		intake_commit(transfer->intake);
}

static struct error *
take_step(struct transfer *transfer, struct arena *arena, size_t block_bytes)
{
	SCOPED(arena_free) struct arena scratch = {0};
	size_t count = transfer->party_count;
	narrow_stripe(transfer);
	struct step step = {transfer,
			    &scratch,
			    block_bytes,
			    transfer->rest,
			    .blocks = arena_array(&scratch, struct piece_block, count),
			    .needs = arena_array(&scratch, bool, count)};
	TRY(check_parties(&step, arena));
	cut_piece(&step);
	bool is_last = step.leader == count || step.blocks[step.leader].is_last;
	if (!is_last) {
		step.piece.to = step.blocks[step.leader].next;
		step.blocks[step.leader].is_last = true;
	}
	TRY(error_copy(arena, parallel_run(transfer->coordinator->replica, &scratch, count,
					   hash_piece, &step)));
	TRY(check_parties(&step, arena));
	for (size_t giver = step.leader; giver < count; giver++) {
		bool is_given = is_needed(&step, giver);
		if (giver == step.leader)
			transfer->leader_is_needed = is_given;
		else if (is_given)
			RARE_PATH("streaming: the givers differed");
		if (is_given)
			give(&step, giver);
	}
	TRY(check_parties(&step, arena));
	arena_reset(&transfer->cursor_arena);
	if (is_last)
		begin_stripe(transfer, step.piece.stripe.end);
	else
		transfer->rest.from = copy_cursor(&transfer->cursor_arena, &step.piece.to);
	/* The next stripe goes over the same keys again. */
	if (is_last && transfer->rest.stripe.start != transfer->rest.stripe.end)
		commit_intake(transfer);
	return NULL;
}

static bool
is_done(const struct transfer *transfer)
{
	const struct replica_table *now =
		replica_find_table(transfer->coordinator->replica, transfer->table->id);
	return transfer->rest.stripe.start == transfer->rest.stripe.end || now == NULL ||
	       now->table->generation != transfer->table->generation;
}

struct error *
transfer_run(struct transfer *transfer, struct arena *arena)
{
	const struct coordinator *coordinator = transfer->coordinator;
	if (!transfer->has_begun)
		begin_stripe(transfer, stripe_of_shard(core_index(), core_count()).start);
	transfer->has_begun = true;
	for (size_t i = 0; i < transfer->party_count; i++) {
		struct party *party = &transfer->parties[i];
		party->is_present = coordinator->cluster->peers[party->node].alive;
		party->is_damaged = false;
	}
	size_t block_bytes = coordinator->config.stream_block_bytes
				     ?: MIN(MAX(budget_limit() / BLOCKS_IN_MEMORY, BLOCK_BYTES_MIN),
					    BLOCK_BYTES_MAX);
	while (!is_done(transfer)) {
		struct error *error = take_step(transfer, arena, block_bytes);
		if (error != NULL && !is_done(transfer)) {
			commit_intake(transfer);
			return error;
		}
	}
	return NULL;
}

void
transfer_end(struct transfer *transfer)
{
	arena_free(&transfer->cursor_arena);
}
