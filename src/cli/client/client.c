#include "cli/client/client.h"

#include <strings.h>

#include "native/wire/compression.h"
#include "native/wire/decoder.h"
#include "native/wire/encoder.h"
#include "native/wire/notation.h"
#include "runtime/runtime.h"
#include "runtime/tls.h"
#include "types/value.h"

#define REPLY_BYTES_MAX (GIB + MIB)
#define CONNECT_TIMEOUT (10 * SECOND)

enum {
	UNSET_LENGTH = -2,
	BATCH_UNLOGGED = 1,
	BATCH_MEMBER_PREPARED = 1,
};

struct client {
	struct client_options options;
	struct address server;
	struct socket *socket;
	struct wire_encoder encoder;
	struct wire_decoder decoder;
	/* A fiber sends what did not fit at once, so that replies are read meanwhile. */
	struct slice unsent;
	struct wait_group writer;
};

static size_t
begin_request(struct client *client, int16_t stream, enum opcode opcode)
{
	struct envelope header = {
		.version = client->options.version, .opcode = opcode, .stream = stream};
	return wire_encoder_begin(&client->encoder, &header);
}

static void
put_values(struct buffer *out, const struct client_request *request)
{
	const struct slice *values = request->values;
	size_t count = request->value_count, size = sizeof(uint16_t) + count * sizeof(uint32_t);
	for (size_t i = 0; i < count; i++)
		size += values[i].len;
	uint8_t *at = buffer_extend(out, size);
	store_be16(at, (uint16_t)count);
	at += sizeof(uint16_t);
	for (size_t i = 0; i < count; i++) {
		struct slice value = values[i];
		store_be32(at, value_is_unset(value)  ? (uint32_t)UNSET_LENGTH
			       : slice_is_null(value) ? UINT32_MAX
						      : (uint32_t)value.len);
		at = slice_store(at + sizeof(uint32_t), value);
	}
}

static void
put_parameters(struct buffer *out, unsigned version, const struct client_request *request)
{
	uint8_t flags = (request->value_count > 0 ? PARAMETER_VALUES : 0) |
			(request->skip_metadata ? PARAMETER_SKIP_METADATA : 0) |
			(request->page_size > 0 ? PARAMETER_PAGE_SIZE : 0) |
			(slice_is_null(request->paging_state) ? 0 : PARAMETER_PAGING_STATE) |
			(request->is_local_serial ? PARAMETER_SERIAL_CONSISTENCY : 0) |
			(request->timestamp != 0 ? PARAMETER_TIMESTAMP : 0);
	buffer_put_be16(out, request->consistency);
	if (version >= 5)
		buffer_put_be32(out, flags);
	else
		buffer_put_u8(out, flags);
	if (flags & PARAMETER_VALUES)
		put_values(out, request);
	if (flags & PARAMETER_PAGE_SIZE)
		buffer_put_be32(out, (uint32_t)request->page_size);
	if (flags & PARAMETER_PAGING_STATE)
		wire_put_bytes(out, request->paging_state);
	if (flags & PARAMETER_SERIAL_CONSISTENCY)
		buffer_put_be16(out, CONSISTENCY_LOCAL_SERIAL);
	if (flags & PARAMETER_TIMESTAMP)
		buffer_put_be64(out, (uint64_t)request->timestamp);
}

void
client_put(struct client *client, int16_t stream, const struct client_request *request)
{
	const struct client_statement *statement = request->statement;
	struct buffer *out = &client->encoder.envelopes;
	bool prepared = !slice_is_null(statement->id);
	size_t body_at = begin_request(client, stream, prepared ? OPCODE_EXECUTE : OPCODE_QUERY);
	if (prepared)
		wire_put_short_bytes(out, statement->id);
	else
		wire_put_bytes(out, statement->text);
	if (prepared && client->options.version >= 5)
		wire_put_short_bytes(out, statement->result_id);
	put_parameters(out, client->options.version, request);
	wire_encoder_end(&client->encoder, body_at);
}

