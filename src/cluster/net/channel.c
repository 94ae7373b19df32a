/* channel.c: a connection from this shard to one shard of a peer: requests out, replies in. */
#include "cluster/net/hub.h"

#define HELLO_TIMEOUT (5 * SECOND)

struct channel {
	struct messaging *messaging;
	struct destination to;
	uint64_t generation; /* The peer's, once it has answered the hello. */
	struct link link;
};

static struct channel **
place_of(struct messaging *messaging, struct destination to)
{
	while (unlikely(messaging->channels.count <= to.node))
		vec_push(NULL, &messaging->channels, (channel_vec){0});
	channel_vec *of_node = &messaging->channels.items[to.node];
	while (unlikely(of_node->count <= to.shard))
		vec_push(NULL, of_node, NULL);
	return &of_node->items[to.shard];
}

struct error *
say_hello(const struct cluster *cluster, struct arena *arena, struct link *link,
	  enum frame_kind kind, const struct member *peer, uint16_t shard, struct reader *reply)
{
	const struct cluster_state *state = cluster->state;
	struct buffer payload = buffer_in(arena);
	wire_put_versions(&payload);
	hello_write(&payload, &(struct hello){state->cluster_id, state->incarnation, cluster->self,
					      cluster->shard->node->host_id, (uint16_t)core_index(),
					      cluster->config->broadcast, peer->host_id, shard});
	struct frame answer,
		hello = {kind, .position = state->position, .payload = buffer_slice(&payload)};
	TRY(link_dial(link, arena, cluster->config, peer->address, &hello,
		      deadline_after(HELLO_TIMEOUT), &answer));
	if (answer.kind != FRAME_REPLY)
		return wire_read_error(arena, answer.payload);
	*reply = reader_of(answer.payload);
	uint8_t version = reader_u8(reply);
	if (version < WIRE_VERSION_MIN || version > WIRE_VERSION_MAX)
		return error_corrupt(arena, "the peer chose wire version %u", version);
	return NULL;
}

static struct error *
greet(struct channel *channel, struct arena *arena)
{
	const struct cluster *cluster = channel->messaging->cluster;
	const struct member *peer = cluster_member(cluster, channel->to.node);
	if (member_is_cut_off(peer))
		return error_os(arena, ECONNREFUSED, "it was removed from the cluster");
	struct reader reply = {0};
	struct error *error = say_hello(cluster, arena, &channel->link, FRAME_HELLO, peer,
					channel->to.shard, &reply);
	if (error != NULL && error->os_error == EIDRM && core_index() == 0)
		node_note_expulsion(cluster->shard->node);
	TRY(error);
	channel->generation = reader_varint(&reply);
	link_start(&channel->link);
	return NULL;
}

static struct error *
read_replies(struct channel *channel, struct arena *arena)
{
	struct messaging *messaging = channel->messaging;
	for (;;) {
		struct frame frame;
		TRY(link_read(&channel->link, arena, &frame));
		shard_hear_position(messaging->cluster, channel->to.node, frame.position);
		if (unlikely(frame.traced)) {
			struct reader in = reader_of(frame.payload);
			messaging_take_steps(messaging, frame.id, channel->to.node,
					     reader_sized(&in));
			frame.payload = reader_bytes(&in, reader_left(&in));
		}
		if (likely(frame.kind == FRAME_REPLY)) {
			messaging_complete(messaging, frame.id, frame.payload, NULL);
		} else {
			messaging_complete(messaging, frame.id, SLICE_NULL,
					   wire_read_error(arena, frame.payload));
			arena_reset(arena);
		}
		fiber_maybe_yield();
	}
}

/* From now on, messages to its destination get a new channel. */
static void
retire(struct channel *channel)
{
	struct channel **place = place_of(channel->messaging, channel->to);
	if (*place != channel)
		return;
	*place = NULL;
	messaging_fail_channel(channel->messaging, channel,
			       channel->link.is_started ? ECONNRESET : ECONNREFUSED);
	link_shut(&channel->link);
}

static void
run_channel(void *arg)
{
	struct channel *channel = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = greet(channel, &arena);
	if (error == NULL)
		error = read_replies(channel, &arena);
	struct address peer =
		cluster_member(channel->messaging->cluster, channel->to.node)->address;
	log_write(error->os_error == EBADMSG ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG,
		  "no connection to %s: %s", address_format(peer).text, error->message);
	retire(channel);
	link_close(&channel->link);
	free(channel);
}

struct link *
channel_open(struct messaging *messaging, struct destination to, struct channel **channel)
{
	struct channel **place = place_of(messaging, to);
	if (unlikely(*place == NULL)) {
		*place = xcalloc(1, sizeof(**place));
		**place = (struct channel){messaging, to,
					   .link.seed = wire_seed(messaging->cluster->state)};
		wait_group_spawn(&messaging->cluster->shard->fibers, FIBER_FOREGROUND, run_channel,
				 *place);
	}
	*channel = *place;
	return &(*place)->link;
}

void
channels_reset(struct messaging *messaging, node_id node, uint64_t generation)
{
	if (node >= messaging->channels.count)
		return;
	/* One that is still connecting ends soon by itself, or reaches the new process. */
	vec_for_each(place, &messaging->channels.items[node])
		if (*place != NULL && (*place)->generation < generation &&
		    ((*place)->link.is_started || messaging->cluster->shard->stopping))
			retire(*place);
}
