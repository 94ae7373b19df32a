#include "native/exchange.h"

#include "base/prefetch.h"
#include "cql/parser.h"
#include "native/login.h"
#include "native/message.h"
#include "native/response.h"
#include "native/wire/compression.h"
#include "native/wire/notation.h"
#include "query/access/login.h"
#include "query/service.h"
#include "query/tracing.h"

/* Rows below this size are sent whatever the backlog; the protocol's ceiling is the other. */
#define SMALL_RESULT_BYTES (4 * KIB)
#define RESULT_BYTES_MAX GIB
/* A request counts as the size of its body, unless it takes more than this in memory. */
#define USUAL_COPIES 4
#define USUAL_EXTRA_BYTES (16 * KIB)

struct exchange {
	struct exchange *next_idle;
	struct arena arena;
	struct connection *connection;
	struct envelope envelope;
	struct client_message message;
	struct request request;
	size_t counted_bytes; /* In the shard's request_bytes. */
	/* Held until the response is written, since an error or a warning may borrow from them. */
	struct prepared **statements;
	size_t statement_count;
	size_t plan_bytes; /* Of those that were planned for this request alone. */
	struct trace trace;
	const char *traced_as; /* NULL unless the trace is open. */
};

static struct buffer *
output(struct exchange *exchange)
{
	return &exchange->connection->encoder.envelopes;
}

static NOINLINE void
begin_trace(struct exchange *exchange)
{
	static const char *const descriptions[] = {
		[OPCODE_QUERY] = "Execute CQL3 query",
		[OPCODE_PREPARE] = "Preparing CQL3 query",
		[OPCODE_EXECUTE] = "Execute CQL3 prepared query",
		[OPCODE_BATCH] = "Execute batch of CQL3 queries",
	};
	uint8_t opcode = exchange->envelope.opcode;
	exchange->traced_as = opcode < ARRAY_SIZE(descriptions) ? descriptions[opcode] : NULL;
	if (exchange->traced_as != NULL)
		trace_begin(&exchange->trace);
}

/* Before the response, so that the client finds the trace whole. Yields. */
static NOINLINE void
finish_trace(struct exchange *exchange)
{
	uint8_t opcode = exchange->envelope.opcode;
	struct traced_command command = {
		.description = exchange->traced_as,
		.text = opcode == OPCODE_EXECUTE ? SLICE_NULL : exchange->message.text_or_id,
		.prepared = opcode == OPCODE_BATCH ? NULL : exchange->statements[0],
		.has_consistency = opcode != OPCODE_PREPARE,
	};
	exchange->traced_as = NULL;
	tracing_finish(exchange->connection->shard->service, &exchange->request, &exchange->trace,
		       &command);
}

static size_t
begin_response(struct exchange *exchange, enum opcode opcode)
{
	if (unlikely(exchange->traced_as != NULL))
		finish_trace(exchange);
	uint8_t flags = response_flags(&exchange->request);
	size_t body_at = connection_begin(exchange->connection, &exchange->envelope, opcode, flags);
	if (unlikely(flags != 0))
		response_put_preamble(output(exchange), &exchange->request);
	return body_at;
}

/* A client that does not read may not hold more than the shard's budget in results. */
static struct error *
check_room_for_rows(struct exchange *exchange, size_t size)
{
	struct connection *connection = exchange->connection;
	if (size > RESULT_BYTES_MAX)
		return error_invalid(&exchange->arena,
				     "The result of %zu bytes is too big for one response; ask for "
				     "smaller pages",
				     size);
	if (shard_is_crowded(connection->shard, CROWDING_SEVERE))
		return error_new(&exchange->arena, ERROR_OVERLOADED,
				 "Dropped a result of %zu bytes, as clients have yet to read too "
				 "many others",
				 size);
	if (connection->response_bytes > CONNECTION_BACKLOG_BYTES &&
	    connection->shard->response_bytes > connection->shard->budget_bytes)
		return error_new(
			&exchange->arena, ERROR_OVERLOADED,
			"Dropped a result of %zu bytes, as this connection has yet to read "
			"%zu bytes of earlier ones",
			size, connection->response_bytes);
	return NULL;
}

