/* verify.h: whether a copy is the same as its source. */
#pragma once
#include "cli/transfer/copy/selection.h"
#include "cli/transfer/job/crew.h"

/** Compare the table of @selection with @target, and say the outcome. On core 0. Yields. */
MUST_USE struct error *verify_table(struct crew *crew, struct arena *arena,
				    const struct selection *selection, const struct shape *target,
				    bool *differs);
