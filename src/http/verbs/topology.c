/* topology.c: verbs that change the ring. Once begun, a change goes on without the tool. */
#include "cluster/change/change.h"
#include "http/admin.h"
#include "http/json_writer.h"
#include "http/report.h"

#define POLL_INTERVAL (200 * MILLISECOND)

static struct error *
check_running(const struct admin_call *call)
{
	if (!call->target->stopping.is_set && call->target->mode < NODE_DRAINING)
		return NULL;
	if (call->target->mode == NODE_REMOVED)
		return error_new(call->arena, ERROR_UNAVAILABLE,
				 "this node was removed from its cluster; ask a member");
	return error_new(call->arena, ERROR_UNAVAILABLE,
			 "the node is %s. A change that has begun goes on when it is back",
			 call->target->stopping.is_set ? "stopping"
						       : node_mode_name(call->target->mode));
}

/* An order that its operator has given up would come as a surprise, perhaps hours later. */
static struct error *
await_turn(const struct admin_call *call, uint64_t position)
{
	for (bool has_turn = false; !has_turn;) {
		has_turn = cluster_await_end(call->target->clusters[0], position,
					     deadline_after(POLL_INTERVAL));
		TRY(check_running(call));
		if (http_client_has_left(call->exchange))
			return error_new(call->arena, ERROR_UNAVAILABLE,
					 "the client left before the change had begun");
	}
	return NULL;
}

static struct error *
begin_in_turn(struct admin_call *call, const struct change_order *order, struct transition *begun)
{
	struct cluster *cluster = call->target->clusters[0];
	TRY(check_running(call));
	for (;;) {
		struct error *error = cluster_begin_change(cluster, call->arena, order, begun);
		if (error == NULL || error->code != ERROR_OVERLOADED)
			return error;
		struct transition other = transition_copy(call->arena, &cluster->state->transition);
		if (other.position != 0)
			admin_step(call, "waiting for %s",
				   cluster_describe_change(cluster, call->arena, &other));
		TRY(await_turn(call, other.position));
	}
}

static struct error *
follow(struct admin_call *call, const struct transition *transition)
{
	struct cluster *cluster = call->target->clusters[0];
	const char *change = cluster_describe_change(cluster, call->arena, transition);
	while (!cluster_await_end(cluster, transition->position, deadline_after(POLL_INTERVAL))) {
		TRY(check_running(call));
		struct copy_progress progress = cluster_copy_progress(cluster);
		atomic_store(&call->progress.total, progress.parts);
		atomic_store(&call->progress.done, progress.parts_done);
		admin_step(call, "%s", progress.obstacle[0] ? progress.obstacle : change);
	}
	if (!transition_has_effect(transition, cluster->state->ring, cluster->state->schema))
		return error_new(call->arena, ERROR_SERVER, "%s was cancelled", change);
	return NULL;
}

static struct error *
carry_out(struct admin_call *call, struct change_order order)
{
	struct transition begun;
	TRY(begin_in_turn(call, &order, &begun));
	return follow(call, &begun);
}

static struct error *
run_decommission(struct admin_call *call)
{
	if (call->target->mode != NODE_REMOVED)
		TRY(carry_out(call, (struct change_order){TRANSITION_DECOMMISSION,
							  .force = admin_flag(call, "force")}));
	admin_step(call, "handing over what is left");
	while (!cluster_is_out(call->target->clusters[0])) {
		TRY(check_running(call));
		fiber_sleep(POLL_INTERVAL / 4);
	}
	return NULL;
}

static struct error *
run_removenode(struct admin_call *call)
{
	return carry_out(call, (struct change_order){TRANSITION_REMOVE,
						     .members = admin_argument(call, "nodes") ?: "",
						     .force = admin_flag(call, "force")});
}

static struct error *
run_move(struct admin_call *call)
{
	return carry_out(
		call, (struct change_order){TRANSITION_MOVE, admin_argument(call, "tokens") ?: ""});
}

static struct error *
run_recover(struct admin_call *call)
{
	TRY(check_running(call));
	struct transition removal;
	TRY(cluster_recover(call->target->clusters[0], call->arena,
			    admin_argument(call, "nodes") ?: "", admin_flag(call, "force"),
			    &removal));
	return follow(call, &removal);
}

