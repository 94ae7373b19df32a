/* build.h: putting in a new view the rows that its base has already. */
#pragma once
#include "coordinator/state.h"
#include "replica/internal_table.h"

/** A fiber for a coordinator. */
void views_build(void *coordinator);
/** Whether @row, of the outbox table, is the progress of a build that no longer matters. */
bool build_row_is_stale(const struct replica *replica, const struct internal_row *row);
