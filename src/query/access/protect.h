/* protect.h: what a starting node's settings do to the roles of its cluster. */
#pragma once
#include "query/access/login.h"

/**
 * Raise the cluster's protection to this node's, creating the first superuser with it, and reset
 * that role if the config asks. Needs a metadata quorum only if there is something to do. Yields.
 */
MUST_USE struct error *access_protect(struct access *access, struct cluster *cluster,
				      struct arena *arena, const struct access_config *config);