/* @prepared is NULL unless the client holds its metadata. */
static enum rows_metadata
choose_metadata(const struct exchange *exchange, const struct prepared *prepared)
{
	if (prepared == NULL || prepared->result_columns.count == 0)
		return METADATA_FULL;
	const struct client_message *message = &exchange->message;
	if (exchange->envelope.version >= 5 &&
	    !slice_equal(message->result_id,
			 slice_of(prepared->result_id, sizeof(prepared->result_id))))
		return METADATA_CHANGED;
	/* Before version 5 nothing tells whether the client's copy is older than an ALTER. */
	if (exchange->envelope.version < 5 && prepared->result_may_change)
		return METADATA_FULL;
	return message->skip_metadata ? METADATA_OMITTED : METADATA_FULL;
}

static struct error *
send_result(struct exchange *exchange, const struct result *result, const struct prepared *prepared)
{
	struct connection *connection = exchange->connection;
	if (unlikely(result->rows.len > SMALL_RESULT_BYTES))
		TRY(check_room_for_rows(exchange, result->rows.len));
	if (unlikely(result->kind == RESULT_SET_KEYSPACE)) {
		free(connection->keyspace);
		connection->keyspace = xstrdup(result->keyspace);
	}
	struct slice result_id =
		prepared ? slice_of(prepared->result_id, sizeof(prepared->result_id)) : SLICE_NULL;
	size_t body_at = begin_response(exchange, OPCODE_RESULT);
	response_put_result(output(exchange), exchange->envelope.version, result,
			    choose_metadata(exchange, prepared), result_id);
	connection_send(connection, body_at);
	if (unlikely(result->rows.len > SMALL_RESULT_BYTES))
		connection_count_memory(connection);
	return NULL;
}

static struct prepared **
hold_statements(struct exchange *exchange, size_t count)
{
	exchange->statements = arena_array(&exchange->arena, struct prepared *, count);
	exchange->statement_count = count;
	return exchange->statements;
}

static struct error *
look_up(struct exchange *exchange, bool is_prepared, struct slice text_or_id,
	struct prepared **prepared)
{
	struct query_service *service = exchange->connection->shard->service;
	if (is_prepared)
		return query_find(service, &exchange->request, text_or_id, prepared);
	TRY(query_plan(service, &exchange->request, text_or_id, prepared));
	exchange->plan_bytes += prepared_bytes(*prepared);
	return exchange->plan_bytes > CQL_MEMORY_BYTES_MAX ? cql_too_large(&exchange->arena) : NULL;
}

static struct error *
run_statement(struct exchange *exchange, bool is_prepared)
{
	struct prepared **held = hold_statements(exchange, 1);
	TRY(look_up(exchange, is_prepared, exchange->message.text_or_id, held));
	struct result result = {0};
	TRY(query_execute(exchange->connection->shard->service, &exchange->request, *held,
			  &result));
	return send_result(exchange, &result, is_prepared ? *held : NULL);
}

static struct error *
run_prepare(struct exchange *exchange)
{
	struct prepared **held = hold_statements(exchange, 1);
	TRY(query_prepare(exchange->connection->shard->service, &exchange->request,
			  exchange->message.text_or_id, held));
	size_t body_at = begin_response(exchange, OPCODE_RESULT);
	response_put_prepared(output(exchange), exchange->envelope.version, *held);
	connection_send(exchange->connection, body_at);
	return NULL;
}

static struct error *
run_batch(struct exchange *exchange)
{
	const struct client_message *message = &exchange->message;
	size_t count = message->statement_count;
	struct prepared **held = hold_statements(exchange, count);
	struct batch_entry *entries = arena_array(&exchange->arena, struct batch_entry, count);
	for (size_t i = 0; i < count; i++) {
		const struct message_statement *statement = &message->statements[i];
		TRY(look_up(exchange, statement->is_prepared, statement->text_or_id, &held[i]));
		entries[i] =
			(struct batch_entry){held[i], statement->values, statement->value_count};
		fiber_maybe_yield();
	}
	struct result result = {0};
	TRY(query_execute_batch(exchange->connection->shard->service, &exchange->request,
				message->batch_kind, entries, count, &result));
	return send_result(exchange, &result, NULL);
}

