/* monitoring.h: the paths that probes ask for. */
#pragma once
#include "http/admin.h"

/** Whether the process should be left running. Yields. */
MUST_USE struct error *monitoring_health(struct admin_call *call);
/** Whether it should be sent clients. */
MUST_USE struct error *monitoring_readiness(struct admin_call *call);
