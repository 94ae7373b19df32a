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
	state->acquisitions = arena_array(&state->arena, uint64_t, 1);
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
	next->transition = transition_copy(arena, &state->transition);
	/* One entry adds at most one member. */
	size_t members = state->ring->member_count;
	next->last_proposals = arena_array(arena, uint64_t, members + 1);
	memcpy(next->last_proposals, state->last_proposals, members * sizeof(uint64_t));
	next->acquisitions = arena_array(arena, uint64_t, members + 1);
	memcpy(next->acquisitions, state->acquisitions, members * sizeof(uint64_t));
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
	ring_unref(owned->next_ring);
	arena_free(&owned->arena);
	free(owned);
}

/* One of @among's placements that does for @keyspace in @state. */
static const struct placement *
find_placement(const struct cluster_state *among, const struct cluster_state *state,
	       const struct keyspace *keyspace, struct option_map next_replication)
{
	for (size_t i = 0; i < among->placement_count; i++) {
		const struct placement *placement =
			among->placements[(keyspace->slot + i) % among->placement_count];
		if (placement != NULL && placement->ring == state->ring &&
		    placement->next_ring == state->next_ring &&
		    option_map_equal(placement->replication, keyspace->replication) &&
		    option_map_equal(placement->next_replication, next_replication))
			return placement;
	}
	return NULL;
}

static const struct placement *
place_keyspace(const struct cluster_state *state, const struct cluster_state *previous,
	       const struct keyspace *keyspace)
{
	const struct transition *transition = &state->transition;
	struct option_map next =
		transition->keyspace != NULL && strcmp(transition->keyspace, keyspace->name) == 0
			? transition->replication
			: keyspace->replication;
	const struct placement *same = find_placement(previous, state, keyspace, next)
					       ?: find_placement(state, state, keyspace, next);
	return same ? placement_ref(same)
		    : placement_new(state->ring, keyspace->replication, state->next_ring, next);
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
	bool has_same_future = state->ring == previous->ring && previous->next_ring != NULL &&
			       state->transition.position == previous->transition.position;
	state->next_ring = has_same_future ? ring_ref(previous->next_ring)
					   : transition_apply(&state->transition, state->ring);
	for (size_t i = 0; i < schema->keyspace_count; i++)
		if (state->placements[schema->keyspaces[i]->slot] == NULL)
			state->placements[schema->keyspaces[i]->slot] =
				place_keyspace(state, previous, schema->keyspaces[i]);
}

placement_vec
cluster_state_moving_placements(const struct cluster_state *state, struct arena *arena)
{
	placement_vec moving = {0};
	for (size_t i = 0; i < state->schema->table_count; i++) {
		const struct table *table = state->schema->tables[i];
		const struct placement *placement = cluster_state_placement(state, table);
		bool is_new = cluster_state_moves(state, table);
		for (size_t j = 0; j < moving.count && is_new; j++)
			is_new = moving.items[j] != placement;
		if (is_new)
			vec_push(arena, &moving, placement);
	}
	return moving;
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
		buffer_put_varint(out, state->acquisitions[node]);
	}
	transition_write(out, &state->transition);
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
	state->acquisitions = arena_array(&state->arena, uint64_t, count);
	for (size_t node = 0; node < count; node++) {
		members[node] = member_read(in, arena, partitioner);
		state->last_proposals[node] = reader_le64(in);
		state->acquisitions[node] = reader_varint(in);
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
	state->transition = transition_read(&in, &state->arena);
	if (in.failed || state->ring->member_count == 0 ||
	    (state->transition.position != 0 && !transition_fits(&state->transition, state->ring)))
		return error_corrupt(arena, "malformed snapshot of the metadata log");
	TRY(schema_read(arena, reader_bytes(&in, reader_left(&in)), known->schema, &state->schema));
	cluster_state_place(state, known);
	*result = cluster_state_ref(state);
	return NULL;
}
