/* configure.h: from settings to a node that may be started. */
#pragma once
#include "cli/node.h"
#include "cli/settings/settings.h"

/** Check @settings, fill in those that depend on the machine, and give the node's in @arena. */
MUST_USE struct error *configure_node(struct arena *arena, struct settings *settings,
				      struct node_config *config);
