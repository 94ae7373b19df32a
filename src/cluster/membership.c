#include "cluster/membership.h"

#include "base/text_codec.h"
#include "cluster/change/parts.h"
#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "cluster/net/hub.h"

#define UPKEEP_INTERVAL SECOND

struct member
membership_self(const struct local_node *node)
{
	const struct cluster_config *config = &node->config;
	return (struct member){node->host_id,	    MEMBER_NORMAL,	config->broadcast,
			       config->native_port, config->datacenter, config->rack};
}

static struct error *
check_cluster(const struct cluster_state *state, struct arena *arena, const char *name,
	      const char *partitioner)
{
	if (strcmp(name, state->cluster_name) != 0)
		return error_new(arena, ERROR_CONFIG,
				 "the cluster's name is '%s', but cluster_name is set to '%s'",
				 state->cluster_name, name);
	const char *actual = partitioner_name(state->ring->partitioner);
	if (strcmp(partitioner, actual) != 0)
		return error_new(arena, ERROR_CONFIG,
				 "the cluster's partitioner is %s, but partitioner is set to %s",
				 actual, partitioner);
	return NULL;
}

static struct error *
check_location(struct arena *arena, const struct member *recorded, const struct member *configured)
{
	if (strcmp(recorded->datacenter, configured->datacenter) == 0 &&
	    strcmp(recorded->rack, configured->rack) == 0)
		return NULL;
	return error_new(arena, ERROR_CONFIG,
			 "the node joined in data centre '%s' and rack '%s', and cannot move to "
			 "'%s' and '%s'. Start it with the former as --dc and --rack; to move it, "
			 "then decommission it, empty it and let it join again",
			 recorded->datacenter, recorded->rack, configured->datacenter,
			 configured->rack);
}

struct error *
error_removed(struct arena *arena)
{
	return error_new(arena, ERROR_CONFIG,
			 "this node was removed from its cluster. If nothing in its data directory "
			 "is needed, empty that to start it as a new node");
}

struct error *
membership_check(const struct local_node *node, struct arena *arena)
{
	const struct cluster_state *state = node->log->state;
	if (state->position == 0)
		return NULL;
	TRY(check_cluster(state, arena, node->config.cluster_name,
			  partitioner_name(node->config.partitioner)));
	int self = ring_find_host(state->ring, node->host_id);
	if (self < 0)
		return error_removed(arena);
	struct member configured = membership_self(node);
	return check_location(arena, &state->ring->members[self], &configured);
}

void
membership_put_request(const struct local_node *node, struct buffer *out)
{
	buffer_put_text(out, node->config.cluster_name);
	buffer_put_text(out, partitioner_name(node->config.partitioner));
	buffer_put_varint(out, node->config.num_tokens);
	buffer_put_text(out, node->config.replaces);
	struct member self = membership_self(node);
	member_write(out, &self);
}

struct admission {
	struct cluster *cluster;
	struct member member;
	struct application application;
};

/* One that never got into the ring gives way to its address's next node. */
static struct error *
make_way(const struct admission *admission, struct arena *arena, const struct cluster_state *state,
	 struct buffer *entry)
{
	const struct ring *ring = state->ring;
	for (node_id node = 0; node < ring->member_count; node++) {
		const struct member *holder = &ring->members[node];
		if (holder->state == MEMBER_REMOVED ||
		    !address_equal(holder->address, admission->member.address))
			continue;
		if (holder->state == MEMBER_NORMAL &&
		    member_answers_to(holder, admission->application.replaces))
			continue;
		if (holder->state != MEMBER_JOINING)
			return error_new(arena, ERROR_CONFIG,
					 "another member has the address %s. A node that lost its "
					 "data is a new node: start it with --replace %s",
					 address_format(holder->address).text,
					 address_format_host(holder->address).text);
		change_dismiss(entry, state, node);
	}
	return NULL;
}

static struct error *
compose_admission(void *context, struct arena *arena, const struct cluster_state *state,
		  struct buffer *entry)
{
	const struct admission *admission = context;
	const struct ring *ring = state->ring;
	for (size_t node = 0; node < ring->member_count; node++)
		if (uuid_equal(ring->members[node].host_id, admission->member.host_id))
			return member_is_cut_off(&ring->members[node])
				       ? error_removed(arena)
				       : check_location(arena, &ring->members[node],
							&admission->member);
	if (ring->member_count == MEMBERS_MAX)
		return error_new(arena, ERROR_CONFIG, "a cluster has at most %d members",
				 MEMBERS_MAX);
	TRY(make_way(admission, arena, state, entry));
	entry_admit(entry, &admission->member);
	if (admission->application.replaces[0] == '\0')
		return NULL;
	SCOPED(cluster_state_release) const struct cluster_state *admitted = NULL;
	TRY(entry_apply(arena, state, buffer_slice(entry), &admitted));
	return application_rehearse(&admission->application, admission->cluster, arena, admitted,
				    (node_id)ring->member_count);
}

