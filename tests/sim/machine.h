/* machine.h: a node's process, and the supervisor that restarts it. Called from outside fibers. */
#pragma once
#include "sim/run.h"

/** With tiny memtables, logs and files. It joins the first machine, and is down until started. */
struct machine *machine_add(struct run *run, unsigned shards, const char *datacenter,
			    const char *rack);
/** Begin a clean stop, if it is serving. */
void machine_stop(struct machine *machine);
/** Cut its power, and leave it off. From a fiber of another host too. */
void machine_lose(struct machine *machine);
/** Its first shard's view, if it is running and has been admitted; or NULL. */
const struct cluster *machine_cluster(const struct machine *machine);
/** Notice the processes that died, and start those whose time has come. */
void machines_supervise(struct run *run);
/** Take the limit off the copying of ranges, on the running nodes too. */
void machines_hurry(struct run *run);
/** Make the blocks in which ranges are copied larger than any partition of ks.rows. */
void machines_copy_partitions_whole(struct run *run);
/** For one that has started: whether a change, or the handing over after one, is under way. */
bool machine_is_moving_data(const struct machine *machine);
/** Whether all that are in use do, and have no data to move. */
bool machines_all_serve(const struct run *run);