static struct error *
run_cancel(struct admin_call *call)
{
	struct cluster *cluster = call->target->clusters[0];
	struct transition cancelled;
	TRY(cluster_cancel_change(cluster, call->arena, &cancelled));
	json_open(call->out, NULL, '{');
	json_add_string(call->out, "cancelled",
			cluster_describe_change(cluster, call->arena, &cancelled));
	json_close(call->out, '}');
	return NULL;
}

static void
report_cancel(struct arena *arena, const struct json *answer)
{
	printf("Cancelled %s\n", report_text(arena, answer, "cancelled"));
}

static struct error *
run_netstats(struct admin_call *call)
{
	struct cluster *cluster = call->target->clusters[0];
	struct buffer *out = call->out;
	const struct transition *transition = &cluster->state->transition;
	json_open(out, NULL, '{');
	json_add_string(out, "mode", node_mode_name(call->target->mode));
	if (transition->position != 0) {
		json_add_string(out, "kind", transition_kind_name(transition->kind));
		json_add_string(out, "change",
				cluster_describe_change(cluster, call->arena, transition));
		struct copy_progress progress = cluster_copy_progress(cluster);
		json_add_count(out, "parts", progress.parts);
		json_add_count(out, "parts_done", progress.parts_done);
		json_add_count(out, "bytes", progress.bytes);
		json_add_string(out, "obstacle", progress.obstacle[0] ? progress.obstacle : NULL);
	}
	json_close(out, '}');
	return NULL;
}

static void
report_netstats(struct arena *arena, const struct json *answer)
{
	printf("Mode: %s\n", report_text(arena, answer, "mode"));
	if (report_member(answer, "change")->kind == JSON_NULL) {
		puts("No change to the ring is under way.");
		return;
	}
	printf("Under way: %s\nCopied: %.0f of %.0f parts, %s\n",
	       report_text(arena, answer, "change"), report_number(answer, "parts_done"),
	       report_number(answer, "parts"), report_bytes(arena, answer, "bytes"));
	if (report_member(answer, "obstacle")->kind != JSON_NULL)
		printf("Held up: %s\n", report_text(arena, answer, "obstacle"));
}

const struct admin_verb verb_decommission = {
	.name = "decommission",
	.help = "give this node's data to the others, and leave the cluster",
	.options =
		(const struct admin_option[]){
			{"force", "f", NULL,
			 "even if fewer nodes are left than a keyspace has replicas"},
			{0}},
	.changes = true,
	.unit = "parts",
	.access = ADMIN_OPERATE,
	.run = run_decommission,
};

const struct admin_verb verb_removenode = {
	.name = "removenode",
	.help = "remove dead nodes, by host id or address, and copy their ranges from the others",
	.arguments = "NODE...",
	.options =
		(const struct admin_option[]){
			{"force", "f", NULL, "even if that loses what only they held"}, {0}},
	.changes = true,
	.unit = "parts",
	.access = ADMIN_OPERATE,
	.run = run_removenode,
};

const struct admin_verb verb_move = {
	.name = "move",
	.help = "give this node other tokens",
	.arguments = "TOKEN...",
	.changes = true,
	.unit = "parts",
	.access = ADMIN_OPERATE,
	.run = run_move,
};

const struct admin_verb verb_netstats = {
	.name = "netstats",
	.help = "the change to the ring that is under way",
	.while_joining = true,
	.access = ADMIN_READ,
	.run = run_netstats,
	.report = report_netstats,
};

const struct admin_verb verb_cancel = {
	.name = "cancel",
	.help = "cancel that change",
	.changes = true,
	.while_joining = true,
	.access = ADMIN_OPERATE,
	.run = run_cancel,
	.report = report_cancel,
};

const struct admin_verb verb_recover = {
	.name = "recover",
	.help = "go on without lost nodes, when too few are left to agree on a removenode",
	.arguments = "NODE...",
	.options =
		(const struct admin_option[]){
			{"force", "f", NULL, "even if that loses what only they held"}, {0}},
	.changes = true,
	.unit = "parts",
	.access = ADMIN_SUPERUSER,
	.run = run_recover,
};
