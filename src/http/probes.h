/* probes.h: /health and /ready. */
#pragma once
#include "http/admin.h"

/** Whether the process should be left running. Yields. */
MUST_USE struct error *probe_health(struct admin_call *call);
/** Whether it should be sent clients. */
MUST_USE struct error *probe_readiness(struct admin_call *call);
