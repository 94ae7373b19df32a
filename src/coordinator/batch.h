/* batch.h: logged batches, which are applied in the end if any part of them is. */
#pragma once
#include "coordinator/state.h"

/** Log @request on this node and another, then apply it. Yields. */
MUST_USE struct error *batch_write(struct coordinator *coordinator, struct arena *arena,
				   const struct write_request *request);
/** Apply this shard's logged batches that their coordinators have not finished in time. Yields. */
MUST_USE struct error *batches_replay_due(struct coordinator *coordinator, struct arena *arena);
/** A fiber that does so until the coordinator is stopping. */
void batches_replay(void *coordinator);
