/* metrics.h: GET /metrics. */
#pragma once
#include "http/admin.h"

/** Yields. */
MUST_USE struct error *metrics_serve(struct admin_call *call);
/** The series that have a table among their labels. From NODE_NORMAL on. Yields. */
void metrics_put_tables(struct admin_call *call);
/** What the counter @name means; NULL if nobody has said. */
const char *counter_help(const char *name);