static void
send_ready(struct exchange *exchange)
{
	connection_send(exchange->connection, begin_response(exchange, OPCODE_READY));
}

static void
run_startup(struct exchange *exchange)
{
	struct connection *connection = exchange->connection;
	bool needs_login = access_requires_login(connection->shard->service->access);
	size_t body_at = begin_response(exchange, needs_login ? OPCODE_AUTHENTICATE : OPCODE_READY);
	if (needs_login)
		wire_put_string(output(exchange), AUTHENTICATOR_NAME);
	connection_send(connection, body_at);
	connection->stage = needs_login ? STAGE_AWAITING_LOGIN : STAGE_READY;
	connection->version = exchange->envelope.version;
	struct slice options = exchange->message.options;
	if (options.len <= CONNECTION_OPTIONS_BYTES_MAX)
		buffer_set(&connection->options, options);
	connection->decoder.format = (struct wire_format){
		.framed = connection->version >= PROTOCOL_FIRST_FRAMED_VERSION,
		.compression = exchange->message.compression,
	};
	wire_encoder_set_format(&connection->encoder, connection->decoder.format);
}

static void
run_options(struct exchange *exchange)
{
	size_t body_at = begin_response(exchange, OPCODE_SUPPORTED);
	response_put_supported(output(exchange));
	connection_send(exchange->connection, body_at);
}

static struct error *
run_login(struct exchange *exchange)
{
	TRY(connection_log_in(exchange->connection, &exchange->arena, exchange->message.token));
	size_t body_at = begin_response(exchange, OPCODE_AUTH_SUCCESS);
	wire_put_bytes(output(exchange), SLICE_NULL);
	connection_send(exchange->connection, body_at);
	return NULL;
}

static struct error *
check_order(struct exchange *exchange)
{
	static const char *const expectations[] = {
		[STAGE_AWAITING_STARTUP] = "expecting STARTUP or OPTIONS",
		[STAGE_AWAITING_LOGIN] = "expecting SASL_RESPONSE",
		[STAGE_CHECKING_LOGIN] = "a login is under way",
		[STAGE_READY] = "the connection is already initialized",
	};
	uint8_t opcode = exchange->envelope.opcode;
	enum connection_stage stage = exchange->connection->stage;
	enum connection_stage its_stage = opcode == OPCODE_STARTUP	   ? STAGE_AWAITING_STARTUP
					  : opcode == OPCODE_AUTH_RESPONSE ? STAGE_AWAITING_LOGIN
									   : STAGE_READY;
	if (likely(stage == its_stage) || opcode == OPCODE_OPTIONS)
		return NULL;
	return error_new(&exchange->arena, ERROR_PROTOCOL, "Unexpected message %s, %s",
			 message_name(opcode), expectations[stage]);
}

static struct error *
dispatch(struct exchange *exchange)
{
	TRY(message_parse(&exchange->envelope, &exchange->message, &exchange->request));
	TRY(check_order(exchange));
	if (unlikely(exchange->request.tracing))
		begin_trace(exchange);
	switch (exchange->envelope.opcode) {
	case OPCODE_EXECUTE:
	case OPCODE_QUERY:
		return run_statement(exchange, exchange->envelope.opcode == OPCODE_EXECUTE);
	case OPCODE_PREPARE:
		return run_prepare(exchange);
	case OPCODE_BATCH:
		return run_batch(exchange);
	case OPCODE_STARTUP:
		run_startup(exchange);
		return NULL;
	case OPCODE_AUTH_RESPONSE:
		return run_login(exchange);
	case OPCODE_OPTIONS:
		run_options(exchange);
		return NULL;
	case OPCODE_REGISTER:
		exchange->connection->event_types |= exchange->message.event_types;
		send_ready(exchange);
		return NULL;
	default:
		UNREACHABLE();
	}
}

