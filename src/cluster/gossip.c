#include "cluster/gossip.h"

#include "cluster/failure_detector.h"
#include "cluster/log/log.h"
#include "cluster/net/canvass.h"
#include "cluster/net/hub.h"

#define INTERVAL (250 * MILLISECOND)
#define PROBE_TIMEOUT (2 * SECOND)
#define GREETING_TIMEOUT SECOND

enum {
	LIVE_PEERS_PER_ROUND = 3,
	MISSES_LEAST_LIMIT = 3,
	ROUNDS_PER_LOAD = 8,
};

/* What a member says of itself. Later generations and heartbeats replace earlier ones. */
struct rumour {
	uint64_t generation;
	uint64_t heartbeat;
	bool is_ready;
	uint16_t shard_count;
	uint64_t load_bytes;
};

struct contact {
	struct gossip *gossip;
	node_id node;
	struct rumour rumour;
	struct failure_detector detector;
	bool is_reachable; /* It has spoken to us directly since it was last in doubt. */
	unsigned misses;
	bool is_probing;
	struct outgoing probe;
};

/* What the shards were last told of a member. */
struct sighting {
	struct peer peer;
	uint64_t generation;
};

struct gossip {
	struct local_node *node;
	bool is_started;
	bool is_outdated;		/* Peers have heard more of this node than it has said. */
	VEC(struct contact *) contacts; /* By node. */
	VEC(struct sighting) published;
	struct mutex publishing;
	struct event has_news;
	struct buffer digest;
};

static struct contact *
contact_of(struct gossip *gossip, size_t node)
{
	while (gossip->contacts.count <= node) {
		struct contact *contact = xcalloc(1, sizeof(*contact));
		*contact = (struct contact){
			gossip, (node_id)gossip->contacts.count, .rumour.shard_count = 1,
			.detector = failure_detector_begin(clock_monotonic_ns(), INTERVAL)};
		vec_push(NULL, &gossip->contacts, contact);
	}
	return gossip->contacts.items[node];
}

static size_t
member_count(const struct gossip *gossip)
{
	return gossip->node->cluster->state->ring->member_count;
}

static bool
is_peer(const struct gossip *gossip, size_t node)
{
	const struct cluster *cluster = gossip->node->cluster;
	return node != cluster->self && !member_is_cut_off(cluster_member(cluster, (node_id)node));
}

static bool
is_silent(const struct contact *contact)
{
	return failure_detector_phi(&contact->detector, clock_monotonic_ns()) >
	       contact->gossip->node->config.phi_convict_threshold;
}

/* Unanswered probes in a row. They must not convict a peer before its silence would. */
static unsigned
miss_limit(const struct contact *contact)
{
	return MAX((unsigned)contact->gossip->node->config.phi_convict_threshold * 3 / 8,
		   MISSES_LEAST_LIMIT);
}

static bool
is_alive(const struct contact *contact)
{
	return contact->rumour.is_ready && contact->is_reachable;
}

static struct slice
write_digest(struct gossip *gossip)
{
	const struct cluster *cluster = gossip->node->cluster;

	struct buffer *out = &gossip->digest;
	out->len = 0;
	for (size_t node = 0; node < member_count(gossip); node++) {
		const struct rumour *rumour = &contact_of(gossip, node)->rumour;
		buffer_put_varint(out, rumour->generation);
		buffer_put_varint(out, rumour->heartbeat);
		buffer_put_u8(out, rumour->is_ready);
		buffer_put_le16(out, rumour->shard_count);
		buffer_put_varint(out, rumour->load_bytes);
		buffer_put_varint(out, cluster->peers[node].position);
	}
	return buffer_slice(out);
}

static void
hear_rumour(struct contact *contact, struct rumour rumour)
{
	struct rumour *known = &contact->rumour;
	if (rumour.generation > known->generation) {
		contact->detector = failure_detector_begin(clock_monotonic_ns(), INTERVAL);
		contact->is_reachable = false;
	} else if (rumour.generation == known->generation && rumour.heartbeat > known->heartbeat) {
		failure_detector_hear(&contact->detector, clock_monotonic_ns(), INTERVAL);
	} else {
		return;
	}
	if (rumour.generation != known->generation || rumour.is_ready != known->is_ready) {
		contact->misses = 0;
		event_set(&contact->gossip->has_news);
	}
	*known = rumour;
}

static void
hear_of_self(struct gossip *gossip, struct rumour rumour)
{
	const struct rumour *own = &contact_of(gossip, gossip->node->cluster->self)->rumour;
	if (gossip->is_outdated || (COMPARE(rumour.generation, own->generation)
					    ?: COMPARE(rumour.heartbeat, own->heartbeat)) <= 0)
		return;
	gossip->is_outdated = true;
	log_error("the peers know of a later start of this node, so its data directory is an old "
		  "copy, which they may refuse. Stop it, and start an empty node with --replace");
}

