/* check.c: the changes that are refused, because data or the means to change more would be lost. */
#include "base/text_codec.h"
#include "cluster/change/overlap.h"
#include "cluster/change/parts.h"
#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "cluster/net/canvass.h"

#define SEARCH_TIMEOUT (5 * SECOND)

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
change_serve_checks(struct local_node *node)
{
	messaging_register(node->cluster, VERB_FIND_DATA, 0, handle_find_data, node);
}

/* A write that comes later is still kept: data that nobody owns is never cleaned up. */
static struct error *
check_is_empty(struct cluster *cluster, struct arena *arena, const struct cluster_state *state,
	       const struct keyspace *keyspace)
{
	struct buffer ids = buffer_in(arena);
	for (size_t i = 0; i < keyspace->table_count; i++)
		buffer_put_uuid(&ids, keyspace->tables[i]->id);
	SCOPED(canvass_end)
	struct canvass canvass = {cluster, arena, VERB_FIND_DATA, buffer_slice(&ids),
				  deadline_after(SEARCH_TIMEOUT)};
	for (size_t i = 0; i < state->ring->member_count; i++)
		if (state->ring->members[i].state == MEMBER_NORMAL)
			canvass_ask(&canvass, (node_id)i);
	for (const struct answer *answer; (answer = canvass_next(&canvass)) != NULL;)
		if (answer->error != NULL || answer->reply.len > 0)
			return error_new(arena, ERROR_CONFIG,
					 "The change would lose the only copy of the data that %s "
					 "%s of keyspace %s, which would have no replicas left",
					 cluster_member_name(cluster, answer->node).text,
					 answer->error ? "may hold" : "holds", keyspace->name);
	return NULL;
}

/* What a transition does to a keyspace, at its worst over all ranges. */
struct harm {
	bool has_no_target;
	bool has_fewer_replicas;
	bool has_no_source;
	bool has_too_few_sources;
};

static struct harm
assess(struct arena *arena, const struct transition *transition, const struct placement *placement)
{
	struct harm harm = {0};
	bool *survives = arena_array(arena, bool, placement->ring->member_count);
	for (size_t range = 0; range < placement->bounds->token_count; range++) {
		const struct replica_set *set = &placement->sets[range];
		if (set->remains == NULL || set->count == 0)
			continue;
		size_t sources = 0, targets = set->pending_count;
		for (size_t i = 0; i < set->count; i++) {
			survives[i] = !transition_removes(transition, set->nodes[i]);
			sources += survives[i];
			targets += set->remains[i];
		}
		harm.has_no_target |= targets == 0;
		harm.has_fewer_replicas |= targets < set->count;
		harm.has_no_source |= sources == 0;
		harm.has_too_few_sources |= !overlap_has_sources(placement, set, survives);
	}
	return harm;
}

static bool
has_user_tables(const struct keyspace *keyspace)
{
	return keyspace->table_count > 0 && !keyspace_is_system(keyspace->name);
}

struct error *
change_check_recovery(struct arena *arena, const struct cluster_state *state)
{
	struct buffer names = buffer_in(arena);
	for (size_t i = 0; i < state->schema->keyspace_count; i++) {
		const struct keyspace *keyspace = state->schema->keyspaces[i];
		if (has_user_tables(keyspace) &&
		    assess(arena, &state->transition, state->placements[keyspace->slot])
			    .has_no_source)
			buffer_printf(&names, "%s%s", names.len > 0 ? ", " : "", keyspace->name);
	}
	if (names.len == 0)
		return NULL;
	return error_new(arena, ERROR_CONFIG,
			 "the lost nodes have the only copy of some data of these keyspaces: %s. "
			 "Bring them back, or accept the loss with `manto recover --force`",
			 buffer_string(&names));
}

static struct error *
check_keyspace(struct cluster *cluster, struct arena *arena, const struct cluster_state *state,
	       const struct keyspace *keyspace, bool force)
{
	const struct transition *transition = &state->transition;
	struct harm harm = assess(arena, transition, state->placements[keyspace->slot]);
	if (transition->gone_count > 0 && harm.has_too_few_sources && !force)
		return error_new(arena, ERROR_CONFIG,
				 harm.has_no_source
					 ? "%s would lose the only copy of some ranges of keyspace "
					   "%s. Bring the node back, or accept the loss with "
					   "`manto removenode --force`"
					 : "%s could lose writes to keyspace %s, since a whole "
					   "quorum of some ranges goes. Bring a node back, or "
					   "accept that with `manto removenode --force`",
				 cluster_describe_change(cluster, arena, transition),
				 keyspace->name);
	if (transition->gone_count == 0 && harm.has_no_target)
		return check_is_empty(cluster, arena, state, keyspace);
	if (transition->kind == TRANSITION_DECOMMISSION && harm.has_fewer_replicas && !force)
		return error_new(arena, ERROR_CONFIG,
				 "too few nodes would be left for the replication factor of "
				 "keyspace %s. Lower it first, or use --force",
				 keyspace->name);
	return NULL;
}

static struct error *
check_acceptors(const struct cluster *cluster, struct arena *arena, const struct ring *ring)
{
	if (ring->acceptor_count == 0)
		return error_new(arena, ERROR_CONFIG,
				 "this is the last node, so it has the only copy of all data");
	size_t alive = 0;
	/* One that is only being admitted has just been heard from. */
	for (size_t i = 0; i < ring->acceptor_count; i++)
		alive += ring->acceptors[i] >= cluster->state->ring->member_count ||
			 cluster->peers[ring->acceptors[i]].alive;
	if (alive * 2 > ring->acceptor_count)
		return NULL;
	return error_new(arena, ERROR_UNAVAILABLE,
			 "afterwards only %zu of the %zu nodes that keep the schema and ring would "
			 "be up. Start or remove the nodes that are down first",
			 alive, ring->acceptor_count);
}

/* Should that one be dead too, neither replacement could end. */
static struct error *
check_other_newcomers(const struct cluster *cluster, struct arena *arena,
		      const struct cluster_state *state)
{
	const struct transition *transition = &state->transition;
	for (node_id node = 0; node < cluster->state->ring->member_count; node++)
		if (state->acquisitions[node] == transition->position &&
		    node != transition->owner && !cluster->peers[node].alive)
			return error_new(
				arena, ERROR_UNAVAILABLE,
				"a replacement in another rack gives ranges to %s, which is "
				"down. Start or replace that node, or use an empty one in "
				"rack '%s'",
				cluster_member_name(cluster, node).text,
				state->ring->members[transition->gone[0]].rack);
	return NULL;
}

struct error *
change_begin(struct cluster *cluster, struct arena *arena, const struct cluster_state *state,
	     struct buffer *entry, const struct transition *transition, bool force)
{
	if (!transition_fits(transition, state->ring))
		return error_new(arena, ERROR_UNAVAILABLE,
				 "this node is not in the ring; ask one that is");
	entry_begin_transition(entry, transition);
	SCOPED(cluster_state_release) const struct cluster_state *next = NULL;
	TRY(entry_apply(arena, state, buffer_slice(entry), &next));
	if (next->next_ring != next->ring)
		TRY(check_acceptors(cluster, arena, next->next_ring));
	if (transition->kind == TRANSITION_REPLACE)
		TRY(check_other_newcomers(cluster, arena, next));
	for (size_t i = 0; i < next->schema->keyspace_count; i++) {
		const struct keyspace *keyspace = next->schema->keyspaces[i];
		if (has_user_tables(keyspace))
			TRY(check_keyspace(cluster, arena, next, keyspace, force));
	}
	return NULL;
}
