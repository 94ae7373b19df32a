/* ring.c: status and ring: the nodes and their tokens, as this node sees them. */
#include <ctype.h>

#include "cluster/cluster.h"
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "http/verbs/repair_status.h"

/** The part of the ring that ends at token @index. */
static double
range_share(const struct ring *ring, size_t index)
{
	if (ring->token_count == 1)
		return 1;
	size_t before = (index + ring->token_count - 1) % ring->token_count;
	uint64_t width = ring->tokens[index].prefix - ring->tokens[before].prefix;
	/* RandomPartitioner's tokens have 127 bits. */
	return (double)(ring->partitioner == PARTITIONER_RANDOM ? width << 1 : width) / 0x1p64;
}

/** By member: the part of the ring that it has tokens for, or replicas of under @placement. */
static double *
ownership(struct arena *arena, const struct ring *ring, const struct placement *placement)
{
	double *shares = arena_array(arena, double, ring->member_count);
	for (size_t index = 0; index < ring->token_count; index++) {
		const struct ring_token *token = &ring->tokens[index];
		struct replica_set owners = {&token->node, 1};
		if (placement != NULL)
			owners = *placement_replicas(placement, token->token);
		for (size_t owner = 0; owner < owners.count; owner++)
			shares[owners.nodes[owner]] += range_share(ring, index);
	}
	return shares;
}

static struct error *
find_keyspace(const struct cluster_state *state, struct arena *arena, const char *name,
	      const struct keyspace **keyspace)
{
	*keyspace = schema_keyspace(state->schema, name);
	return *keyspace != NULL ? NULL
				 : error_invalid(arena, "Keyspace [%s] does not exist", name);
}

static const char *
state_name(const struct cluster_state *state, node_id node)
{
	const struct transition *transition = &state->transition;
	enum member_state now = state->ring->members[node].state;
	if (now == MEMBER_JOINING)
		return "joining";
	if (state->next_ring->members[node].state != MEMBER_NORMAL)
		return "leaving";
	return transition->kind == TRANSITION_MOVE && transition->owner == node ? "moving"
										: "normal";
}

/** Yields only before it looks at the cluster. */
static struct error *
add_nodes(struct admin_call *call)
{
	/* It hears from nobody, and would show the members as down. */
	if (call->target->mode == NODE_REMOVED)
		return error_new(call->arena, ERROR_UNAVAILABLE,
				 "this node was removed from its cluster; ask a member");
	uint64_t own_load = admin_load_bytes(call->target);
	const struct cluster *cluster = call->target->clusters[0];
	const struct ring *ring = cluster->state->ring;
	const char *name = admin_argument(call, "keyspace");
	const struct keyspace *keyspace = NULL;
	if (name != NULL)
		TRY(find_keyspace(cluster->state, call->arena, name, &keyspace));
	const double *shares = ownership(
		call->arena, ring, keyspace ? cluster->state->placements[keyspace->slot] : NULL);

	struct buffer *out = call->out;
	json_add_string(out, "keyspace", name);
	json_open(out, "nodes", '[');
	for (size_t node = 0; node < ring->member_count; node++) {
		const struct member *member = &ring->members[node];
		const struct peer *peer = &cluster->peers[node];
		bool is_self = node == cluster->self;
		if (member->state == MEMBER_REMOVED)
			continue;
		json_open(out, NULL, '{');
		json_add_string(out, "address", address_format_host(member->address).text);
		json_add_count(out, "storage_port", member->address.port);
		json_add_string(out, "host_id", uuid_format(member->host_id).text);
		json_add_string(out, "datacenter", member->datacenter);
		json_add_string(out, "rack", member->rack);
		json_add_boolean(out, "up",
				 is_self ? call->target->mode < NODE_DRAINING : peer->alive);
		json_add_string(out, "state", state_name(cluster->state, (node_id)node));
		json_add_count(out, "load_bytes", is_self ? own_load : peer->load_bytes);
		json_add_count(out, "token_count", member->token_count);
		if (ring->partitioner == PARTITIONER_BYTE_ORDERED)
			json_add_string(out, "owns", NULL);
		else
			json_add_fraction(out, "owns", shares[node]);
		json_close(out, '}');
	}
	json_close(out, ']');
	return NULL;
}

static struct error *
run_status(struct admin_call *call)
{
	json_open(call->out, NULL, '{');
	TRY(add_nodes(call));
	answer_with_repair_status(call);
	json_close(call->out, '}');
	return NULL;
}

