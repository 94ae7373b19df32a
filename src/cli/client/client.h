/* client.h: a connection to any CQL server, for the tools. It runs in fibers. */
#pragma once
#include "cli/client/login.h"
#include "cli/client/reply.h"
#include "coordinator/consistency.h"
#include "runtime/address.h"

struct client;

struct client_options {
	uint8_t version;
	enum wire_compression compression;
	uint64_t timeout_ns; /* For each wait on the server. */
	struct login login;
	struct tls *tls; /* Borrowed; NULL for none. */
};

/** A statement's text, or what client_prepare() gave for it. */
struct client_statement {
	struct slice text;
	struct slice id;
	struct slice result_id;
	const struct reply_column *columns; /* Of its result; NULL if it has none. */
	size_t column_count;
};

struct client_request {
	const struct client_statement *statement;
	enum consistency consistency;
	const struct slice *values;
	size_t value_count;
	bool skip_metadata;
	int32_t page_size; /* 0: no paging. */
	struct slice paging_state;
	int64_t timestamp;    /* 0: the server's. */
	bool is_local_serial; /* For its conditions. */
};

/** Yields. */
MUST_USE struct error *client_connect(struct arena *arena, struct address server,
				      const struct client_options *options, struct client **client);
/** Make client_receive() fail, now and from now on. */
void client_shutdown(struct client *client);
/** For SCOPED(); it may be NULL. Yields. */
void client_close(struct client **client);

/* One request at a time. What they give lives in @arena, and an ERROR is returned. They yield. */

MUST_USE struct error *client_prepare(struct client *client, struct arena *arena,
				      struct client_statement *statement);
MUST_USE struct error *client_call(struct client *client, struct arena *arena,
				   const struct client_request *request, struct reply *reply);

/* Many requests at a time. */

/** Queue @request until the next flush. */
void client_put(struct client *client, int16_t stream, const struct client_request *request);
/** Likewise, as one unlogged batch: their prepared statements and values, at the first's level. */
void client_put_batch(struct client *client, int16_t stream,
		      const struct client_request *const *requests, size_t count);
/** Start to send what is queued. Never yields. */
void client_flush(struct client *client);
/** The next reply, valid until the next call. Flushes before it waits. One fiber only. Yields. */
MUST_USE struct error *client_receive(struct client *client, struct arena *arena,
				      struct reply *reply);

/** Read a consistency level's name, in either case. */
MUST_USE bool client_parse_consistency(const char *name, enum consistency *consistency);