static void
read_digest(struct gossip *gossip, struct slice digest)
{
	struct reader in = reader_of(digest);
	for (size_t node = 0; node < member_count(gossip) && reader_left(&in) > 0; node++) {
		struct rumour rumour = {.generation = reader_varint(&in)};
		rumour.heartbeat = reader_varint(&in);
		rumour.is_ready = reader_u8(&in);
		rumour.shard_count = reader_le16(&in);
		rumour.load_bytes = reader_varint(&in);
		uint64_t position = reader_varint(&in);
		if (!in.failed && node == gossip->node->cluster->self)
			hear_of_self(gossip, rumour);
		if (in.failed || !is_peer(gossip, node) || rumour.shard_count == 0 ||
		    rumour.shard_count > CORES_MAX)
			continue;
		hear_rumour(contact_of(gossip, node), rumour);
		shard_hear_position(gossip->node->cluster, node, position);
	}
}

static void
set_reachable(struct contact *contact, bool is_reachable)
{
	if (contact->is_reachable != is_reachable)
		event_set(&contact->gossip->has_news);
	contact->is_reachable = is_reachable;
}

static void
note_outcome(struct contact *contact, struct slice reply, const struct error *error)
{
	if (error == NULL) {
		read_digest(contact->gossip, reply);
		contact->misses = 0;
		set_reachable(contact, !is_silent(contact));
		return;
	}
	/* Nobody listens: there is no need to wait for the silence to grow. */
	contact->misses =
		error->os_error == ECONNREFUSED ? miss_limit(contact) : contact->misses + 1;
	if (contact->misses >= miss_limit(contact))
		set_reachable(contact, false);
	/* TCP may by now wait minutes between attempts, so start afresh. */
	if (error->os_error == ETIMEDOUT && !contact->is_reachable)
		channels_reset(contact->gossip->node->cluster->messaging, contact->node,
			       UINT64_MAX);
}

static void
finish_probe(struct outgoing *request, struct slice reply, const struct error *error)
{
	struct contact *contact = container_of(request, struct contact, probe);
	contact->is_probing = false;
	note_outcome(contact, reply, error);
}

static void
probe(struct contact *contact)
{
	if (contact->is_probing)
		return;
	contact->is_probing = true;
	contact->probe.on_reply = finish_probe;
	messaging_request(contact->gossip->node->cluster, (struct destination){contact->node},
			  VERB_GOSSIP, write_digest(contact->gossip), deadline_after(PROBE_TIMEOUT),
			  &contact->probe);
}

struct bulletin {
	struct gossip *gossip;
	struct sighting *sightings;
	size_t count;
};

static void
update_shard(void *arg)
{
	const struct bulletin *bulletin = arg;
	struct cluster *cluster = bulletin->gossip->node->shards[core_index()];
	for (size_t i = 0; i < MIN(bulletin->count, cluster->state->ring->member_count); i++) {
		struct peer *peer = &cluster->peers[i], now = bulletin->sightings[i].peer;
		bool was_alive = peer->alive;
		now.position = MAX(now.position, peer->position);
		now.down_since_ns = was_alive ? clock_monotonic_ns() : peer->down_since_ns;
		*peer = now;
		channels_reset(cluster->messaging, (node_id)i,
			       was_alive && !now.alive ? UINT64_MAX
						       : bulletin->sightings[i].generation);
		if (was_alive != now.alive)
			shard_tell_member_event(cluster,
						now.alive ? MEMBER_EVENT_UP : MEMBER_EVENT_DOWN,
						(node_id)i);
	}
}

static bool
same_sighting(struct sighting a, struct sighting b)
{
	return a.generation == b.generation && a.peer.alive == b.peer.alive &&
	       a.peer.position == b.peer.position && a.peer.load_bytes == b.peer.load_bytes;
}

/* Tell every shard what has changed. Yields. */
static void
publish(struct gossip *gossip)
{
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&gossip->publishing);
	struct cluster *cluster = gossip->node->cluster;
	metadata_log_settle(gossip->node->log);
	bool has_changed = false;
	for (size_t node = 0; node < gossip->node->log->state->ring->member_count; node++) {
		const struct contact *contact = contact_of(gossip, node);
		const struct rumour *rumour = &contact->rumour;
		bool alive = node == cluster->self || (is_peer(gossip, node) && is_alive(contact));
		struct sighting now = {{alive, rumour->shard_count, cluster->peers[node].position,
					rumour->load_bytes},
				       rumour->generation};
		if (node == gossip->published.count)
			vec_push(NULL, &gossip->published, (struct sighting){0});
		if (alive != cluster->peers[node].alive)
			log_info("%s is %s",
				 address_format(cluster_member(cluster, (node_id)node)->address)
					 .text,
				 alive ? "up" : "down");
		has_changed |= !same_sighting(now, gossip->published.items[node]);
		gossip->published.items[node] = now;
	}
	if (has_changed)
		core_call_all(update_shard, &(struct bulletin){gossip, gossip->published.items,
							       gossip->published.count});
}

