/* configure_access.h: from the settings of logins and the audit log to a node's. */
#pragma once
#include "cli/settings/settings.h"
#include "query/access/login.h"

/** Also makes auth, authenticator and authorizer agree, whichever of them were given. */
MUST_USE struct error *configure_access(struct arena *arena, struct settings *settings,
					struct access_config *config);
