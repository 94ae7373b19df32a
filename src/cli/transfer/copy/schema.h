/* schema.h: making in one cluster what DESCRIBE shows of another. */
#pragma once
#include "cli/transfer/arguments.h"
#include "cli/transfer/job/crew.h"

/**
 * Create what the target lacks of a keyspace, or of one table with its types, indexes and views.
 * What it refuses is said and left out, which sets *@is_flawed. On core 0. Yields.
 */
MUST_USE struct error *schema_copy(struct crew *crew, struct arena *arena, struct table_name name,
				   bool *is_flawed);
/** Yields. */
MUST_USE struct error *schema_has_table(struct session *session, struct arena *arena,
					struct table_name name, bool *exists);