static struct error *
handle_gossip(void *context, __attribute__((unused)) struct arena *arena,
	      const struct message *message, struct buffer *reply)
{
	struct gossip *gossip = context;
	struct contact *contact = contact_of(gossip, message->sender);
	read_digest(gossip, message->payload);
	/* That it reaches us does not undo our failing to reach it. */
	if (contact->misses < miss_limit(contact) && !is_silent(contact))
		set_reachable(contact, true);
	publish(gossip);
	buffer_put(reply, write_digest(gossip));
	return NULL;
}

/* A few live peers, one that is down, and all that others hear from while we do not. */
static void
probe_some(struct gossip *gossip)
{
	size_t count = member_count(gossip), start = random_below(count);
	unsigned live = 0, dead = 0;
	for (size_t i = 0; i < count; i++) {
		struct contact *contact = contact_of(gossip, (start + i) % count);
		if (!is_peer(gossip, contact->node))
			continue;
		if (is_silent(contact))
			set_reachable(contact, false);
		bool is_due =
			contact->is_reachable
				? contact->misses > 0 || live++ < LIVE_PEERS_PER_ROUND
				: !is_silent(contact) || (!contact->is_probing && dead++ == 0);
		if (is_due)
			probe(contact);
	}
}

/* After this node itself stood still, the peers' silence is no evidence against them. */
static void
excuse_silence(struct gossip *gossip, uint64_t pause)
{
	vec_for_each(contact, &gossip->contacts) {
		uint64_t *last_heard = &(*contact)->detector.last_heard;
		*last_heard = MIN(*last_heard + pause, clock_monotonic_ns());
	}
}

static void
run_rounds(void *arg)
{
	struct gossip *gossip = arg;
	struct local_node *node = gossip->node;
	struct rumour *own = &contact_of(gossip, node->cluster->self)->rumour;
	uint64_t next_round = clock_monotonic_ns();
	for (uint64_t round = 0; !node->stopping.is_set;) {
		uint64_t now = clock_monotonic_ns();
		if (now > next_round + 4 * INTERVAL)
			excuse_silence(gossip, now - next_round);
		if (now >= next_round) {
			next_round = now + INTERVAL;
			own->heartbeat++;
			probe_some(gossip);
			if (own->is_ready && round++ % ROUNDS_PER_LOAD == 0)
				own->load_bytes = node_stored_bytes(node, NULL);
		}
		event_reset(&gossip->has_news);
		publish(gossip);
		if (!node->stopping.is_set)
			event_wait_until(&gossip->has_news, next_round);
	}
	vec_for_each(contact, &gossip->contacts)
		messaging_cancel(node->cluster, &(*contact)->probe);
}

struct gossip *
gossip_new(struct local_node *node)
{
	struct gossip *gossip = xcalloc(1, sizeof(*gossip));
	gossip->node = node;
	return gossip;
}

void
gossip_start(struct gossip *gossip)
{
	struct local_node *node = gossip->node;
	gossip->is_started = true;
	contact_of(gossip, node->cluster->self)->rumour =
		(struct rumour){node->generation, .shard_count = (uint16_t)core_count()};
	messaging_register(node->cluster, VERB_GOSSIP, HANDLER_ANY_POSITION, handle_gossip, gossip);
	wait_group_spawn(&node->fibers, FIBER_FOREGROUND, run_rounds, gossip);
}

void
gossip_set_ready(struct gossip *gossip, bool is_ready)
{
	if (!gossip->is_started)
		return;
	struct cluster *cluster = gossip->node->cluster;
	struct rumour *own = &contact_of(gossip, cluster->self)->rumour;
	own->is_ready = is_ready;
	own->heartbeat++;
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(canvass_end)
	struct canvass canvass = {cluster, &arena, VERB_GOSSIP, write_digest(gossip),
				  deadline_after(GREETING_TIMEOUT)};
	for (size_t node = 0; node < member_count(gossip); node++)
		if (is_peer(gossip, node) && (is_ready || contact_of(gossip, node)->is_reachable))
			canvass_ask(&canvass, (node_id)node);
	for (const struct answer *answer; (answer = canvass_next(&canvass)) != NULL;)
		note_outcome(contact_of(gossip, answer->node), answer->reply, answer->error);
	publish(gossip);
}

void
gossip_share(struct gossip *gossip)
{
	if (!gossip->is_started)
		return;
	struct cluster *cluster = gossip->node->cluster;
	struct slice digest = write_digest(gossip);
	for (size_t node = 0; node < member_count(gossip); node++)
		if (is_peer(gossip, node) && cluster->peers[node].alive)
			messaging_send(cluster, (struct destination){(node_id)node}, VERB_GOSSIP,
				       digest, deadline_after(PROBE_TIMEOUT));
	publish(gossip);
}

void
gossip_wake(struct gossip *gossip)
{
	event_set(&gossip->has_news);
}

void
gossip_free(struct gossip *gossip)
{
	vec_for_each(contact, &gossip->contacts)
		free(*contact);
	vec_free(&gossip->contacts);
	vec_free(&gossip->published);
	buffer_free(&gossip->digest);
	free(gossip);
}
