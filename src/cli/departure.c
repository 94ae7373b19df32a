#include "cli/departure.h"

#include "cluster/change/change.h"
#include "coordinator/moving/mover.h"

/* Drivers have been told, and get this long to take their requests elsewhere. */
#define CLIENTS_GRACE SECOND
#define POLL_INTERVAL (50 * MILLISECOND)

struct departure {
	struct node *node;
	struct cluster_listener listener;
	struct event is_due; /* The node is out of the ring, or closing. */
	struct event stopping;
	struct wait_group fiber;
	bool has_let_go;
};

static void
on_member(struct cluster_listener *listener, enum member_event event, node_id member)
{
	struct departure *departure = container_of(listener, struct departure, listener);
	if (event == MEMBER_EVENT_REMOVED && member == departure->node->clusters[0]->self)
		event_set(&departure->is_due);
}

static void
ask_shard(void *arg)
{
	struct departure *departure = arg;
	departure->has_let_go &= moving_has_let_go(departure->node->coordinators[core_index()]);
}

static void
try_to_depart(struct departure *departure)
{
	struct node *node = departure->node;
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&node->changing);
	if (node->admin.mode > NODE_LEAVING)
		return;
	node->admin.mode = NODE_LEAVING;
	node_stop_clients(node);
	departure->has_let_go = true;
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, ask_shard, departure);
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error =
		departure->has_let_go ? cluster_depart(node->clusters[0], &arena) : NULL;
	if (error != NULL)
		log_warn("cannot leave the cluster yet: %s", error->message);
}

static void
watch(void *arg)
{
	struct departure *departure = arg;
	struct node *node = departure->node;
	event_wait(&departure->is_due);
	for (uint64_t pause = CLIENTS_GRACE; !cluster_is_out(node->clusters[0]);
	     pause = POLL_INTERVAL) {
		if (event_wait_until(&departure->stopping, deadline_after(pause)))
			return;
		try_to_depart(departure);
	}
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&node->changing);
	node_stop_serving(node);
	node->admin.mode = NODE_REMOVED;
	log_warn("this node is no longer a member of its cluster, and serves nothing; stop it");
}

struct departure *
departure_watch(struct node *node)
{
	struct departure *departure = xcalloc(1, sizeof(*departure));
	departure->node = node;
	departure->listener.on_member = on_member;
	struct cluster *cluster = node->clusters[0];
	cluster_listen(cluster, &departure->listener);
	if (cluster_member(cluster, cluster->self)->state != MEMBER_NORMAL ||
	    cluster_is_out(cluster))
		event_set(&departure->is_due);
	wait_group_spawn(&departure->fiber, FIBER_FOREGROUND, watch, departure);
	return departure;
}

void
departure_stop(struct departure *departure)
{
	if (departure == NULL)
		return;
	event_set(&departure->stopping);
	event_set(&departure->is_due);
	wait_group_wait(&departure->fiber);
	cluster_unlisten(&departure->listener);
	free(departure);
}
