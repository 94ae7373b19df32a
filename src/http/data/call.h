/* call.h: one Data API command while it runs, and the reply that it builds. */
#pragma once
#include "http/data/arguments.h"
#include "http/json_writer.h"
#include "query/query.h"
#include "schema/schema.h"

enum {
	DATA_PAGE_SIZE = 20,
	DATA_INSERT_MANY_MAX = 100,
	DATA_RANKED_LIMIT_MAX = 1000, /* Of a sort by vector. */
};

struct data_call {
	struct arena *arena;
	struct query_service *service;
	const struct schema *schema; /* As it was when the call began. Held. */
	const char *keyspace;	     /* From the path, and it exists. NULL at /v1. */
	const struct table *table;   /* Likewise, and NULL at /v1/KEYSPACE. */
	/* Objects, perhaps empty, with only the members that the command's row lists. */
	const struct json *arguments;
	const struct json *options;
	int64_t started_at; /* Microseconds since 1970. */
	/* For statements: at LOCAL_QUORUM and LOCAL_SERIAL, and without paging, unless changed. */
	struct request request;

	/*
	 * The envelope's "data" and "status" are open objects: add members with http/json_writer.h.
	 * One that stays empty is left out, and so are both if the command returns an error.
	 */
	struct buffer data;
	struct buffer status;
	struct buffer errors;
	size_t error_count;
	VEC(struct prepared *) plans; /* Released when the call ends. */
};

/** The whole status of a schema command. */
static inline void
data_reply_ok(struct data_call *call)
{
	json_add_count(&call->status, "ok", 1);
}

/**
 * Report @error beside partial results, and return its index in "errors". @document_ids is the
 * text of a JSON array, or null.
 */
size_t data_reply_error(struct data_call *call, const struct error *error,
			struct slice document_ids);

/** Begin an empty reply. */
void data_reply_open(struct data_call *call);
/** The envelope. With an @error, which may be NULL, it has only that. */
void data_reply_finish(struct data_call *call, const struct error *error, struct buffer *out);
