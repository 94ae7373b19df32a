#include "cli/transfer/remote/remote.h"

#include "cli/transfer/job/meter.h"
#include "runtime/sync.h"
#include "types/composite.h"

#define MEMBER_COLUMNS "host_id, data_center, rack, tokens"

enum {
	AT_HOST_ID,
	AT_DATACENTER,
	AT_RACK,
	AT_TOKENS,
	AT_PARTITIONER,
	LOCAL_WIDTH,
	AT_RPC_ADDRESS = AT_PARTITIONER,
	AT_PEER,
	PEER_WIDTH,
};

static struct error *
select_rows(struct client *client, struct arena *arena, const char *text, size_t width,
	    const struct slice **values, size_t *count)
{
	struct client_request request = {
		.statement = &(struct client_statement){.text = slice_of_string(text)},
		.consistency = CONSISTENCY_ONE};
	struct reply reply;
	TRY(client_call(client, arena, &request, &reply));
	*count = reply.row_count;
	return reply_values(arena, &reply, width, values);
}

static struct member
member_of_row(struct arena *arena, enum partitioner partitioner, const struct slice *row)
{
	size_t count, parsed = 0;
	struct slice *tokens = composite_items(arena, type_set(arena, type_native(TYPE_TEXT), true),
					       row[AT_TOKENS], &count);
	for (size_t i = 0; i < count; i++)
		parsed += token_parse(partitioner, arena, arena_string(arena, tokens[i]),
				      &tokens[parsed]);
	return (struct member){
		.host_id = uuid_of_slice(row[AT_HOST_ID]),
		.state = MEMBER_NORMAL,
		.datacenter = arena_string(arena, row[AT_DATACENTER]),
		.rack = arena_string(arena, row[AT_RACK]),
		.tokens = tokens,
		.token_count = parsed,
	};
}

static struct error *
read_ring(struct remote *remote, struct arena *arena)
{
	struct address contact = remote->endpoint.address;
	SCOPED(client_close) struct client *client = NULL;
	TRY(client_connect(arena, contact, &remote->endpoint.client, &client));
	const struct slice *row;
	size_t count;
	TRY(select_rows(client, arena, "SELECT " MEMBER_COLUMNS ", partitioner FROM system.local",
			LOCAL_WIDTH, &row, &count));
	enum partitioner partitioner;
	if (count != 1 ||
	    !partitioner_parse(arena_string(arena, row[AT_PARTITIONER]), &partitioner))
		return error_invalid(arena, "%s has an unknown partitioner",
				     address_format(contact).text);
	VEC(struct member) members = {0};
	vec_push(arena, &members, member_of_row(arena, partitioner, row));
	members.items[CONTACT_NODE].address = contact;

	TRY(select_rows(client, arena,
			"SELECT " MEMBER_COLUMNS ", rpc_address, peer FROM system.peers",
			PEER_WIDTH, &row, &count));
	for (; count > 0 && members.count < MEMBERS_MAX; count--, row += PEER_WIDTH) {
		struct member peer = member_of_row(arena, partitioner, row);
		if ((address_from_bytes(row[AT_RPC_ADDRESS], contact.port, &peer.address) &&
		     !address_is_wildcard(peer.address)) ||
		    address_from_bytes(row[AT_PEER], contact.port, &peer.address))
			vec_push(arena, &members, peer);
	}
	remote->ring = ring_new(partitioner, members.items, members.count);
	return NULL;
}

struct error *
remote_connect(const struct remote *remote, struct arena *arena, node_id node,
	       struct client **connected)
{
	const struct member *member = &remote->ring->members[node];
	SCOPED(client_close) struct client *client = NULL;
	TRY(client_connect(arena, member->address, &remote->endpoint.client, &client));
	const struct slice *host_id;
	size_t count;
	TRY(select_rows(client, arena, "SELECT host_id FROM system.local", 1, &host_id, &count));
	/* The contact may be a load balancer. */
	int found = count == 1 ? ring_find_host(remote->ring, uuid_of_slice(*host_id)) : -1;
	if (found < 0)
		return error_new(arena, ERROR_SERVER, "the node at %s is not of this cluster",
				 address_format(member->address).text);
	*connected = client;
	client = NULL;
	return NULL;
}

struct probe {
	const struct remote *remote;
	node_id node;
};

static void
probe_node(void *arg)
{
	const struct probe *probe = arg;
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(client_close) struct client *client = NULL;
	struct error *error = remote_connect(probe->remote, &arena, probe->node, &client);
	if (error == NULL)
		return;
	say("%s; its requests go through other nodes", error->message);
	probe->remote->avoid_until[probe->node] = NO_DEADLINE;
}

struct error *
remote_open(struct arena *arena, const struct endpoint *endpoint, struct remote *remote)
{
	*remote = (struct remote){.endpoint = *endpoint};
	TRY(read_ring(remote, arena));
	const struct ring *ring = remote->ring;
	remote->avoid_until = arena_array(arena, _Atomic uint64_t, ring->member_count);
	struct probe *probes = arena_array(arena, struct probe, ring->member_count);
	struct wait_group probing = {0};
	for (size_t node = CONTACT_NODE + 1; node < ring->member_count; node++) {
		probes[node] = (struct probe){remote, (node_id)node};
		/* LOCAL_QUORUM must mean one data centre throughout. */
		if (ring->members[node].datacenter_index !=
		    ring->members[CONTACT_NODE].datacenter_index)
			remote->avoid_until[node] = NO_DEADLINE;
		else
			wait_group_spawn(&probing, FIBER_FOREGROUND, probe_node, &probes[node]);
	}
	wait_group_wait(&probing);
	return NULL;
}

void
remote_close(struct remote *remote)
{
	ring_release(&remote->ring);
}
