/* script.h: a node's short life, which is the same in every case and makes every kind of disk call.
 */
#pragma once
#include "sim/disks/rig.h"

/** Told of each step's outcome. After a failure it brings the node back, and the script goes on. */
typedef void step_observer(struct rig *rig, void *context, const char *failure, bool is_start);

/** From an empty disk. It leaves data in files and in the log, and the node running. */
void script_play(struct rig *rig, step_observer *observe, void *context);
