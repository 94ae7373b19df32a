/* tracing.h: keeping a traced request's steps in system_traces, where drivers look for them. */
#pragma once
#include "query/query.h"
#include "runtime/trace.h"

/** What the client asked for. */
struct traced_command {
	const char *description;	 /* What cqlsh shows on the first line. */
	struct slice text;		 /* Null if it sent none. */
	const struct prepared *prepared; /* NULL unless the request's values are for this one. */
	bool has_consistency;
};

/** End @trace and store it. Sets the request's trace_id, or else adds a warning. Yields. */
void tracing_finish(struct query_service *service, struct request *request, struct trace *trace,
		    const struct traced_command *command);
