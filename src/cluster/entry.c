#include "cluster/entry.h"

#include "base/text_codec.h"
#include "schema/change.h"

/* The numbers are stored. */
enum step_kind {
	STEP_FOUND = 1,
	STEP_CHANGE_SCHEMA,
	STEP_READDRESS,
	STEP_ADMIT,
	STEP_DISMISS,
	STEP_BEGIN_TRANSITION,
	STEP_END_TRANSITION,
	STEP_RECOVER,
};

enum {
	/* A recovery skips these positions, in case a survivor hears of more from the lost side. */
	RECOVERY_LEAP = 1 << 16
};

void
entry_begin(struct buffer *entry, uint64_t proposal, node_id proposer)
{
	buffer_put_le64(entry, proposal);
	buffer_put_le16(entry, proposer);
}

static void
put_trace_table(struct buffer *change, const char *name, const char *comment, const char *columns)
{
	struct table_draft draft =
		table_draft_describe(change->arena, "system_traces", name, columns);
	draft.options.comment = comment;
	draft.options.gc_grace_seconds = 0;
	schema_put_table(change, &draft);
}

static void
put_keyspace(struct buffer *change, const char *name, const char *factor)
{
	const struct option_entry replication[] = {{"class", SIMPLE_STRATEGY},
						   {"replication_factor", factor}};
	schema_put_keyspace(change, name, (struct option_map){replication, ARRAY_SIZE(replication)},
			    true);
}

/* Those whose replication users may alter, with Cassandra's factors. */
static void
create_system_keyspaces(struct buffer *entry)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct buffer change = buffer_in(&arena);
	put_keyspace(&change, "system_auth", "1");
	put_keyspace(&change, "system_distributed", "3");
	put_keyspace(&change, "system_traces", "2");
	put_trace_table(&change, "sessions", "One row for each traced request",
			"session_id uuid key, client inet, command text, coordinator inet, "
			"coordinator_port int, duration int, parameters map<text, text>, "
			"request text, started_at timestamp");
	put_trace_table(&change, "events", "The steps of traced requests",
			"session_id uuid key, event_id timeuuid asc, activity text, source inet, "
			"source_elapsed int, source_port int, thread text");
	entry_change_schema(entry, buffer_slice(&change));
}

void
entry_found(struct buffer *entry, struct uuid cluster_id, const char *cluster_name,
	    enum partitioner partitioner, const struct member *founder)
{
	buffer_put_u8(entry, STEP_FOUND);
	buffer_put_uuid(entry, cluster_id);
	buffer_put_text(entry, cluster_name);
	buffer_put_u8(entry, (uint8_t)partitioner);
	member_write(entry, founder);
	create_system_keyspaces(entry);
}

void
entry_change_schema(struct buffer *entry, struct slice change)
{
	buffer_put_u8(entry, STEP_CHANGE_SCHEMA);
	buffer_put_sized(entry, change);
}

void
entry_readdress(struct buffer *entry, node_id node, const struct member *member)
{
	buffer_put_u8(entry, STEP_READDRESS);
	buffer_put_le16(entry, node);
	buffer_put_sized(entry, address_bytes(&member->address));
	buffer_put_le16(entry, member->address.port);
	buffer_put_le16(entry, member->native_port);
}

void
entry_admit(struct buffer *entry, const struct member *member)
{
	buffer_put_u8(entry, STEP_ADMIT);
	member_write(entry, member);
}

void
entry_dismiss(struct buffer *entry, node_id node)
{
	buffer_put_u8(entry, STEP_DISMISS);
	buffer_put_le16(entry, node);
}

void
entry_begin_transition(struct buffer *entry, const struct transition *transition)
{
	buffer_put_u8(entry, STEP_BEGIN_TRANSITION);
	transition_write(entry, transition);
}

void
entry_recover(struct buffer *entry, const node_id *lost, size_t count)
{
	buffer_put_u8(entry, STEP_RECOVER);
	buffer_put_varint(entry, count);
	for (size_t i = 0; i < count; i++)
		buffer_put_le16(entry, lost[i]);
}

void
entry_end_transition(struct buffer *entry, bool succeeded)
{
	buffer_put_u8(entry, STEP_END_TRANSITION);
	buffer_put_u8(entry, succeeded);
}

static void
set_ring(struct cluster_state *state, const struct ring *ring)
{
	ring_unref(state->ring);
	state->ring = ring;
}

/* Each of these fails @in if its step is malformed or does not fit @state. */

static void
found(struct cluster_state *state, struct arena *arena, struct reader *in)
{
	state->cluster_id = reader_uuid(in);
	state->incarnation = 1;
	state->cluster_name = reader_text(in, &state->arena);
	uint8_t partitioner = reader_u8(in);
	struct member founder = member_read(in, arena, partitioner);
	founder.state = MEMBER_NORMAL;
	if (in->failed || state->position != 1 || partitioner > PARTITIONER_BYTE_ORDERED)
		reader_fail(in);
	else
		set_ring(state, ring_new(partitioner, &founder, 1));
}

static void
readdress(struct cluster_state *state, struct reader *in)
{
	node_id node = reader_le16(in);
	if (node >= state->ring->member_count) {
		reader_fail(in);
		return;
	}
	struct member member = state->ring->members[node];
	struct slice address = reader_sized(in);
	if (!address_from_bytes(address, reader_le16(in), &member.address))
		reader_fail(in);
	member.native_port = reader_le16(in);
	set_ring(state, ring_with(state->ring, node, &member));
}

