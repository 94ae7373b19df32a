/* schema_change.c: from a statement on any shard to an entry in the metadata log. */
#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "cluster/transition.h"
#include "schema/change.h"

enum {
	CONSISTENCY_ALL_ON_THE_WIRE = 5
};

/* Lives with the caller, who waits while core 0 uses it and the arena. */
struct request {
	struct local_node *node;
	struct arena *arena;
	unsigned shard;
	schema_change_fn *decide;
	void *context;

	struct buffer change;
	struct error *error;
	bool needs_transition;
	bool reached_all;
};

/* The shard may be ahead of the state being built on, but then that entry cannot be chosen. */
static void
decide_on_shard(void *arg)
{
	struct request *request = arg;
	request->change.len = 0;
	request->error = request->decide(request->context, request->arena,
					 request->node->shards[request->shard]->state->schema,
					 &request->change);
}

static struct error *
ask_caller(struct request *request)
{
	core_call(request->shard, decide_on_shard, request);
	return request->error;
}

/* Whether giving @keyspace this @replication could leave data on the wrong nodes. */
static bool
is_moved_by(const struct cluster_state *state, const struct keyspace *keyspace,
	    struct option_map replication)
{
	return keyspace->table_count > 0 && !option_map_equal(keyspace->replication, replication) &&
	       (state->transition.position != 0 ||
		placement_would_change(state->ring, keyspace->replication, state->ring,
				       replication));
}

/* Fills in @move for the keyspace that the change moves; a statement alters at most one. */
static struct error *
find_move(struct request *request, struct arena *arena, const struct cluster_state *state,
	  struct transition *move)
{
	SCOPED(schema_release) const struct schema *next = NULL;
	TRY(schema_apply(arena, state->schema, buffer_slice(&request->change), state->position + 1,
			 &next));
	for (size_t i = 0; i < next->keyspace_count; i++) {
		const struct keyspace *after = next->keyspaces[i];
		const struct keyspace *before = schema_keyspace(state->schema, after->name);
		if (before != NULL && before != after &&
		    is_moved_by(state, before, after->replication)) {
			move->keyspace = before->name;
			move->replication = option_map_copy(arena, after->replication);
		}
	}
	return NULL;
}

static struct error *
compose_change(struct request *request, struct arena *arena, const struct cluster_state *state,
	       struct buffer *entry, struct transition *move)
{
	TRY(ask_caller(request));
	if (request->change.len == 0)
		return NULL;
	TRY(find_move(request, arena, state, move));
	if (move->keyspace == NULL)
		entry_change_schema(entry, buffer_slice(&request->change));
	return NULL;
}

static struct error *
compose_unless_moving(void *context, struct arena *arena, const struct cluster_state *state,
		      struct buffer *entry)
{
	struct request *request = context;
	struct transition move = {0};
	struct error *error = compose_change(request, arena, state, entry, &move);
	request->needs_transition = move.keyspace != NULL;
	return error;
}

static struct error *
compose_begin(void *context, struct arena *arena, const struct cluster_state *state,
	      struct buffer *entry)
{
	struct transition move = {0};
	TRY(compose_change(context, arena, state, entry, &move));
	if (move.keyspace != NULL)
		entry_begin_replication(entry, move.keyspace, move.replication);
	return NULL;
}

static struct error *
compose_finish(void *context, struct arena *arena, const struct cluster_state *state,
	       struct buffer *entry)
{
	struct request *request = context;
	struct transition move = {0};
	TRY(compose_change(request, arena, state, entry, &move));
	if (move.keyspace == NULL)
		return NULL;
	if (strcmp(move.keyspace, state->transition.keyspace) != 0 ||
	    !option_map_equal(move.replication, state->transition.replication))
		return error_invalid(arena, "Keyspace %s changed meanwhile; try again",
				     move.keyspace);
	entry_change_schema(entry, buffer_slice(&request->change));
	return NULL;
}

static void
commit_on_core_0(void *arg)
{
	struct request *request = arg;
	struct local_node *node = request->node;
	struct error *error = propose(node, request->arena, compose_unless_moving, request);
	if (error == NULL && request->needs_transition)
		error = transition_run(node, request->arena, compose_begin, compose_finish,
				       request);
	/* Also when there was nothing to do: the client goes on to use what a rival has just made.
	 */
	else if (error == NULL || error->code == ERROR_ALREADY_EXISTS)
		request->reached_all = metadata_log_spread(node->log);
	request->error = error;
}

struct error *
cluster_change_schema(struct cluster *cluster, struct arena *arena, schema_change_fn *decide,
		      void *context)
{
	struct request request = {cluster->shard->node, arena, core_index(), decide, context,
				  buffer_in(arena)};
	core_call(0, commit_on_core_0, &request);
	return request.error;
}

static struct error *
decide_truncate(void *context, __attribute__((unused)) struct arena *arena,
		__attribute__((unused)) const struct schema *schema, struct buffer *change)
{
	schema_truncate_table(change, *(const struct uuid *)context);
	return NULL;
}

static struct error *
check_all_are_up(const struct cluster *cluster, struct arena *arena)
{
	int32_t members = 0, alive = 0;
	for (size_t node = 0; node < cluster->state->ring->member_count; node++) {
		bool is_member = cluster_member(cluster, (node_id)node)->state == MEMBER_NORMAL;
		members += is_member;
		alive += is_member && cluster->peers[node].alive;
	}
	if (alive == members)
		return NULL;
	struct error *error =
		error_new(arena, ERROR_UNAVAILABLE,
			  "Cannot achieve consistency level ALL: TRUNCATE needs all %d "
			  "nodes, and %d are up",
			  members, alive);
	error->consistency = CONSISTENCY_ALL_ON_THE_WIRE;
	error->required = members;
	error->received = alive;
	return error;
}

/* A node that has not heard of it still gives writes the old generation, and those are void. */
struct error *
cluster_truncate(struct cluster *cluster, struct arena *arena, struct uuid table)
{
	TRY(check_all_are_up(cluster, arena));
	struct request request = {cluster->shard->node, arena,	core_index(),
				  decide_truncate,	&table, buffer_in(arena)};
	core_call(0, commit_on_core_0, &request);
	if (request.error != NULL || request.reached_all)
		return request.error;
	RARE_PATH("truncate: not confirmed by every node");
	return error_new(arena, ERROR_TRUNCATE,
			 "Error during truncate: not every node confirmed it. The table is being "
			 "emptied, and writes may be discarded until they all have; repeat the "
			 "TRUNCATE");
}
