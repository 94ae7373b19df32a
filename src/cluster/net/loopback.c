/* loopback.c: requests to this node's own shards, which go through the mailboxes. */
#include "cluster/net/hub.h"

enum {
	DELIVERIES_PER_HOST_MAX = 8192
};

/* Goes to the shard and comes back with the reply. The sender keeps it for reuse. */
struct delivery {
	struct core_message post;
	struct delivery *next_idle;
	struct arena arena;
	struct messaging *origin;
	struct messaging *target;
	struct frame frame;
	struct message message;
	struct buffer reply;
	struct slice steps;
	struct error *error;
	unsigned origin_core;
};

static void
finish(struct core_message *post)
{
	struct delivery *delivery = container_of(post, struct delivery, post);
	struct messaging *origin = delivery->origin;
	if (unlikely(delivery->frame.traced))
		messaging_take_steps(origin, delivery->frame.id, origin->cluster->self,
				     delivery->steps);
	messaging_complete(origin, delivery->frame.id,
			   delivery->error ? SLICE_NULL : buffer_slice(&delivery->reply),
			   delivery->error);
	arena_reset(&delivery->arena);
	delivery->next_idle = origin->idle_deliveries;
	origin->idle_deliveries = delivery;
	origin->deliveries--;
	wait_group_done(&origin->cluster->shard->fibers);
}

static void
handle(void *arg)
{
	struct delivery *delivery = arg;
	struct messaging *target = delivery->target;

	delivery->error = inbound_dispatch(target, &delivery->arena, &delivery->frame,
					   &delivery->message, &delivery->reply, &delivery->steps);
	delivery->post.deliver = finish;
	core_post(delivery->origin_core, &delivery->post);
}

static void
arrive(struct core_message *post)
{
	fiber_start(handle, container_of(post, struct delivery, post));
}

bool
loopback_send(struct messaging *messaging, unsigned shard, const struct frame *frame,
	      uint64_t deadline)
{
	ASSERT(shard < core_count());
	if (messaging->deliveries * core_count() >= DELIVERIES_PER_HOST_MAX &&
	    frame->verb >= VERB_FIRST_FREE)
		return false;
	struct cluster *cluster = messaging->cluster;
	struct delivery *delivery = messaging->idle_deliveries;
	if (delivery != NULL)
		messaging->idle_deliveries = delivery->next_idle;
	else
		delivery = xcalloc(1, sizeof(*delivery));
	delivery->post.deliver = arrive;
	delivery->origin = messaging;
	delivery->origin_core = core_index();
	delivery->target = cluster->shard->node->shards[shard]->messaging;
	delivery->frame = *frame;
	delivery->message =
		(struct message){cluster->self, frame->position, deadline,
				 arena_copy(&delivery->arena, frame->payload), frame->epoch};
	delivery->reply = buffer_in(&delivery->arena);
	messaging->deliveries++;
	wait_group_add(&cluster->shard->fibers);
	core_post(shard, &delivery->post);
	return true;
}

void
loopback_free(struct messaging *messaging)
{
	while (messaging->idle_deliveries != NULL) {
		struct delivery *delivery = messaging->idle_deliveries;
		messaging->idle_deliveries = delivery->next_idle;
		arena_free(&delivery->arena);
		free(delivery);
	}
}