struct error *
membership_admit(struct local_node *node, struct arena *arena, struct reader *request,
		 struct buffer *reply)
{
	const char *name = reader_text(request, arena), *partitioner = reader_text(request, arena);
	struct admission admission = {node->cluster, .application.tokens = ""};
	admission.application.token_count = reader_varint(request);
	admission.application.replaces = reader_text(request, arena);
	admission.member = member_read(request, arena, node->config.partitioner);
	if (!reader_finished(request) || admission.member.is_lost ||
	    admission.application.token_count - 1 >= MEMBER_TOKENS_MAX)
		return error_corrupt(arena, "its request to join is malformed");
	TRY(check_cluster(node->cluster->state, arena, name, partitioner));
	TRY(propose(node, arena, compose_admission, &admission));
	metadata_log_spread(node->log);
	log_info("%s is joining the cluster", address_format(admission.member.address).text);
	cluster_state_write(reply, node->log->state);
	return NULL;
}

static bool
has_moved(const struct local_node *node, const struct cluster_state *state)
{
	const struct member *recorded = &state->ring->members[node->cluster->self];
	return !address_equal(recorded->address, node->config.broadcast) ||
	       recorded->native_port != node->config.native_port;
}

static struct error *
compose_readdress(void *context, struct arena *arena, const struct cluster_state *state,
		  struct buffer *entry)
{
	const struct local_node *node = context;
	struct member self = membership_self(node);
	int holder = ring_find_address(state->ring, self.address);
	if (holder >= 0 && holder != node->cluster->self)
		return error_new(arena, ERROR_CONFIG, "another member is recorded at %s",
				 address_format(self.address).text);
	if (has_moved(node, state))
		entry_readdress(entry, node->cluster->self, &self);
	return NULL;
}

/* Two disks that took turns as one replica would each lack what the other had acknowledged. */
static struct error *
check_has_no_twin(struct local_node *node, struct arena *arena)
{
	struct member recorded = node->log->state->ring->members[node->cluster->self];
	SCOPED(link_close) struct link link = {0};
	struct reader state;
	if (say_hello(node->cluster, arena, &link, FRAME_STATE, &recorded, 0, &state) != NULL)
		return NULL;
	return error_new(arena, ERROR_CONFIG,
			 "the member at %s runs from a copy of this data directory. To add a node, "
			 "start it empty; to move that one here, stop it before copying",
			 address_format(recorded.address).text);
}

static struct error *
record_address(struct local_node *node, struct arena *arena)
{
	if (!has_moved(node, node->log->state))
		return NULL;
	TRY(check_has_no_twin(node, arena));
	struct error *error = propose(node, arena, compose_readdress, node);
	if (error != NULL)
		log_warn("cannot record this node's new address yet: %s", error->message);
	/* A peer cannot fetch the entry from the old address, but a new hello tells it where to
	 * ask. */
	for (size_t peer = 0; error == NULL && peer < node->log->state->ring->member_count; peer++)
		channels_reset(node->cluster->messaging, (node_id)peer, UINT64_MAX);
	return NULL;
}

static void
keep_up(void *arg)
{
	struct local_node *node = arg;
	const struct metadata_log *log = node->log;
	uint64_t open_after =
		0; /* The position that an accepted entry followed, at the last look. */
	while (!event_wait_until(&node->stopping, deadline_after(UPKEEP_INTERVAL))) {
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = record_address(node, &arena);
		if (error != NULL) {
			log_error("%s", error->message);
			node_note_expulsion(node);
			return;
		}
		if (open_after == log->state->position)
			propose_finish_accepted(node);
		open_after = log->vote.accepted.round > 0 ? log->state->position : 0;
	}
}

struct error *
membership_start_upkeep(struct local_node *node, struct arena *arena)
{
	TRY(record_address(node, arena));
	if (!node->stopping.is_set)
		wait_group_spawn(&node->fibers, FIBER_FOREGROUND, keep_up, node);
	return NULL;
}
