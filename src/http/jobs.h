/* jobs.h: how far the verbs under way have come. */
#pragma once
#include "http/admin.h"

/** Those that take long enough to have a unit. */
MUST_USE struct error *jobs_serve_all(struct admin_call *asking);
/** The one that was sent with the same "job" in its query. */
MUST_USE struct error *jobs_serve_one(struct admin_call *asking);
