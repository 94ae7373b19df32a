/* repair_status.h: the part of `manto status` that is about repair. */
#pragma once
#include "http/admin.h"

/** Add the member "repair" to the answer. Yields. */
void answer_with_repair_status(struct admin_call *call);
void report_repair_status(struct arena *arena, const struct json *answer);
