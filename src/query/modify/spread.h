/* spread.h: the limit and the warnings for a batch with several partition keys. */
#pragma once
#include "coordinator/coordinator.h"
#include "query/query.h"

/** The mutations of one table are adjacent in @batch. Warnings go to @request. */
MUST_USE struct error *spread_check(struct request *request, const struct write_request *batch);
