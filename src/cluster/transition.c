#include "cluster/transition.h"

#include "base/text_codec.h"

const char *
transition_kind_name(enum transition_kind kind)
{
	static const char *const names[TRANSITION_KINDS] = {"join",	  "replace", "decommission",
							    "removenode", "move",    "replication"};
	return names[kind];
}

bool
transition_removes(const struct transition *transition, node_id node)
{
	for (size_t i = 0; i < transition->gone_count; i++)
		if (transition->gone[i] == node)
			return true;
	return false;
}

static bool
admits_owner(const struct transition *transition)
{
	return transition->kind == TRANSITION_JOIN || transition->kind == TRANSITION_REPLACE;
}

static bool
gives_tokens(const struct transition *transition)
{
	return admits_owner(transition) || transition->kind == TRANSITION_MOVE;
}

static bool
is_in_state(const struct ring *ring, node_id node, enum member_state state)
{
	return node < ring->member_count && ring->members[node].state == state;
}

bool
transition_fits(const struct transition *transition, const struct ring *ring)
{
	size_t width = partitioner_prefix_size(ring->partitioner);
	for (size_t i = 0; i < transition->token_count; i++)
		if (width != 0 && transition->tokens[i].len != width)
			return false;
	for (size_t i = 0; i < transition->gone_count; i++)
		if (!is_in_state(ring, transition->gone[i], MEMBER_NORMAL))
			return false;
	return is_in_state(ring, transition->owner,
			   admits_owner(transition) ? MEMBER_JOINING : MEMBER_NORMAL) &&
	       !transition_removes(transition, transition->owner) &&
	       gives_tokens(transition) == (transition->token_count > 0) &&
	       (transition->kind == TRANSITION_REPLICATION) == (transition->keyspace != NULL);
}

const struct ring *
transition_apply(const struct transition *transition, const struct ring *ring)
{
	if (transition->position == 0 || transition->kind == TRANSITION_REPLICATION)
		return ring_ref(ring);
	SCOPED(arena_free) struct arena arena = {0};
	struct member *members = ring_copy_members(ring, &arena);
	struct member *owner = &members[transition->owner];
	owner->state = transition->kind == TRANSITION_DECOMMISSION ? MEMBER_LEAVING : MEMBER_NORMAL;
	if (gives_tokens(transition)) {
		owner->tokens = transition->tokens;
		owner->token_count = transition->token_count;
	}
	for (size_t i = 0; i < transition->gone_count; i++)
		member_remove(&members[transition->gone[i]]);
	return ring_new(ring->partitioner, members, ring->member_count);
}

bool
transition_has_effect(const struct transition *transition, const struct ring *ring,
		      const struct schema *schema)
{
	if (transition->keyspace != NULL) {
		const struct keyspace *keyspace = schema_keyspace(schema, transition->keyspace);
		return keyspace != NULL &&
		       option_map_equal(keyspace->replication, transition->replication);
	}
	const struct member *owner = &ring->members[transition->owner];
	if (transition->kind == TRANSITION_DECOMMISSION)
		return owner->state != MEMBER_NORMAL;
	for (size_t i = 0; i < transition->gone_count; i++)
		if (ring->members[transition->gone[i]].state != MEMBER_REMOVED)
			return false;
	if (gives_tokens(transition) && owner->token_count != transition->token_count)
		return false;
	for (size_t i = 0; i < transition->token_count; i++)
		if (!slice_equal(owner->tokens[i], transition->tokens[i]))
			return false;
	return true;
}

void
transition_write(struct buffer *out, const struct transition *transition)
{
	buffer_put_varint(out, transition->position);
	buffer_put_u8(out, (uint8_t)transition->kind);
	buffer_put_le16(out, transition->owner);
	buffer_put_varint(out, transition->token_count);
	for (size_t i = 0; i < transition->token_count; i++)
		buffer_put_sized(out, transition->tokens[i]);
	buffer_put_varint(out, transition->gone_count);
	for (size_t i = 0; i < transition->gone_count; i++)
		buffer_put_le16(out, transition->gone[i]);
	buffer_put_text(out, transition->keyspace ?: "");
	option_map_write(out, transition->replication);
}

struct transition
transition_read(struct reader *in, struct arena *arena)
{
	struct transition transition = {.position = reader_varint(in)};
	uint8_t kind = reader_u8(in);
	if (kind < TRANSITION_KINDS)
		transition.kind = kind;
	else
		reader_fail(in);
	transition.owner = reader_le16(in);
	transition.token_count = reader_count(in);
	struct slice *tokens = arena_array(arena, struct slice, transition.token_count);
	for (size_t i = 0; i < transition.token_count; i++)
		tokens[i] = arena_copy(arena, reader_sized(in));
	transition.tokens = tokens;
	transition.gone_count = reader_count(in);
	node_id *gone = arena_array(arena, node_id, transition.gone_count);
	for (size_t i = 0; i < transition.gone_count; i++)
		gone[i] = reader_le16(in);
	transition.gone = gone;
	const char *keyspace = reader_text(in, arena);
	transition.keyspace = keyspace[0] ? keyspace : NULL;
	transition.replication = option_map_read(in, arena);
	return transition;
}

struct transition
transition_copy(struct arena *arena, const struct transition *transition)
{
	SCOPED(buffer_free) struct buffer bytes = {0};
	transition_write(&bytes, transition);
	struct reader in = reader_of(buffer_slice(&bytes));
	return transition_read(&in, arena);
}
