/* views.h: keeping materialized views in step with their base tables. docs/views.md says how. */
#pragma once
#include "base/uuid.h"

struct coordinator;

/** Its fibers count among the coordinator's replayers, and end after outbox_stop(). */
void views_start(struct coordinator *coordinator);
/** Whether the rows that this shard had when @view was created are in it. */
bool views_is_built(const struct coordinator *coordinator, struct uuid view);