void
client_put_batch(struct client *client, int16_t stream,
		 const struct client_request *const *requests, size_t count)
{
	struct buffer *out = &client->encoder.envelopes;
	size_t body_at = begin_request(client, stream, OPCODE_BATCH);
	buffer_put_u8(out, BATCH_UNLOGGED);
	buffer_put_be16(out, (uint16_t)count);
	for (size_t i = 0; i < count; i++) {
		buffer_put_u8(out, BATCH_MEMBER_PREPARED);
		wire_put_short_bytes(out, requests[i]->statement->id);
		put_values(out, requests[i]);
	}
	put_parameters(out, client->options.version,
		       &(struct client_request){.consistency = requests[0]->consistency});
	wire_encoder_end(&client->encoder, body_at);
}

static void
send_unsent(void *arg)
{
	struct client *client = arg;
	SCOPED(arena_free) struct arena arena = {0};
	while (client->unsent.len > 0) {
		uint64_t deadline = deadline_after(client->options.timeout_ns);
		if (socket_write(client->socket, &arena, client->unsent, deadline) != NULL) {
			/* The reader reports the end of the connection. */
			socket_shutdown(client->socket);
			return;
		}
		client->unsent = wire_encoder_seal(&client->encoder);
	}
}

void
client_flush(struct client *client)
{
	if (client->unsent.len > 0 || client->encoder.envelopes.len == 0)
		return;
	struct slice bytes = wire_encoder_seal(&client->encoder);
	client->unsent = slice_skip(bytes, socket_try_write(client->socket, bytes));
	if (client->unsent.len > 0)
		wait_group_spawn(&client->writer, FIBER_FOREGROUND, send_unsent, client);
}

static struct error *
receive_bytes(struct client *client, struct arena *arena)
{
	client_flush(client);
	size_t capacity, count;
	uint8_t *space = wire_decoder_space(&client->decoder, &capacity);
	TRY(socket_read(client->socket, arena, space, capacity,
			deadline_after(client->options.timeout_ns), &count));
	if (count == 0)
		return error_os(arena, ECONNRESET, "lost the connection to %s",
				address_format(client->server).text);
	wire_decoder_received(&client->decoder, count);
	return NULL;
}

static struct error *
receive_reply(struct client *client, struct arena *arena, bool keep, struct reply *reply)
{
	struct envelope envelope;
	for (;;) {
		enum wire_decoded decoded;
		TRY(wire_decoder_next(&client->decoder, arena, &envelope, &decoded));
		if (decoded == WIRE_ENVELOPE)
			break;
		if (decoded == WIRE_OVERSIZED)
			return error_new(arena, ERROR_PROTOCOL, "%s sent a reply of %zu bytes",
					 address_format(client->server).text, envelope.body.len);
		TRY(receive_bytes(client, arena));
	}
	if (keep || envelope.flags & ENVELOPE_COMPRESSED)
		TRY(envelope_unpack(arena, client->decoder.format, REPLY_BYTES_MAX, &envelope));
	return reply_parse(arena, &envelope, reply);
}

struct error *
client_receive(struct client *client, struct arena *arena, struct reply *reply)
{
	return receive_reply(client, arena, false, reply);
}

static struct error *
await_answer(struct client *client, struct arena *arena, struct reply *reply)
{
	TRY(receive_reply(client, arena, true, reply));
	return reply->error;
}

struct error *
client_call(struct client *client, struct arena *arena, const struct client_request *request,
	    struct reply *reply)
{
	client_put(client, 0, request);
	return await_answer(client, arena, reply);
}

struct error *
client_prepare(struct client *client, struct arena *arena, struct client_statement *statement)
{
	size_t body_at = begin_request(client, 0, OPCODE_PREPARE);
	wire_put_bytes(&client->encoder.envelopes, statement->text);
	if (client->options.version >= 5)
		buffer_put_be32(&client->encoder.envelopes, 0);
	wire_encoder_end(&client->encoder, body_at);

	struct reply reply;
	TRY(await_answer(client, arena, &reply));
	statement->id = reply.statement_id;
	statement->result_id = reply.result_id;
	statement->columns = reply.columns;
	statement->column_count = reply.column_count;
	return NULL;
}

