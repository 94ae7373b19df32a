/* slow_log.h: the log's line for a slow request. It has no value that the client sent or got. */
#pragma once
#include "query/monitor/monitor.h"

void slow_log_write(struct query_monitor *monitor, const struct observation *seen,
		    uint64_t elapsed_ns);
