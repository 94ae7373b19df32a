#include "cluster/transition.h"

#include "base/text_codec.h"
#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "cluster/net/canvass.h"

#define CHECK_TIMEOUT (5 * SECOND)
#define TURN_TIMEOUT (10 * SECOND)

/* Table ids. The reply is the first of them that holds data here, or empty. */
static struct error *
handle_find_data(void *context, __attribute__((unused)) struct arena *arena,
		 const struct message *message, struct buffer *reply)
{
	struct local_node *node = context;
	metadata_log_settle(node->log);
	struct reader in = reader_of(message->payload);
	while (reader_left(&in) > 0 && reply->len == 0) {
		struct uuid table = reader_uuid(&in);
		if (node_stored_bytes(node, &table) > 0)
			buffer_put_uuid(reply, table);
	}
	return NULL;
}

void
transition_serve(struct local_node *node)
{
	messaging_register(node->cluster, VERB_FIND_DATA, 0, handle_find_data, node);
}

static struct slice
moving_tables(struct arena *arena, const struct cluster_state *state)
{
	struct buffer ids = buffer_in(arena);
	for (size_t i = 0; i < state->schema->table_count; i++) {
		const struct table *table = state->schema->tables[i];
		/* Traces are not worth refusing a change for. */
		if (cluster_state_placement(state, table)->is_changing &&
		    !keyspace_is_system(table->keyspace))
			buffer_put_uuid(&ids, table->id);
	}
	return buffer_slice(&ids);
}

struct error *
transition_check(struct local_node *node, struct arena *arena, const struct cluster_state *state)
{
	SCOPED(canvass_end)
	struct canvass canvass = {node->cluster, arena, VERB_FIND_DATA, moving_tables(arena, state),
				  deadline_after(CHECK_TIMEOUT)};
	for (size_t i = 0; canvass.payload.len > 0 && i < state->ring->member_count; i++)
		if (state->ring->members[i].state == MEMBER_NORMAL)
			canvass_ask(&canvass, (node_id)i);
	for (const struct answer *answer; (answer = canvass_next(&canvass)) != NULL;) {
		struct address_text address =
			address_format(state->ring->members[answer->node].address);
		if (answer->error != NULL)
			return error_prefix(arena, answer->error,
					    "the change needs every node, and %s did not answer",
					    address.text);
		const struct table *table =
			schema_table_by_id(state->schema, uuid_of_slice(answer->reply));
		if (answer->reply.len > 0 && table != NULL)
			return error_new(
				arena, ERROR_CONFIG,
				"The change would move the data of %s.%s between nodes, "
				"which is not supported yet. Add nodes and set replication "
				"before loading data, or TRUNCATE the table",
				table->keyspace, table->name);
	}
	return NULL;
}

static struct error *
compose_cancel(void *context, __attribute__((unused)) struct arena *arena,
	       const struct cluster_state *state, struct buffer *entry)
{
	if (state->transition.position == *(const uint64_t *)context)
		entry_end_transition(entry, false);
	return NULL;
}

struct error *
transition_cancel(struct local_node *node, struct arena *arena, uint64_t position)
{
	TRY(propose(node, arena, compose_cancel, &position));
	metadata_log_spread(node->log);
	return NULL;
}

struct run {
	struct local_node *node;
	entry_fn *begin;
	entry_fn *finish;
	void *context;
	uint64_t position; /* Where it begins, if it does. */
	bool must_wait;
};

static struct error *
compose_begin(void *context, struct arena *arena, const struct cluster_state *state,
	      struct buffer *entry)
{
	struct run *run = context;
	run->position = 0;
	run->must_wait = state->transition.position != 0;
	if (run->must_wait)
		return NULL;
	TRY(run->begin(run->context, arena, state, entry));
	SCOPED(cluster_state_release) const struct cluster_state *next = NULL;
	TRY(entry_apply(arena, state, buffer_slice(entry), &next));
	run->position = next->transition.position;
	/* Checked beforehand too, so that a change that is bound to fail disturbs no write. */
	return transition_check(run->node, arena, next);
}

static struct error *
compose_finish(void *context, struct arena *arena, const struct cluster_state *state,
	       struct buffer *entry)
{
	struct run *run = context;
	if (state->transition.position != run->position)
		return error_os(arena, ETIMEDOUT, "the change took too long and was cancelled");
	TRY(transition_check(run->node, arena, state));
	entry_end_transition(entry, true);
	return run->finish ? run->finish(run->context, arena, state, entry) : NULL;
}

static struct error *
begin_in_turn(struct run *run, struct arena *arena)
{
	struct cluster *cluster = run->node->cluster;
	uint64_t deadline = deadline_after(TURN_TIMEOUT);
	for (;;) {
		TRY(propose(run->node, arena, compose_begin, run));
		if (!run->must_wait)
			return NULL;
		while (cluster->state->transition.position != 0 && !cluster->shard->stopping)
			if (!wait_queue_wait_until(&cluster->shard->advanced, deadline))
				return error_new(arena, ERROR_OVERLOADED,
						 "Another change to the ring is under way");
		metadata_log_settle(run->node->log);
	}
}

struct error *
transition_run(struct local_node *node, struct arena *arena, entry_fn *begin, entry_fn *finish,
	       void *context)
{
	struct run run = {node, begin, finish, context};
	TRY(begin_in_turn(&run, arena));
	metadata_log_spread(node->log);
	if (run.position == 0)
		return NULL;
	struct error *error = propose(node, arena, compose_finish, &run);
	if (error == NULL) {
		metadata_log_spread(node->log);
		return NULL;
	}
	RARE_PATH("transition: cancelled");
	struct error *stuck = transition_cancel(node, arena, run.position);
	if (stuck != NULL)
		log_warn("cannot cancel a change to the ring yet: %s", stuck->message);
	return error;
}
