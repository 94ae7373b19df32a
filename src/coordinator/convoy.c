#include "coordinator/convoy.h"

#include "replica/read_parts.h"
#include "runtime/trace.h"

enum {
	KEY_BYTES_USUAL = 128,
	/* Past this a round's cost is in its bytes, and sharing it saves little. */
	SHARED_BYTES_MAX = 64 << 10,
};

bool
convoy_join(struct coordinator *coordinator, struct convoy *convoy, struct contender *contender,
	    const struct read_command *read, enum consistency serial)
{
	struct buffer key = buffer_in(contender->arena);
	buffer_reserve(&key, KEY_BYTES_USUAL);
	buffer_put_u8(&key, serial);
	buffer_put_u8(&key, contender->cas ? contender->cas->consistency : CONSISTENCY_COUNT);
	read_command_write(&key, read);

	struct convoy *open = hash_map_get(&coordinator->open_convoys, buffer_slice(&key));
	if (open == NULL) {
		convoy->key = buffer_slice(&key);
		convoy->members[0] = contender;
		convoy->count = 1;
		hash_map_put(&coordinator->open_convoys, convoy->key, convoy);
		return true;
	}
	RARE_PATH("paxos: round shared");
	TRACE("Sharing the Paxos round of an earlier transaction on this partition");
	open->members[open->count++] = contender;
	if (open->count == CONVOY_MAX)
		convoy_close(coordinator, open);
	event_wait(&contender->released);
	return false;
}

void
convoy_close(struct coordinator *coordinator, struct convoy *convoy)
{
	if (!slice_is_null(convoy->key))
		hash_map_remove(&coordinator->open_convoys, convoy->key);
	convoy->key = SLICE_NULL;
}

int64_t
convoy_stamp(struct convoy *convoy, struct replica *replica, int64_t floor)
{
	replica_observe_timestamp(replica, floor);
	for (size_t i = 0; i < convoy->count; i++) {
		int64_t now = replica_timestamp(replica);
		floor = convoy->members[i]->timestamp = MAX(now, floor + 1);
	}
	return floor;
}

/* The state of the partition as the members' mutations change it. */
struct ledger {
	const struct replica_read *read;
	struct read_result *parts; /* The promises' rows, then the sum of the mutations. */
	size_t promise_count;
	struct read_result current;
};

static bool
can_follow_changes(const struct paxos_round *round)
{
	for (size_t i = 0; i < round->promise_count; i++)
		if (round->results[i].more || round->results[i].image.len > SHARED_BYTES_MAX)
			return false;
	return round->read.command->partition_row_limit == READ_NO_LIMIT;
}

static struct error *
follow_changes(struct ledger *ledger, const struct mutation *sum)
{
	const struct replica_read *read = ledger->read;
	ledger->parts[ledger->promise_count] = (struct read_result){sum->image};
	return read_parts_merge(read->arena, read->table, read->command, ledger->parts,
				ledger->promise_count + 1, &ledger->current);
}

static struct error *
add_mutation(const struct replica_read *read, struct mutation *sum, const struct mutation *mutation)
{
	if (slice_is_null(sum->bytes)) {
		*sum = *mutation;
		return NULL;
	}
	struct read_command everything = {.partition = mutation->partition,
					  .ranges = &POSITION_RANGE_ALL,
					  .range_count = 1,
					  .with_static_row = true,
					  .with_tombstones = true,
					  .row_limit = READ_NO_LIMIT,
					  .partition_row_limit = READ_NO_LIMIT,
					  .byte_limit = READ_NO_LIMIT};
	struct read_result both[] = {{sum->image}, {mutation->image}}, merged;
	TRY(read_parts_merge(read->arena, read->table, &everything, both, 2, &merged));
	if (merged.image.len > 0)
		*sum = mutation_of_image(read->arena, read->table, merged.image);
	return NULL;
}

/* Returns whether @member has a mutation. */
static bool
decide(struct contender *member, struct read_result current, bool is_leader,
       struct mutation *mutation)
{
	if (!is_leader) {
		current.image = arena_copy(member->arena, current.image);
		current.last.partition = arena_copy(member->arena, current.last.partition);
		current.last.position = arena_copy(member->arena, current.last.position);
	}
	member->current = current;
	member->decided = true;
	bool applies = false;
	if (member->cas != NULL)
		member->error = member->cas->decide(member->cas->context, &member->current,
						    member->timestamp, &applies, mutation);
	return applies && member->error == NULL;
}

struct error *
convoy_decide(struct convoy *convoy, const struct paxos_round *round, struct read_result current,
	      struct mutation *sum)
{
	*sum = (struct mutation){0};
	for (size_t i = 0; i < convoy->count; i++) {
		convoy->members[i]->decided = false;
		convoy->members[i]->error = NULL;
	}
	struct ledger ledger = {&round->read, round->results, round->promise_count, current};
	for (size_t i = 0; i < convoy->count; i++) {
		struct mutation mutation;
		if (!decide(convoy->members[i], ledger.current, i == 0, &mutation))
			continue;
		if (!slice_is_null(sum->bytes) && mutation.bytes.len > SHARED_BYTES_MAX) {
			convoy->members[i]->decided = false;
			break;
		}
		TRY(add_mutation(&round->read, sum, &mutation));
		if (i + 1 == convoy->count || sum->bytes.len > SHARED_BYTES_MAX ||
		    !can_follow_changes(round))
			break;
		TRY(follow_changes(&ledger, sum));
	}
	return NULL;
}

void
convoy_release(struct convoy *convoy, const struct error *error)
{
	for (size_t i = 0; i < convoy->count; i++) {
		struct contender *member = convoy->members[i];
		if (error != NULL)
			member->error = error_copy(member->arena, error);
		event_set(&member->released);
	}
}
