/* lifecycle.c: starting and stopping a shard's part in snapshots. */
#include "replica/snapshots/parts.h"
#include "replica/snapshots/remote.h"

void
snapshots_init(struct snapshots *snapshots, const struct snapshot_config *config)
{
	*snapshots = (struct snapshots){config ? *config : (struct snapshot_config){0}};
	list_init(&snapshots->departed);
}

void
snapshots_start(struct replica *replica)
{
	struct wait_group *fibers = &replica->snapshots.fibers;
	wait_group_spawn(fibers, FIBER_FOREGROUND, save_departed_tables, replica);
	if (core_index() != 0)
		return;
	wait_group_spawn(fibers, FIBER_FOREGROUND, run_janitor, replica);
	snapshots_serve(replica);
}

void
snapshots_stop(struct replica *replica)
{
	struct snapshots *snapshots = &replica->snapshots;
	snapshots->is_stopping = true;
	wait_queue_wake_all(&snapshots->changed);
	event_set(&snapshots->janitor_wanted);
	wait_group_wait(&snapshots->fibers);
}
