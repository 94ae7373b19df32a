#include "replica/relay.h"

#include "replica/handler.h"
#include "replica/shard.h"

void
relay_write(struct buffer *out, const struct relay *relay)
{
	buffer_put_le64(out, relay->ticket);
	buffer_put_le16(out, relay->coordinator);
	buffer_put_le16(out, relay->coordinator_shard);
	buffer_put_sized(out, relay->token);
	buffer_put_varint(out, relay->other_count);
	for (size_t i = 0; i < relay->other_count; i++)
		buffer_put_le16(out, relay->others[i]);
	buffer_put_sized(out, relay->message);
	buffer_put_le64(out, relay->epoch);
}

static node_id
node_read(const struct cluster *cluster, struct reader *in)
{
	node_id node = reader_le16(in);
	if (node >= cluster->state->ring->member_count)
		reader_fail(in);
	return node;
}

static struct relay
relay_read(const struct cluster *cluster, struct reader *in, struct arena *arena)
{
	struct relay relay = {.ticket = reader_le64(in)};
	relay.coordinator = node_read(cluster, in);
	relay.coordinator_shard = reader_le16(in);
	if (relay.coordinator == cluster->self || relay.coordinator_shard >= CORES_MAX)
		reader_fail(in);
	relay.token = reader_sized(in);
	relay.other_count = reader_count(in);
	node_id *others = arena_array(arena, node_id, relay.other_count);
	for (size_t i = 0; i < relay.other_count; i++)
		others[i] = node_read(cluster, in);
	relay.others = others;
	relay.message = reader_sized(in);
	relay.epoch = reader_le64(in);
	return relay;
}

static void
pass_on(struct cluster *cluster, struct arena *arena, const struct relay *relay, uint64_t deadline)
{
	struct relay last_hop = *relay;
	last_hop.other_count = 0;
	struct buffer payload = buffer_in(arena);
	relay_write(&payload, &last_hop);
	for (size_t i = 0; i < relay->other_count; i++)
		if (cluster->peers[relay->others[i]].shard_count > 0)
			messaging_send(cluster,
				       destination_of(cluster, relay->others[i], relay->token),
				       VERB_RELAY, buffer_slice(&payload), deadline);
}

struct error *
relay_handle(void *context, struct arena *arena, const struct message *message,
	     struct buffer *reply)
{
	struct replica *replica = context;
	struct cluster *cluster = replica->cluster;
	struct reader in = reader_of(message->payload);
	struct relay relay = relay_read(cluster, &in, arena);
	if (!reader_finished(&in))
		return message_malformed(arena);
	if (relay.other_count > 0) {
		RARE_PATH("write: passed on within a data centre");
		pass_on(cluster, arena, &relay, message->deadline);
		return replica_handle(replica, arena, relay.coordinator, relay.epoch, relay.message,
				      reply);
	}

	struct error *error = replica_handle(replica, arena, relay.coordinator, relay.epoch,
					     relay.message, reply);
	uint8_t answer[sizeof(relay.ticket) + 1];
	store_le64(answer, relay.ticket);
	answer[sizeof(relay.ticket)] = error == NULL;
	messaging_send(cluster, (struct destination){relay.coordinator, relay.coordinator_shard},
		       VERB_RELAY_ANSWER, slice_of(answer, sizeof(answer)), message->deadline);
	return error;
}
