/*
 * Feeds the metadata log's decoders, past its checksums. The first byte picks a valid entry or
 * snapshot; the rest either changes bytes of that, or replaces it.
 */
#include "cluster/entry.h"
#include "cluster/token_allocation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	ENTRIES = 7
};

static struct slice
valid_entry(struct arena *arena, const struct cluster_state *state)
{
	struct member member = {{{(uint8_t)state->position}},
				.address.length = 4,
				.datacenter = "dc",
				.rack = "rack"};
	tokens_allocate(arena, state->ring, &member, 2, state->position << 60);
	const struct option_entry items[] = {{"class", NETWORK_TOPOLOGY_STRATEGY}, {"dc", "2"}};
	struct buffer entry = buffer_in(arena);
	entry_begin(&entry, 1, 0);
	if (state->position == 0)
		entry_found(&entry, member.host_id, "name", PARTITIONER_MURMUR3, &member);
	else if (state->position == 1)
		entry_admit(&entry, &(struct member){member.host_id, .address = member.address,
						     .datacenter = "dc", .rack = "rack"});
	else if (state->position == 2)
		entry_begin_transition(&entry,
				       &(struct transition){0, TRANSITION_JOIN, 1, member.tokens,
							    member.token_count});
	else if (state->position == 3)
		entry_end_transition(&entry, true);
	else if (state->position == 4)
		entry_begin_transition(&entry, &(struct transition){.kind = TRANSITION_REPLICATION,
								    .keyspace = "system_traces",
								    .replication = {items, 2}});
	else if (state->position == 6)
		entry_recover(&entry, &(node_id){1}, 1);
	else
		entry_readdress(&entry, 1, &member);
	return buffer_slice(&entry);
}

static struct slice
alter(struct arena *arena, struct slice valid, struct reader *in)
{
	uint8_t *bytes = (uint8_t *)arena_copy(arena, valid).ptr;
	while (reader_left(in) >= 3) {
		size_t at = reader_le16(in) % valid.len;
		bytes[at] = reader_u8(in);
	}
	return slice_of(bytes, valid.len);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct reader in = reader_of(slice_of(data, size));
	uint8_t mode = reader_u8(&in);
	bool is_snapshot = mode & 1, is_raw = mode & 2;
	SCOPED(cluster_state_release)
	const struct cluster_state *state = cluster_state_new(PARTITIONER_MURMUR3);
	while (state->position < (mode >> 2) % (unsigned)ENTRIES) {
		const struct cluster_state *next;
		struct error *error = entry_apply(&arena, state, valid_entry(&arena, state), &next);
		ASSERT(error == NULL);
		cluster_state_unref(state);
		state = next;
	}
	struct buffer snapshot = buffer_in(&arena);
	cluster_state_write(&snapshot, state);
	struct slice valid = is_snapshot ? buffer_slice(&snapshot) : valid_entry(&arena, state);
	struct slice bytes =
		is_raw ? reader_bytes(&in, reader_left(&in)) : alter(&arena, valid, &in);

	SCOPED(cluster_state_release) const struct cluster_state *result = NULL;
	if (is_snapshot ? cluster_state_read(&arena, bytes, state, &result)
			: entry_apply(&arena, state, bytes, &result))
		return 0;
	/* Whatever is accepted can be stored and read back. */
	struct buffer stored = buffer_in(&arena);
	cluster_state_write(&stored, result);
	SCOPED(cluster_state_release) const struct cluster_state *again = NULL;
	struct error *error = cluster_state_read(&arena, buffer_slice(&stored), result, &again);
	ASSERT(error == NULL);
	return 0;
}
