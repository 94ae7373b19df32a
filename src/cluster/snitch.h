/* snitch.h: where a node stands, from Cassandra's settings for it. */
#pragma once
#include "base/error.h"
#include "cluster/cluster.h"

/**
 * Fill in @config's snitch, and its datacenter and rack where they are NULL, as endpoint_snitch
 * @name (NULL for the default) would. @rackdc is the text of cassandra-rackdc.properties, or null.
 * The addresses must be set. What it fills in lives in @arena.
 */
MUST_USE struct error *snitch_locate(struct arena *arena, const char *name, struct slice rackdc,
				     struct cluster_config *config);