static struct error *
run_ring(struct admin_call *call)
{
	struct buffer *out = call->out;
	json_open(out, NULL, '{');
	TRY(add_nodes(call));
	const struct ring *ring = call->target->clusters[0]->state->ring;
	json_open(out, "tokens", '[');
	for (size_t index = 0; index < ring->token_count; index++) {
		const struct ring_token *token = &ring->tokens[index];
		json_open(out, NULL, '{');
		json_add_string(out, "token",
				token_format(ring->partitioner, call->arena, token->token));
		json_add_string(out, "host_id",
				uuid_format(ring->members[token->node].host_id).text);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
	return NULL;
}

static const char *
state_title(struct arena *arena, const struct json *node)
{
	const char *state = report_text(arena, node, "state");
	return arena_printf(arena, "%c%s", toupper(state[0]), state + (state[0] != '\0'));
}

static const char *
share_of(struct arena *arena, const struct json *node)
{
	if (report_member(node, "owns")->kind != JSON_NUMBER)
		return "?";
	return arena_printf(arena, "%.1f%%", 100 * report_number(node, "owns"));
}

/** Call @print for each data centre that @rows name, in order of first appearance. */
static void
for_each_datacenter(struct arena *arena, const struct json *answer, const char *rows,
		    void (*print)(struct arena *arena, const struct json *answer, const char *name))
{
	json_for_each(row, report_member(answer, rows)) {
		const char *name = arena_string(arena, report_member(row, "datacenter")->text);
		const struct json *first = report_member(answer, rows)->first;
		while (!report_has_value(first, "datacenter", name))
			first = first->next;
		if (first != row)
			continue;
		int width = printf("Datacenter: %s\n", report_text(arena, row, "datacenter")) - 1;
		printf("%s\n", (char *)memset(arena_calloc(arena, (size_t)width + 1, 1), '=',
					      (size_t)width));
		print(arena, answer, name);
		putchar('\n');
	}
}

static const char *
ownership_heading(const struct json *answer)
{
	return report_has_text(answer, "keyspace") ? "Owns (effective)" : "Owns";
}

static void
print_status_of(struct arena *arena, const struct json *answer, const char *datacenter)
{
#define STATUS_ROW "%s%s  %-15s  %-10s  %-6s  %-16s  %-36s  %s\n"
	puts("Status=Up/Down\n|/ State=Normal/Leaving/Joining/Moving");
	printf(STATUS_ROW, "-", "-", "Address", "Load", "Tokens", ownership_heading(answer),
	       "Host ID", "Rack");
	json_for_each(node, report_member(answer, "nodes")) {
		if (report_has_value(node, "datacenter", datacenter))
			printf(STATUS_ROW, report_has_value(node, "up", "true") ? "U" : "D",
			       arena_printf(arena, "%.1s", state_title(arena, node)),
			       report_text(arena, node, "address"),
			       report_bytes(arena, node, "load_bytes"),
			       report_text(arena, node, "token_count"), share_of(arena, node),
			       report_text(arena, node, "host_id"),
			       report_text(arena, node, "rack"));
	}
}

static void
report_status(struct arena *arena, const struct json *answer)
{
	for_each_datacenter(arena, answer, "nodes", print_status_of);
	report_repair_status(arena, answer);
}

static void
print_ring_of(struct arena *arena, const struct json *answer, const char *datacenter)
{
#define RING_ROW "%-15s  %-10s  %-6s  %-7s  %-10s  %-16s  %s\n"
	printf(RING_ROW, "Address", "Rack", "Status", "State", "Load", ownership_heading(answer),
	       "Token");
	json_for_each(token, report_member(answer, "tokens")) {
		const struct json *node = report_member(answer, "nodes")->first;
		while (node != NULL && !slice_equal(report_member(node, "host_id")->text,
						    report_member(token, "host_id")->text))
			node = node->next;
		if (node != NULL && report_has_value(node, "datacenter", datacenter))
			printf(RING_ROW, report_text(arena, node, "address"),
			       report_text(arena, node, "rack"),
			       report_has_value(node, "up", "true") ? "Up" : "Down",
			       state_title(arena, node), report_bytes(arena, node, "load_bytes"),
			       share_of(arena, node), report_text(arena, token, "token"));
	}
}

static void
report_ring(struct arena *arena, const struct json *answer)
{
	for_each_datacenter(arena, answer, "nodes", print_ring_of);
}

const struct admin_verb verb_status = {
	.name = "status",
	.help = "the nodes, and what each owns",
	.arguments = "[KEYSPACE]",
	.access = ADMIN_READ,
	.run = run_status,
	.report = report_status,
};

const struct admin_verb verb_ring = {
	.name = "ring",
	.help = "the tokens, and who has each",
	.arguments = "[KEYSPACE]",
	.access = ADMIN_READ,
	.run = run_ring,
	.report = report_ring,
};
