/* machine.h: a node's process, and the supervisor that restarts it. Called from outside fibers. */
#pragma once
#include "sim/run.h"

/** With tiny memtables, logs and files. It joins the first machine, and is down until started. */
struct machine *machine_add(struct run *run, unsigned shards, const char *datacenter,
			    const char *rack);
/** Begin a clean stop, if it is serving. */
void machine_stop(struct machine *machine);
/** Notice the processes that died, and start those whose time has come. */
void machines_supervise(struct run *run);
bool machines_all_serve(const struct run *run);
