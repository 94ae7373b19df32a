/* call.h: one Data API command while it runs. */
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
	const struct http_exchange *exchange;
	struct query_service *service;
	const struct schema *schema; /* As it was when the call began. Held. */
	const char *keyspace;	     /* From the path, and it exists. NULL at /v1. */
	const struct table *table;   /* Likewise, and NULL at /v1/KEYSPACE. */
	/* Objects, perhaps empty, with only the members that the command's row lists. */
	const struct json *arguments;
	const struct json *options;
	int64_t started_at;	/* Microseconds since 1970. */
	struct request request; /* From data_api_request(). */

	/*
	 * The envelope's "data" and "status" are open objects: add members with http/json_writer.h.
	 * One that stays empty is left out, and so are both if the command returns an error.
	 */
	struct buffer data;
	struct buffer status;
	struct buffer errors;
	size_t error_count;
	const struct error *failure;  /* The first of them that is not the fault of the request. */
	VEC(struct prepared *) plans; /* Released when the call ends. */
	size_t fetched_bytes;	      /* Since it last held little. */
	bool may_hold_much;
};

/** What a call may fetch without one of the shard's places for large reads. */
#define DATA_LITTLE_BYTES (64 * KIB)

/** Take such a place, unless it has one. Overloaded if none comes free in time. Yields. */
MUST_USE struct error *data_call_hold_much(struct data_call *call, struct arena *arena);
/** The same, but false if none is free now. */
bool data_call_try_hold_much(struct data_call *call);
/** It has let go of what it fetched. */
void data_call_hold_little(struct data_call *call);

/** Between the steps of a long search: an error if nobody waits for it. A system call. */
MUST_USE struct error *data_call_check_client(const struct data_call *call, struct arena *arena);
