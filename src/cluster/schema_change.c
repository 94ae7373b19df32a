/* schema_change.c: from a statement on any shard to an entry in the metadata log. */
#include "cluster/change/parts.h"
#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "schema/change.h"

/* For a change of replication to get its turn, and again to end. Drivers give up soon after. */
#define PATIENCE (4 * SECOND)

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
	struct transition move; /* With a keyspace, if the change moves data. */
	bool must_wait;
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

/* Fills in the request's move for the keyspace that @next moves; a statement alters at most one. */
static void
find_move(struct request *request, const struct cluster_state *state, const struct schema *next)
{
	for (size_t i = 0; i < next->keyspace_count; i++) {
		const struct keyspace *after = next->keyspaces[i];
		const struct keyspace *before = schema_keyspace(state->schema, after->name);
		if (before == NULL || before == after ||
		    !is_moved_by(state, before, after->replication))
			continue;
		request->move = transition_copy(
			request->arena, &(struct transition){.kind = TRANSITION_REPLICATION,
							     .owner = request->node->cluster->self,
							     .keyspace = after->name,
							     .replication = after->replication});
		/* The replication follows when the transition ends. */
		request->change.len = 0;
		if (before->durable_writes != after->durable_writes)
			schema_put_keyspace(&request->change, before->name, before->replication,
					    after->durable_writes);
	}
}

static struct error *
compose_change(void *context, struct arena *arena, const struct cluster_state *state,
	       struct buffer *entry)
{
	struct request *request = context;
	request->move = (struct transition){0};
	request->must_wait = false;
	TRY(ask_caller(request));
	if (request->change.len == 0)
		return NULL;
	SCOPED(schema_release) const struct schema *next = NULL;
	TRY(schema_apply(arena, state->schema, buffer_slice(&request->change), state->position + 1,
			 &next));
	find_move(request, state, next);
	bool moves = request->move.keyspace != NULL;
	bool has_begun = moves && change_is_under_way(state, &request->move);
	request->must_wait = moves && !has_begun && state->transition.position != 0;
	if (request->change.len > 0 && !request->must_wait)
		entry_change_schema(entry, buffer_slice(&request->change));
	if (!moves || has_begun || request->must_wait)
		return NULL;
	return change_begin(request->node->cluster, arena, state, entry, &request->move, false);
}

static struct error *
commit_in_turn(struct request *request)
{
	struct cluster *cluster = request->node->cluster;
	for (uint64_t deadline = deadline_after(PATIENCE);;) {
		TRY(propose(request->node, request->arena, compose_change, request));
		if (!request->must_wait)
			return NULL;
		if (!cluster_await_end(cluster, cluster->state->transition.position, deadline))
			return error_change_under_way(cluster, request->arena);
	}
}

static struct error *
await_move(struct request *request)
{
	struct cluster *cluster = request->node->cluster;
	if (change_is_under_way(cluster->state, &request->move) &&
	    !cluster_await_end(cluster, cluster->state->transition.position,
			       deadline_after(PATIENCE)))
		return NULL;
	if (!transition_has_effect(&request->move, cluster->state->ring, cluster->state->schema))
		return error_new(request->arena, ERROR_SERVER,
				 "The change of replication was cancelled or overtaken");
	metadata_log_spread(request->node->log);
	return NULL;
}

static void
commit_on_core_0(void *arg)
{
	struct request *request = arg;
	struct error *error = commit_in_turn(request);
	/* Also when there was nothing to do: the client goes on to use what a rival has made. */
	if (error == NULL || error->code == ERROR_ALREADY_EXISTS)
		request->reached_all = metadata_log_spread(request->node->log);
	request->error = error ?: request->move.keyspace != NULL ? await_move(request) : NULL;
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
