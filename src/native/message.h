/* message.h: the bodies of requests. It does no I/O. */
#pragma once
#include "native/wire/protocol.h"
#include "query/query.h"

enum event_type {
	EVENT_TOPOLOGY_CHANGE,
	EVENT_STATUS_CHANGE,
	EVENT_SCHEMA_CHANGE,
	EVENT_TYPE_COUNT,
};

const char *event_type_name(enum event_type type);

/** One statement of a BATCH. */
struct message_statement {
	bool is_prepared;
	struct slice text_or_id;
	const struct slice *values;
	size_t value_count;
};

/** What a request holds besides that which struct request carries to the query layer. */
struct client_message {
	struct slice text_or_id; /* QUERY, PREPARE and EXECUTE. */
	struct slice result_id;	 /* EXECUTE, from version 5. */
	bool skip_metadata;

	enum query_batch_kind batch_kind;
	const struct message_statement *statements;
	size_t statement_count;

	enum wire_compression compression; /* STARTUP. */
	struct slice options;		   /* STARTUP: its string map, as it came. */
	struct slice token;		   /* AUTH_RESPONSE. */
	unsigned event_types;		   /* REGISTER: a bit for each. */
};

/**
 * Read the unpacked @envelope into the zeroed @message, and into @request, which has an arena and
 * the connection's keyspace and time. Both borrow from the body. Errors name the field and byte.
 */
MUST_USE struct error *message_parse(const struct envelope *envelope,
				     struct client_message *message, struct request *request);
/** NULL unless @opcode is that of a request. */
const char *message_name(uint8_t opcode);
