/* commit.h: sending a request's changes to the coordinator. Each function yields. */
#pragma once
#include "query/modify/change.h"

/** As one mutation for each partition. With @is_logged they are applied all or none. */
MUST_USE struct error *commit_plain(struct write *write, const struct change *changes, size_t count,
				    bool is_logged);
/** As a lightweight transaction: some have preconditions, and all are for the same table. */
MUST_USE struct error *commit_conditional(struct write *write, const struct change *changes,
					  size_t count, struct result *result);
