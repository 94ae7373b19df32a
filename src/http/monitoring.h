/* monitoring.h: the paths that probes and Prometheus ask for. */
#pragma once
#include "http/admin.h"

MUST_USE struct error *monitoring_health(struct admin_call *call);
/** Yields. */
MUST_USE struct error *monitoring_metrics(struct admin_call *call);
