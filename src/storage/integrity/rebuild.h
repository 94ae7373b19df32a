/* rebuild.h: replacing the damaged parts of a table's files with what other replicas hold. */
#pragma once
#include "storage/store.h"

/** Whether a read of one of the table's files has failed. Does not yield. */
bool store_has_damage(struct store *store, struct uuid table);

struct rebuild_request {
	/** Write to the store all that the other replicas have of @keys. Yields. */
	MUST_USE struct error *(*refill)(void *context, struct arena *arena, struct key_range keys);
	void *context;
	size_t range_count; /* Set to how many were rebuilt. */
};

/**
 * Find the partitions that the failed files have lost, refill them, and then in one step write
 * those files anew without them. What other files hold there goes too if a lost tombstone may have
 * shadowed it, for the other replicas may have purged that. Until then reads fail as before.
 * Yields.
 */
MUST_USE struct error *store_rebuild(struct store *store, struct arena *arena, struct uuid table,
				     struct rebuild_request *request);
