/* cluster.c: putting a node's parts together, and taking them apart. */
#include "cluster/change/parts.h"
#include "cluster/gossip.h"
#include "cluster/log/log.h"
#include "cluster/membership.h"
#include "cluster/net/gate.h"
#include "cluster/net/hub.h"

#define FIRST_CATCH_UP_TIMEOUT (10 * SECOND)

enum {
	NAME_MAX_BYTES = 255,
	DEFAULT_TOKENS = 16,
	DEFAULT_PHI = 8,
	DEFAULT_ENTRIES_KEPT = 256,
};

static const char *
copy_or(struct arena *arena, const char *text, const char *fallback)
{
	return arena_strdup(arena, text ? text : fallback);
}

static struct cluster_config
copy_config(struct arena *arena, const struct cluster_config *config)
{
	struct cluster_config copy = *config;
	copy.directory = arena_strdup(arena, config->directory);
	copy.cluster_name = copy_or(arena, config->cluster_name, "Test Cluster");
	copy.datacenter = copy_or(arena, config->datacenter, "datacenter1");
	copy.rack = copy_or(arena, config->rack, "rack1");
	copy.snitch = copy_or(arena, config->snitch,
			      "org.apache.cassandra.locator.GossipingPropertyFileSnitch");
	copy.initial_tokens = copy_or(arena, config->initial_tokens, "");
	copy.replaces = copy_or(arena, config->replaces, "");
	struct address *seeds = arena_array(arena, struct address, config->seed_count);
	for (size_t i = 0; i < config->seed_count; i++)
		seeds[i] = config->seeds[i];
	copy.seeds = seeds;
	if (copy.broadcast.length == 0)
		copy.broadcast = copy.listen;
	if (copy.num_tokens == 0)
		copy.num_tokens = DEFAULT_TOKENS;
	if (copy.phi_convict_threshold == 0)
		copy.phi_convict_threshold = DEFAULT_PHI;
	if (copy.log_entries_kept == 0)
		copy.log_entries_kept = DEFAULT_ENTRIES_KEPT;
	return copy;
}

static struct error *
check_config(struct arena *arena, const struct cluster_config *config)
{
	const char *names[] = {config->cluster_name, config->datacenter, config->rack};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i][0] == '\0' || strlen(names[i]) > NAME_MAX_BYTES)
			return error_new(arena, ERROR_CONFIG,
					 "the names of the cluster, the data centre and the rack "
					 "take 1 to %d bytes",
					 NAME_MAX_BYTES);
	if (config->num_tokens > MEMBER_TOKENS_MAX)
		return error_new(arena, ERROR_CONFIG, "num_tokens is at most %d",
				 MEMBER_TOKENS_MAX);
	if (config->replaces[0] != '\0' && config->initial_tokens[0] != '\0')
		return error_new(arena, ERROR_CONFIG,
				 "a node that replaces another takes its tokens, so it cannot have "
				 "initial_token too");
	if (address_is_wildcard(config->broadcast))
		return error_new(arena, ERROR_CONFIG,
				 "peers and drivers cannot be sent to %s: set broadcast_address",
				 address_format_host(config->broadcast).text);
	return NULL;
}

static void
open_shard(void *arg)
{
	struct local_node *node = arg;
	struct cluster *cluster = node->shards[core_index()] = shard_new(node);
	cluster->messaging = messaging_new(cluster);
}

static struct error *
start_node(struct local_node *node, struct arena *arena)
{
	TRY(metadata_log_open(node, arena));
	TRY(membership_check(node, arena));
	metadata_log_serve(node->log);
	return gate_open(node, arena, &node->gate);
}

struct error *
cluster_open(struct arena *arena, const struct cluster_config *config, struct cluster **shards)
{
	ASSERT(core_index() == 0);
	struct cluster_config complete = copy_config(arena, config);
	TRY(check_config(arena, &complete));
	struct local_node *node = xcalloc(1, sizeof(*node));
	node->config = copy_config(&node->arena, config);
	node->shards = arena_array(&node->arena, struct cluster *, core_count());
	node->joiner = arena_new(&node->arena, struct joiner);
	node->gossip = gossip_new(node);
	core_call_all(open_shard, node);
	node->cluster = node->shards[0];
	struct error *error = start_node(node, arena);
	if (error != NULL) {
		cluster_close(node->cluster);
		return error;
	}
	for (unsigned core = 0; core < core_count(); core++)
		shards[core] = node->shards[core];
	return NULL;
}

void
cluster_announce(struct cluster *cluster)
{
	struct local_node *node = cluster->shard->node;
	change_serve_checks(node);
	change_serve_progress(node);
	gossip_set_ready(node->gossip, true);
	SCOPED(arena_free) struct arena arena = {0};
	size_t known = cluster->state->ring->member_count;
	struct error *error =
		cluster_refresh(cluster, &arena, deadline_after(FIRST_CATCH_UP_TIMEOUT));
	if (error != NULL)
		log_warn("starting with an old schema: %s", error->message);
	metadata_log_settle(node->log);
	if (cluster->state->ring->member_count > known)
		gossip_set_ready(node->gossip, true);
	change_start_conducting(node);
}

static void
flag_shard(void *arg)
{
	struct cluster_shard *shard = ((struct local_node *)arg)->shards[core_index()]->shard;
	shard->stopping = true;
	wait_queue_wake_all(&shard->advanced);
}

static void
stop_shard(void *arg)
{
	messaging_stop(((struct local_node *)arg)->shards[core_index()]->messaging);
}

void
cluster_stop(struct cluster *cluster)
{
	struct local_node *node = cluster->shard->node;
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&node->shutting_down);
	if (node->stopping.is_set)
		return;
	gossip_set_ready(node->gossip, false);
	event_set(&node->stopping);
	gossip_wake(node->gossip);
	metadata_log_want(node->log, 0);
	cluster_interrupt_joining(cluster);
	if (node->gate != NULL)
		gate_shut(node->gate);
	core_call_all(flag_shard, node);
	core_call_all(stop_shard, node);
	wait_group_wait(&node->fibers);
}

static void
close_shard(void *arg)
{
	struct cluster *cluster = ((struct local_node *)arg)->shards[core_index()];
	messaging_free(cluster->messaging);
	shard_free(cluster);
}

void
cluster_close(struct cluster *cluster)
{
	struct local_node *node = cluster->shard->node;
	cluster_stop(cluster);
	gate_free(node->gate);
	gossip_free(node->gossip);
	metadata_log_close(node->log);
	core_call_all(close_shard, node);
	arena_free(&node->arena);
	free(node);
}
