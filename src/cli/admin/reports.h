/* reports.h: the admin port's answers, laid out on standard output as nodetool does. */
#pragma once
#include "types/json.h"

typedef void report_fn(struct arena *arena, const struct json *answer);

report_fn report_status;
report_fn report_ring;
report_fn report_info;
report_fn report_cluster;
report_fn report_endpoints;
report_fn report_tables;
