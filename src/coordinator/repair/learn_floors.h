/* learn_floors.h: how a node that is new, or has lost its file, gets the cluster's floors. */
#pragma once
#include "coordinator/repair/state.h"

/** A fiber on core 0 that asks the other members, until it has them or the node stops. */
void learn_floors(void *repair);
/** The handler of VERB_FLOORS. */
MUST_USE struct error *floors_handle_request(void *replica, struct arena *arena,
					     const struct message *message, struct buffer *reply);
