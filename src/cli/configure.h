/* configure.h: from settings to a node that may be started. */
#pragma once
#include "cli/encryption.h"
#include "cli/node.h"
#include "cli/settings/settings.h"

/** Check @settings, fill in those that depend on the machine, and give the node's in @arena. */
MUST_USE struct error *configure_node(struct arena *arena, struct settings *settings,
				      const struct encryption *encryption,
				      struct node_config *config);
/** What to do so that strangers who reach the ports are kept out; NULL if they are. */
const char *missing_protection(const struct settings *settings,
			       const struct encryption *encryption);