static void
admit(struct cluster_state *state, struct arena *arena, struct reader *in, size_t members_before)
{
	struct member member = member_read(in, arena, state->ring->partitioner);
	member.state = MEMBER_JOINING;
	size_t node = state->ring->member_count;
	if (in->failed || node == MEMBERS_MAX || node != members_before || member.token_count > 0)
		reader_fail(in);
	else
		set_ring(state, ring_with(state->ring, node, &member));
}

static void
dismiss(struct cluster_state *state, struct reader *in)
{
	node_id node = reader_le16(in);
	if (node >= state->ring->member_count ||
	    state->ring->members[node].state == MEMBER_NORMAL ||
	    (state->transition.position != 0 && state->transition.owner == node)) {
		reader_fail(in);
		return;
	}
	struct member member = state->ring->members[node];
	member_remove(&member);
	set_ring(state, ring_with(state->ring, node, &member));
}

static void
begin_transition(struct cluster_state *state, struct reader *in)
{
	struct transition transition = transition_read(in, &state->arena);
	if (in->failed || state->transition.position != 0 ||
	    !transition_fits(&transition, state->ring) ||
	    (transition.keyspace != NULL &&
	     schema_keyspace(state->schema, transition.keyspace) == NULL)) {
		reader_fail(in);
		return;
	}
	state->transition = transition;
	state->transition.position = state->placement_position = state->position;
}

static void
forget_transition(struct cluster_state *state)
{
	state->transition = (struct transition){0};
	state->placement_position = state->position;
}

static struct error *
change_schema(struct cluster_state *state, struct arena *arena, struct slice change)
{
	const struct schema *schema;
	TRY(schema_apply(arena, state->schema, change, state->position, &schema));
	const char *name = state->transition.keyspace;
	const struct keyspace *before = name ? schema_keyspace(state->schema, name) : NULL;
	const struct keyspace *after = name ? schema_keyspace(schema, name) : NULL;
	/* A keyspace that is dropped, or altered once it has no tables, has nothing to move. */
	if (before != NULL &&
	    (after == NULL || !option_map_equal(before->replication, after->replication)))
		forget_transition(state);
	schema_unref(state->schema);
	state->schema = schema;
	return NULL;
}

static struct error *
end_transition(struct cluster_state *state, struct arena *arena, struct reader *in)
{
	bool succeeded = reader_u8(in);
	struct transition transition = state->transition;
	if (transition.position == 0)
		reader_fail(in);
	forget_transition(state);
	if (in->failed || !succeeded)
		return NULL;
	set_ring(state, transition_apply(&transition, state->ring));
	const struct keyspace *keyspace =
		transition.keyspace ? schema_keyspace(state->schema, transition.keyspace) : NULL;
	if (keyspace == NULL)
		return NULL;
	struct buffer change = buffer_in(arena);
	schema_put_keyspace(&change, keyspace->name, transition.replication,
			    keyspace->durable_writes);
	return change_schema(state, arena, buffer_slice(&change));
}

static void
recover(struct cluster_state *state, struct arena *arena, struct reader *in)
{
	struct member *members = ring_copy_members(state->ring, arena);
	for (size_t count = reader_count(in); count > 0; count--) {
		node_id node = reader_le16(in);
		if (node >= state->ring->member_count)
			reader_fail(in);
		else if (members[node].state == MEMBER_NORMAL)
			members[node].is_lost = true;
		else
			member_remove(&members[node]);
	}
	set_ring(state, ring_new(state->ring->partitioner, members, state->ring->member_count));
	state->incarnation++;
	state->position += RECOVERY_LEAP;
	forget_transition(state);
}

static struct error *
apply_step(struct cluster_state *state, struct arena *arena, struct reader *in,
	   size_t members_before)
{
	switch (reader_u8(in)) {
	case STEP_FOUND:
		found(state, arena, in);
		break;
	case STEP_CHANGE_SCHEMA:
		return change_schema(state, arena, reader_sized(in));
	case STEP_READDRESS:
		readdress(state, in);
		break;
	case STEP_ADMIT:
		admit(state, arena, in, members_before);
		break;
	case STEP_DISMISS:
		dismiss(state, in);
		break;
	case STEP_BEGIN_TRANSITION:
		begin_transition(state, in);
		break;
	case STEP_END_TRANSITION:
		return end_transition(state, arena, in);
	case STEP_RECOVER:
		recover(state, arena, in);
		break;
	default:
		reader_fail(in);
	}
	return NULL;
}

static void
note_acquisitions(struct cluster_state *state, struct arena *arena)
{
	placement_vec moving = cluster_state_moving_placements(state, arena);
	for (size_t i = 0; i < moving.count; i++) {
		const struct placement *placement = moving.items[i];
		for (size_t range = 0; range < placement->bounds->token_count; range++) {
			const struct replica_set *set = &placement->sets[range];
			for (size_t j = 0; j < set->pending_count; j++)
				state->acquisitions[set->nodes[set->count + j]] = state->position;
		}
	}
}

struct error *
entry_apply(struct arena *arena, const struct cluster_state *state, struct slice entry,
	    const struct cluster_state **result)
{
	struct cluster_state *next = cluster_state_successor(state);
	SCOPED(cluster_state_release) const struct cluster_state *held = next;
	struct reader in = reader_of(entry);
	uint64_t proposal = reader_le64(&in);
	node_id proposer = reader_le16(&in);
	while (reader_left(&in) > 0)
		TRY(apply_step(next, arena, &in, state->ring->member_count));
	if (in.failed || proposer >= next->ring->member_count)
		return error_corrupt(arena, "entry %llu of the metadata log is malformed",
				     (unsigned long long)next->position);
	next->last_proposals[proposer] = proposal;
	cluster_state_place(next, state);
	if (next->transition.position == next->position)
		note_acquisitions(next, arena);
	*result = cluster_state_ref(next);
	return NULL;
}
