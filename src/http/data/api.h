/* api.h: the Data API on one shard, from a request's path and body to its answer. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "query/access/caller.h"
#include "runtime/address.h"
#include "runtime/sync.h"

#define DATA_BODY_BYTES_MAX (20 * MIB)

struct query_service;

/** Zeroed, it is closed, and answers that the node is unavailable. */
struct data_api {
	struct query_service *service;
	bool is_closing; /* Long searches give up. */
	struct wait_group calls;
	size_t share;		 /* Of the shard's memory, for decoded requests. */
	struct semaphore memory; /* What is left of that. */
};

/** On its shard. */
void data_api_open(struct data_api *api, struct query_service *service);
/** Wait for the calls under way, and take no more. Yields. */
void data_api_close(struct data_api *api);

/** What follows /v1 or /api/json/v1 in @path; NULL if it is not one of the Data API's. */
const char *data_api_route(const char *path);

struct data_request {
	struct arena *arena;
	struct address peer;
	const char *route;
	const char *content_type; /* May be NULL. */
	struct caller caller;
	struct slice body;
};

/** Append the envelope to @out, and return the HTTP status. Yields. */
unsigned data_api_serve(struct data_api *api, const struct data_request *request,
			struct buffer *out);
/** The same for a request that @error has ended before it began, such as a failed login. */
unsigned data_api_refuse(struct arena *arena, const struct error *error, struct buffer *out);
