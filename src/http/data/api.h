/* api.h: the Data API on one shard, from a request's path and body to its answer. */
#pragma once
#include "query/query.h"
#include "runtime/http_server.h"
#include "runtime/sync.h"

#define DATA_BODY_BYTES_MAX (20 * MIB)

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

/** For the statements of @exchange: at LOCAL_QUORUM and LOCAL_SERIAL, and without paging. */
struct request data_api_request(struct data_api *api, const struct http_exchange *exchange,
				struct caller caller);
/** Answer @exchange, a POST to the @route of its path, with the envelope. Yields. */
void data_api_serve(struct data_api *api, struct http_exchange *exchange, const char *route,
		    struct caller caller);
/** The same for one that @error has ended before it began, such as a failed login. */
void data_api_refuse(struct http_exchange *exchange, const struct error *error);