/* Take from the connection what may change or vanish while the request waits. */
static struct error *
detach(struct exchange *exchange)
{
	struct connection *connection = exchange->connection;
	struct arena *arena = &exchange->arena;
	/* A prepared statement has its keyspace already. */
	bool needs_keyspace = connection->keyspace && exchange->envelope.opcode != OPCODE_EXECUTE;
	exchange->message = (struct client_message){0};
	exchange->request = (struct request){
		.arena = arena,
		.keyspace = needs_keyspace ? arena_strdup(arena, connection->keyspace) : NULL,
		.caller = connection->caller,
		.client_address = address_bytes(&connection->peer),
		.client_has_left = &connection->input_ended,
		.now = clock_wall_us() / 1000000,
	};
	uint8_t version = exchange->envelope.version;
	if (unlikely(version != connection->version && connection->version != 0)) {
		exchange->envelope.version = connection->version;
		return error_new(arena, ERROR_PROTOCOL,
				 "Invalid message version. Got %u but previous messages on this "
				 "connection had version %u",
				 version, connection->version);
	}
	return envelope_unpack(arena, connection->decoder.format,
			       connection->shard->request_bytes_max, &exchange->envelope);
}

static void
send_error(struct exchange *exchange, const struct error *error)
{
	TRACE("Failed: %s", error->message);
	size_t body_at = begin_response(exchange, OPCODE_ERROR);
	response_put_error(output(exchange), exchange->envelope.version, error);
	connection_send(exchange->connection, body_at);
	shard_count_error(exchange->connection->shard, error);
}

static void
run_exchange(void *arg)
{
	struct exchange *exchange = arg;
	struct connection *connection = exchange->connection;
	struct native_shard *shard = connection->shard;
	struct error *error = detach(exchange);
	exchange->counted_bytes = exchange->envelope.body.len;
	connection->requests_in_flight++;
	shard->requests_in_flight++;
	shard->request_bytes += exchange->counted_bytes;
	shard->requests_total++;
	connection->requests_total++;

	if (likely(error == NULL))
		error = dispatch(exchange);
	if (unlikely(error != NULL))
		send_error(exchange, error);
	while (exchange->statement_count > 0)
		prepared_release(&exchange->statements[--exchange->statement_count]);
	exchange->plan_bytes = 0;

	/* The intake learns of this when the response leaves. */
	connection->requests_in_flight--;
	shard->requests_in_flight--;
	shard->request_bytes -= exchange->counted_bytes;
	if (unlikely(!wait_queue_is_empty(&shard->room_freed)))
		wait_queue_wake_all(&shard->room_freed);
	arena_reset(&exchange->arena);
	exchange->next_idle = shard->idle_exchanges;
	shard->idle_exchanges = exchange;
}

/* While hundreds of requests wait, the next ones take memory that has left the CPU's cache. */
static inline void
prefetch_idle_exchanges(const struct exchange *next)
{
	if (next == NULL)
		return;
	prefetch_bytes(next->arena.next, 12 * CACHE_LINE_BYTES);
	prefetch_bytes(next->next_idle, offsetof(struct exchange, trace));
}

void
exchange_start(struct connection *connection, const struct envelope *envelope)
{
	struct native_shard *shard = connection->shard;
	struct exchange *exchange = shard->idle_exchanges;
	if (likely(exchange != NULL))
		shard->idle_exchanges = exchange->next_idle;
	else
		exchange = xcalloc(1, sizeof(*exchange));
	prefetch_idle_exchanges(shard->idle_exchanges);
	exchange->connection = connection;
	exchange->envelope = *envelope;
	fiber_start(run_exchange, exchange);

	/*
	 * A short request can make a long write. Its arena is small again if it has ended, and no
	 * other shard has it yet if it has not, as mail leaves only after this fiber yields.
	 */
	size_t held = exchange->arena.bytes_held + exchange->plan_bytes;
	if (unlikely(held > USUAL_COPIES * exchange->counted_bytes + USUAL_EXTRA_BYTES)) {
		shard->request_bytes += held - exchange->counted_bytes;
		exchange->counted_bytes = held;
	}
}

void
exchange_free_idle(struct native_shard *shard)
{
	while (shard->idle_exchanges != NULL) {
		struct exchange *exchange = shard->idle_exchanges;
		shard->idle_exchanges = exchange->next_idle;
		arena_free(&exchange->arena);
		free(exchange);
	}
}
