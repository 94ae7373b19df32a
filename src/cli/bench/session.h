/* session.h: connections that are ready for a workload. */
#pragma once
#include "cli/bench/workload.h"

struct session {
	struct client *client;
	struct client_statement statements[WORKLOAD_STATEMENTS_MAX];
};

/** Make the keyspace and @workload's table if they are missing. Yields. */
MUST_USE struct error *session_create_schema(struct arena *arena,
					     const struct bench_options *options,
					     const struct workload *workload);
/** Connect and prepare. The caller closes the client, also after an error. Yields. */
MUST_USE struct error *session_open(struct arena *arena, const struct bench_options *options,
				    const struct workload *workload, struct address server,
				    struct session *session);
