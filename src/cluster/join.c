/* join.c: how an empty node comes to be a member. */
#include "cluster/change/parts.h"
#include "cluster/entry.h"
#include "cluster/gossip.h"
#include "cluster/log/log.h"
#include "cluster/membership.h"
#include "cluster/net/link.h"

#define ADMISSION_TIMEOUT (30 * SECOND)
#define FIRST_PAUSE (20 * MILLISECOND)
#define LONGEST_PAUSE (500 * MILLISECOND)
#define REPORT_INTERVAL (10 * SECOND)

static struct error *
found_cluster(struct local_node *node, struct arena *arena)
{
	struct application application = application_of(node);
	if (application.replaces[0] != '\0')
		return error_new(arena, ERROR_CONFIG,
				 "--replace needs --seeds, with a member of the cluster");
	struct member founder = membership_self(node);
	TRY(application_choose_tokens(&application, arena, node->log->state->ring, &founder));
	struct buffer entry = buffer_in(arena);
	entry_begin(&entry, 0, 0);
	entry_found(&entry, random_uuid(), node->config.cluster_name, node->config.partitioner,
		    &founder);
	TRY(metadata_log_learn(node->log, arena, 1, buffer_slice(&entry)));
	node->joiner->has_founded = true;
	return NULL;
}

static struct error *
ask_seed(struct local_node *node, struct arena *arena, struct address seed, struct link *link)
{
	struct buffer request = buffer_in(arena);
	wire_put_versions(&request);
	membership_put_request(node, &request);
	struct frame reply, join = {FRAME_JOIN, .payload = buffer_slice(&request)};
	TRY(link_dial(link, arena, &node->config, seed, &join, deadline_after(ADMISSION_TIMEOUT),
		      &reply));
	if (reply.kind != FRAME_REPLY) {
		struct error *error = wire_read_error(arena, reply.payload);
		node->joiner->has_met_cluster |= error->code != ERROR_BOOTSTRAPPING;
		return error;
	}
	node->joiner->has_met_cluster = true;
	struct reader in = reader_of(reply.payload);
	uint8_t version = reader_u8(&in);
	if (version < WIRE_VERSION_MIN || version > WIRE_VERSION_MAX)
		return error_corrupt(arena, "it chose wire version %u", version);
	return metadata_log_restore(node->log, arena, reader_bytes(&in, reader_left(&in)));
}

static bool
is_own_address(const struct cluster_config *config, struct address address)
{
	return address_equal(address, config->broadcast) || address_equal(address, config->listen);
}

/* An error only for a refusal that waiting will not cure. */
static struct error *
ask_seeds(struct local_node *node, struct arena *arena, bool reports)
{
	const struct cluster_config *config = &node->config;
	node->joiner->has_met_cluster = false;
	for (size_t i = 0; i < config->seed_count && node->log->state->position == 0; i++) {
		struct address seed = config->seeds[i];
		if (node->joiner->is_interrupted || is_own_address(config, seed))
			continue;
		SCOPED(arena_free) struct arena scratch = {0};
		struct link link = {0};
		node->joiner->link = &link;
		struct error *error = ask_seed(node, &scratch, seed, &link);
		node->joiner->link = NULL;
		link_close(&link);
		if (error != NULL && error->code == ERROR_CONFIG)
			return error_prefix(arena, error_copy(arena, error), "%s refused this node",
					    address_format(seed).text);
		if (error != NULL && reports)
			log_info("cannot join through %s yet: %s", address_format(seed).text,
				 error->message);
	}
	if (reports && !node->joiner->has_met_cluster)
		log_info("waiting for a seed. To found a new cluster, run `manto -h %s init`",
			 address_format_host(config->broadcast).text);
	return NULL;
}

static struct error *
wait_to_join(struct local_node *node, struct arena *arena)
{
	struct joiner *joiner = node->joiner;
	uint64_t pause = FIRST_PAUSE, next_report = 0;
	while (!joiner->is_interrupted) {
		/* Only a round that began after the order shows that there is no cluster yet. */
		bool may_found = joiner->is_told_to_found;
		bool reports = !may_found && clock_monotonic_ns() >= next_report;
		if (reports)
			next_report = deadline_after(REPORT_INTERVAL);
		event_reset(&joiner->woken);
		TRY(ask_seeds(node, arena, reports));
		if (may_found && !joiner->has_met_cluster && !joiner->is_interrupted)
			return found_cluster(node, arena);
		if (node->log->state->position > 0)
			return NULL;
		if (may_found) {
			joiner->is_told_to_found = false;
			wait_queue_wake_all(&joiner->round_ended);
		}
		event_wait_until(&joiner->woken, deadline_after(pause));
		pause = MIN(2 * pause, LONGEST_PAUSE);
	}
	return error_stopping(arena);
}

/* As when its first start was without --seeds by mistake. */
static bool
has_founded_apart_from_seeds(const struct local_node *node)
{
	const struct cluster_config *config = &node->config;
	if (node->log->state->position == 0 || node->log->state->ring->member_count > 1)
		return false;
	for (size_t i = 0; i < config->seed_count; i++)
		if (!is_own_address(config, config->seeds[i]))
			return true;
	return false;
}

struct error *
cluster_join(struct cluster *cluster, struct arena *arena)
{
	struct local_node *node = cluster->shard->node;
	if (has_founded_apart_from_seeds(node))
		log_warn("--seeds has no effect, since this node has founded a cluster of its own. "
			 "If it was meant to join another, stop it and empty its data directory");
	if (node->log->state->position == 0) {
		node->joiner->is_waiting = true;
		struct error *error = node->config.seed_count == 0 ? found_cluster(node, arena)
								   : wait_to_join(node, arena);
		node->joiner->is_waiting = false;
		wait_queue_wake_all(&node->joiner->round_ended);
		TRY(error);
	}
	TRY(membership_start_upkeep(node, arena));
	if (node->stopping.is_set)
		return error_stopping(arena);
	gossip_start(node->gossip);
	return NULL;
}

void
cluster_interrupt_joining(struct cluster *cluster)
{
	struct local_node *node = cluster->shard->node;
	node->joiner->is_interrupted = true;
	wait_queue_wake_all(&cluster->shard->advanced);
	event_set(&node->joiner->woken);
	if (node->joiner->link != NULL)
		link_shut(node->joiner->link);
}

struct init_order {
	struct local_node *node;
	bool has_founded;
	bool has_cluster;
};

static void
init_on_core_0(void *arg)
{
	struct init_order *order = arg;
	struct joiner *joiner = order->node->joiner;
	if (joiner->is_waiting) {
		joiner->is_told_to_found = true;
		event_set(&joiner->woken);
		wait_queue_wait(&joiner->round_ended);
		order->has_founded = joiner->has_founded;
	}
	order->has_cluster = joiner->has_met_cluster || order->node->log->state->position > 0;
}

struct error *
cluster_init(struct cluster *cluster, struct arena *arena)
{
	struct init_order order = {cluster->shard->node};
	core_call(0, init_on_core_0, &order);
	if (order.has_founded)
		return NULL;
	if (order.has_cluster)
		return error_invalid(arena,
				     "this node or one of its seeds is already in a cluster");
	return error_stopping(arena);
}