static struct error *
log_in(struct client *client, struct arena *arena)
{
	const struct login *login = &client->options.login;
	if (login->user == NULL)
		return error_new(arena, ERROR_BAD_CREDENTIALS,
				 "%s requires a login: name a role with --username",
				 address_format(client->server).text);
	struct buffer token = buffer_in(arena);
	buffer_printf(&token, "%c%s%c%s", 0, login->user, 0, login->password);
	size_t body_at = begin_request(client, 0, OPCODE_AUTH_RESPONSE);
	wire_put_bytes(&client->encoder.envelopes, buffer_slice(&token));
	wire_encoder_end(&client->encoder, body_at);
	struct reply reply;
	TRY(await_answer(client, arena, &reply));
	if (reply.opcode != OPCODE_AUTH_SUCCESS)
		return error_new(arena, ERROR_BAD_CREDENTIALS,
				 "%s asks for more than a name and a password",
				 address_format(client->server).text);
	return NULL;
}

static struct error *
start_up(struct client *client, struct arena *arena)
{
	enum wire_compression compression = client->options.compression;
	struct buffer *out = &client->encoder.envelopes;
	size_t body_at = begin_request(client, 0, OPCODE_STARTUP);
	buffer_put_be16(out, compression == WIRE_UNCOMPRESSED ? 1 : 2);
	wire_put_string(out, "CQL_VERSION");
	wire_put_string(out, "3.0.0");
	if (compression != WIRE_UNCOMPRESSED) {
		wire_put_string(out, "COMPRESSION");
		wire_put_string(out, compression == WIRE_LZ4 ? "lz4" : "snappy");
	}
	wire_encoder_end(&client->encoder, body_at);

	/* Cassandra compresses READY already, but does not frame it. */
	client->decoder.format.compression = compression;
	struct reply reply;
	TRY(await_answer(client, arena, &reply));
	client->decoder.format.framed = client->options.version >= PROTOCOL_FIRST_FRAMED_VERSION;
	wire_encoder_set_format(&client->encoder, client->decoder.format);
	return reply.opcode == OPCODE_READY ? NULL : log_in(client, arena);
}

struct error *
client_connect(struct arena *arena, struct address server, const struct client_options *options,
	       struct client **connected)
{
	struct socket *socket;
	uint64_t deadline = deadline_after(MIN(options->timeout_ns, CONNECT_TIMEOUT));
	TRY(socket_connect(arena, NULL, server, deadline, &socket));
	SCOPED(client_close) struct client *client = xmalloc(sizeof(*client));
	*client = (struct client){
		.options = *options,
		.server = server,
		.socket = socket,
		.decoder.body_bytes_max = REPLY_BYTES_MAX,
	};
	TRY(socket_connect_tls(socket, arena, options->tls, deadline_after(options->timeout_ns)));
	TRY(start_up(client, arena));
	*connected = client;
	client = NULL;
	return NULL;
}

void
client_shutdown(struct client *client)
{
	socket_shutdown(client->socket);
}

void
client_close(struct client **closing)
{
	struct client *client = *closing;
	if (client == NULL)
		return;
	socket_shutdown(client->socket);
	wait_group_wait(&client->writer);
	socket_close(client->socket);
	wire_encoder_free(&client->encoder);
	wire_decoder_free(&client->decoder);
	free(client);
	*closing = NULL;
}

bool
client_parse_consistency(const char *name, enum consistency *consistency)
{
	for (*consistency = 0; *consistency < CONSISTENCY_COUNT; ++*consistency)
		if (strcasecmp(name, consistency_name(*consistency)) == 0)
			return true;
	return false;
}
