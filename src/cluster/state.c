#include "cluster/state.h"

#include "base/text_codec.h"
#include "schema/change.h"

struct cluster_state *
cluster_state_new(enum partitioner partitioner)
{
	struct cluster_state *state = xcalloc(1, sizeof(*state));
	state->references = 1;
	state->cluster_name = "";
	state->schema = schema_new();
	state->ring = ring_new(partitioner, NULL, 0);
	state->last_proposals = arena_array(&state->arena, uint64_t, 1);
	return state;
}

struct cluster_state *
cluster_state_successor(const struct cluster_state *state)
{
	struct cluster_state *next = xcalloc(1, sizeof(*next));
	struct arena *arena = &next->arena;
	next->references = 1;
	next->position = state->position + 1;
	next->cluster_id = state->cluster_id;
	next->incarnation = state->incarnation;
	next->cluster_name = arena_strdup(arena, state->cluster_name);
	next->schema = schema_ref(state->schema);
	next->ring = ring_ref(state->ring);
	next->transition = state->transition;
	if (state->transition.keyspace != NULL)
		next->transition.keyspace = arena_strdup(arena, state->transition.keyspace);
	next->transition.replication = option_map_copy(arena, state->transition.replication);
	/* One entry adds at most one member. */
	size_t members = state->ring->member_count;
	next->last_proposals = arena_array(arena, uint64_t, members + 1);
	memcpy(next->last_proposals, state->last_proposals, members * sizeof(uint64_t));
	next->placement_position = state->placement_position;
	return next;
}

void
cluster_state_free(const struct cluster_state *state)
{
	struct cluster_state *owned = (struct cluster_state *)state;
	for (size_t i = 0; i < owned->placement_count; i++)
		placement_unref(owned->placements[i]);
	schema_unref(owned->schema);
	ring_unref(owned->ring);
	arena_free(&owned->arena);
	free(owned);
}

/* One of @state's placements for @keyspace's replication on @ring, with no replication pending. */
static const struct placement *
find_placement(const struct cluster_state *state, const struct keyspace *keyspace,
	       const struct ring *ring)
{
	const struct keyspace *altered =
		state->transition.keyspace
			? schema_keyspace(state->schema, state->transition.keyspace)
			: NULL;
	for (size_t i = 0; i < state->placement_count; i++) {
		size_t slot = (keyspace->slot + i) % state->placement_count;
		const struct placement *placement = state->placements[slot];
		if (placement != NULL && placement->ring == ring &&
		    (altered == NULL || altered->slot != slot) &&
		    option_map_equal(placement->replication, keyspace->replication))
			return placement;
	}
	return NULL;
}

static const struct placement *
place_keyspace(const struct cluster_state *state, const struct cluster_state *previous,
	       const struct keyspace *keyspace, const struct ring *next_ring)
{
	const struct transition *transition = &state->transition;
	if (transition->keyspace != NULL && strcmp(transition->keyspace, keyspace->name) == 0)
		return placement_new(state->ring, keyspace->replication, next_ring,
				     transition->replication);
	/* A join changes the ring as it begins and as it ends, so equal rings have equal futures.
	 */
	const struct placement *same = find_placement(previous, keyspace, state->ring);
	if (same == NULL)
		same = find_placement(state, keyspace, state->ring);
	return same ? placement_ref(same)
		    : placement_new(state->ring, keyspace->replication, next_ring,
				    keyspace->replication);
}

static const struct ring *
ring_after_transition(const struct cluster_state *state)
{
	if (state->transition.position == 0 || state->transition.keyspace != NULL)
		return ring_ref(state->ring);
	struct member member = state->ring->members[state->transition.member];
	member.state = MEMBER_NORMAL;
	return ring_with(state->ring, state->transition.member, &member);
}

void
cluster_state_place(struct cluster_state *state, const struct cluster_state *previous)
{
	const struct schema *schema = state->schema;
	for (size_t i = 0; i < schema->keyspace_count; i++)
		state->placement_count =
			MAX(state->placement_count, schema->keyspaces[i]->slot + 1);
	state->placements =
		arena_array(&state->arena, const struct placement *, state->placement_count);
	SCOPED(ring_release) const struct ring *next_ring = ring_after_transition(state);
	for (size_t i = 0; i < schema->keyspace_count; i++)
		if (state->placements[schema->keyspaces[i]->slot] == NULL)
			state->placements[schema->keyspaces[i]->slot] =
				place_keyspace(state, previous, schema->keyspaces[i], next_ring);
}

void
cluster_state_write(struct buffer *out, const struct cluster_state *state)
{
	buffer_put_varint(out, state->position);
	buffer_put_uuid(out, state->cluster_id);
	buffer_put_varint(out, state->incarnation);
	buffer_put_text(out, state->cluster_name);
	buffer_put_varint(out, state->placement_position);
	buffer_put_u8(out, (uint8_t)state->ring->partitioner);
	buffer_put_varint(out, state->ring->member_count);
	for (size_t node = 0; node < state->ring->member_count; node++) {
		member_write(out, &state->ring->members[node]);
		buffer_put_le64(out, state->last_proposals[node]);
	}
	const struct transition *transition = &state->transition;
	buffer_put_varint(out, transition->position);
	buffer_put_le16(out, transition->member);
	buffer_put_text(out, transition->keyspace ? transition->keyspace : "");
	option_map_write(out, transition->replication);
	schema_write(out, state->schema);
}

static void
read_ring(struct reader *in, struct arena *arena, struct cluster_state *state)
{
	uint8_t partitioner = reader_u8(in);
	size_t count = reader_count(in);
	if (partitioner > PARTITIONER_BYTE_ORDERED || count > MEMBERS_MAX) {
		reader_fail(in);
		return;
	}
	struct member *members = arena_array(arena, struct member, count);
	state->last_proposals = arena_array(&state->arena, uint64_t, count);
	for (size_t node = 0; node < count; node++) {
		members[node] = member_read(in, arena, partitioner);
		state->last_proposals[node] = reader_le64(in);
	}
	state->ring = ring_new(partitioner, members, count);
}

struct error *
cluster_state_read(struct arena *arena, struct slice bytes, const struct cluster_state *known,
		   const struct cluster_state **result)
{
	struct cluster_state *state = xcalloc(1, sizeof(*state));
	state->references = 1;
	SCOPED(cluster_state_release) const struct cluster_state *held = state;
	struct reader in = reader_of(bytes);
	state->position = reader_varint(&in);
	state->cluster_id = reader_uuid(&in);
	state->incarnation = reader_varint(&in);
	state->cluster_name = reader_text(&in, &state->arena);
	state->placement_position = reader_varint(&in);
	read_ring(&in, arena, state);
	struct transition *transition = &state->transition;
	transition->position = reader_varint(&in);
	transition->member = reader_le16(&in);
	const char *keyspace = reader_text(&in, &state->arena);
	transition->keyspace = keyspace[0] ? keyspace : NULL;
	transition->replication = option_map_read(&in, &state->arena);
	if (in.failed || transition->member >= state->ring->member_count)
		return error_corrupt(arena, "malformed snapshot of the metadata log");
	TRY(schema_read(arena, reader_bytes(&in, reader_left(&in)), known->schema, &state->schema));
	cluster_state_place(state, known);
	*result = cluster_state_ref(state);
	return NULL;
}
