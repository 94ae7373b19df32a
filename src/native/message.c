#include "native/message.h"

#include <strings.h>

#include "native/wire/notation.h"
#include "types/value.h"

struct parser {
	struct reader reader;
	const struct envelope *envelope;
	struct arena *arena;
	const uint8_t *field_at; /* Where the field being read began. */
};

const char *
event_type_name(enum event_type type)
{
	static const char *const names[] = {"TOPOLOGY_CHANGE", "STATUS_CHANGE", "SCHEMA_CHANGE"};
	return names[type];
}

const char *
message_name(uint8_t opcode)
{
	static const char *const names[] = {
		[OPCODE_STARTUP] = "STARTUP", [OPCODE_OPTIONS] = "OPTIONS",
		[OPCODE_QUERY] = "QUERY",     [OPCODE_PREPARE] = "PREPARE",
		[OPCODE_EXECUTE] = "EXECUTE", [OPCODE_REGISTER] = "REGISTER",
		[OPCODE_BATCH] = "BATCH",     [OPCODE_AUTH_RESPONSE] = "AUTH_RESPONSE",
	};
	return opcode < ARRAY_SIZE(names) ? names[opcode] : NULL;
}

MAKES_ERROR PRINTF(2, 3) static struct error *malformed(const struct parser *parser,
							const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *cause = arena_vprintf(parser->arena, format, args);
	va_end(args);
	const struct envelope *envelope = parser->envelope;
	return error_new(parser->arena, ERROR_PROTOCOL, "%s (at byte %td of the %zu-byte %s body)",
			 cause, parser->field_at - envelope->body.ptr, envelope->body.len,
			 message_name(envelope->opcode));
}

/* Store what @read takes from the reader in @target, or return an error that names @field. */
#define READ_FIELD(parser, field, target, read)                                                    \
	do {                                                                                       \
		(parser)->field_at = (parser)->reader.at;                                          \
		(target) = read(&(parser)->reader);                                                \
		if (unlikely((parser)->reader.failed))                                             \
			return malformed(parser, "Not enough bytes to read %s", field);            \
	} while (0)

/* Values, names and statements all take two bytes or more. */
static size_t
read_count(struct reader *reader)
{
	return wire_read_count(reader, 2);
}

static bool
is_word(struct slice text, const char *word)
{
	return text.len == strlen(word) && strncasecmp((const char *)text.ptr, word, text.len) == 0;
}

static struct error *
parse_statement_text(struct parser *parser, struct slice *text)
{
	READ_FIELD(parser, "the statement's text", *text, wire_read_long_string);
	for (struct slice rest = *text;;) {
		rest = slice_skip(rest, wire_text_prefix(rest));
		if (rest.len == 0)
			return NULL;
		if (rest.ptr[0] != '\0') {
			parser->field_at = rest.ptr;
			return malformed(parser, "Cannot decode string as UTF8");
		}
		rest = slice_skip(rest, 1);
	}
}

static struct error *
parse_keyspace(struct parser *parser, struct request *request)
{
	struct slice name;
	READ_FIELD(parser, "the keyspace", name, wire_read_short_bytes);
	if (wire_text_prefix(name) < name.len)
		return malformed(parser, "The keyspace's name has a NUL or is not UTF-8");
	request->keyspace = arena_string(parser->arena, name);
	return NULL;
}

static inline struct error *
parse_value(struct parser *parser, struct slice *value)
{
	struct reader *reader = &parser->reader;
	parser->field_at = reader->at;
	int32_t length = (int32_t)reader_be32(reader);
	if (likely(length >= 0))
		*value = reader_bytes(reader, (size_t)length);
	else if (length == -1 || parser->envelope->version < 4)
		*value = SLICE_NULL;
	else if (length == -2)
		*value = VALUE_UNSET;
	else
		return malformed(parser, "Invalid length %d of a bound value", length);
	if (unlikely(reader->failed))
		return malformed(parser, "Not enough bytes to read a bound value");
	return NULL;
}

/* @names is NULL unless the values have them. */
static inline struct error *
parse_values(struct parser *parser, const struct slice **values, const struct slice **names,
	     size_t *count)
{
	READ_FIELD(parser, "the bound values", *count, read_count);
	struct slice *all = arena_alloc(parser->arena, *count * sizeof(*all) * (names ? 2 : 1));
	*values = all;
	if (names != NULL)
		*names = all + *count;
	for (size_t i = 0; i < *count; i++) {
		if (names != NULL)
			READ_FIELD(parser, "a value's name", all[*count + i],
				   wire_read_short_bytes);
		TRY(parse_value(parser, &all[i]));
	}
	return NULL;
}

static inline struct error *
parse_consistency(struct parser *parser, enum consistency *consistency)
{
	uint16_t code;
	READ_FIELD(parser, "a consistency level", code, reader_be16);
	if (unlikely(code >= CONSISTENCY_COUNT))
		return malformed(parser, "Unknown code %u for a consistency level", code);
	*consistency = code;
	return NULL;
}

static struct error *
parse_parameters(struct parser *parser, struct client_message *message, struct request *request)
{
	TRY(parse_consistency(parser, &request->consistency));
	uint32_t flags;
	if (parser->envelope->version >= 5)
		READ_FIELD(parser, "the flags", flags, reader_be32);
	else
		READ_FIELD(parser, "the flags", flags, reader_u8);
	message->skip_metadata = flags & PARAMETER_SKIP_METADATA;

	if (flags & PARAMETER_VALUES)
		TRY(parse_values(parser, &request->values,
				 flags & PARAMETER_VALUE_NAMES ? &request->names : NULL,
				 &request->value_count));
	if (flags & PARAMETER_PAGE_SIZE) {
		READ_FIELD(parser, "the page size", request->page_size, (int32_t)reader_be32);
		if (request->page_size == 0)
			return malformed(parser, "The page size cannot be 0");
	}
	if (flags & PARAMETER_PAGING_STATE)
		READ_FIELD(parser, "the paging state", request->paging_state, wire_read_bytes);
	if (flags & PARAMETER_SERIAL_CONSISTENCY)
		TRY(parse_consistency(parser, &request->serial_consistency));
	if (flags & PARAMETER_TIMESTAMP) {
		READ_FIELD(parser, "the timestamp", request->timestamp, (int64_t)reader_be64);
		if (request->timestamp == INT64_MIN)
			return malformed(parser, "Out of bound timestamp: it must exceed -2^63");
	}
	if (flags & PARAMETER_KEYSPACE)
		TRY(parse_keyspace(parser, request));
	if (flags & PARAMETER_NOW_IN_SECONDS)
		READ_FIELD(parser, "now_in_seconds", request->now, reader_be32);
	return NULL;
}

static struct error *
parse_execute(struct parser *parser, struct client_message *message, struct request *request)
{
	READ_FIELD(parser, "the statement's id", message->text_or_id, wire_read_short_bytes);
	if (parser->envelope->version >= 5)
		READ_FIELD(parser, "the result metadata id", message->result_id,
			   wire_read_short_bytes);
	return parse_parameters(parser, message, request);
}

static struct error *
parse_prepare(struct parser *parser, struct client_message *message, struct request *request)
{
	TRY(parse_statement_text(parser, &message->text_or_id));
	uint32_t flags = 0;
	if (parser->envelope->version >= 5)
		READ_FIELD(parser, "the flags", flags, reader_be32);
	return flags & PREPARE_WITH_KEYSPACE ? parse_keyspace(parser, request) : NULL;
}

static struct error *
parse_batch_statement(struct parser *parser, struct message_statement *statement)
{
	uint8_t kind;
	READ_FIELD(parser, "a statement's kind", kind, reader_u8);
	if (kind > 1)
		return malformed(parser,
				 "Invalid query kind in BATCH messages. Must be 0 or 1 but got %u",
				 kind);
	statement->is_prepared = kind == 1;
	if (statement->is_prepared)
		READ_FIELD(parser, "a statement's id", statement->text_or_id,
			   wire_read_short_bytes);
	else
		TRY(parse_statement_text(parser, &statement->text_or_id));
	return parse_values(parser, &statement->values, NULL, &statement->value_count);
}

static struct error *
parse_batch(struct parser *parser, struct client_message *message, struct request *request)
{
	READ_FIELD(parser, "the batch type", message->batch_kind, reader_u8);
	if (message->batch_kind > QUERY_BATCH_COUNTER)
		return malformed(parser, "Invalid BATCH message type %u", message->batch_kind);
	READ_FIELD(parser, "the statements", message->statement_count, read_count);
	struct message_statement *statements =
		arena_array(parser->arena, struct message_statement, message->statement_count);
	message->statements = statements;
	for (size_t i = 0; i < message->statement_count; i++)
		TRY(parse_batch_statement(parser, &statements[i]));
	return parse_parameters(parser, message, request);
}

static struct error *
choose_compression(struct parser *parser, struct slice name, enum wire_compression *compression)
{
	if (is_word(name, "lz4"))
		*compression = WIRE_LZ4;
	else if (!is_word(name, "snappy"))
		return malformed(parser, "Unknown compression algorithm: %.*s; use lz4 or snappy",
				 SLICE_PRINT(name));
	else if (parser->envelope->version >= PROTOCOL_FIRST_FRAMED_VERSION)
		return malformed(parser, "Snappy compression is not supported in protocol V5");
	else
		*compression = WIRE_SNAPPY;
	return NULL;
}

/* Drivers state whatever CQL version they like, and options meant for other servers. */
static struct error *
parse_startup(struct parser *parser, struct client_message *message)
{
	bool has_cql_version = false;
	message->options = slice_of(parser->reader.at, reader_left(&parser->reader));
	size_t count;
	READ_FIELD(parser, "the options", count, read_count);
	while (count-- > 0) {
		struct slice name, value;
		READ_FIELD(parser, "an option's name", name, wire_read_short_bytes);
		READ_FIELD(parser, "an option's value", value, wire_read_short_bytes);
		has_cql_version |= is_word(name, "CQL_VERSION");
		if (is_word(name, "COMPRESSION"))
			TRY(choose_compression(parser, value, &message->compression));
	}
	if (!has_cql_version)
		return error_new(parser->arena, ERROR_PROTOCOL,
				 "Missing value CQL_VERSION in STARTUP message");
	return NULL;
}

static struct error *
parse_register(struct parser *parser, struct client_message *message)
{
	size_t count;
	READ_FIELD(parser, "the event types", count, read_count);
	while (count-- > 0) {
		struct slice name;
		READ_FIELD(parser, "an event type", name, wire_read_short_bytes);
		enum event_type type = 0;
		while (type < EVENT_TYPE_COUNT && !is_word(name, event_type_name(type)))
			type++;
		if (type == EVENT_TYPE_COUNT)
			return malformed(parser, "Invalid value '%.*s' for an event type",
					 SLICE_PRINT(name));
		message->event_types |= 1U << type;
	}
	return NULL;
}

/* A custom payload is for a server's plug-ins. Like a stock Cassandra, Manto has none. */
static struct error *
skip_custom_payload(struct parser *parser)
{
	if (parser->envelope->version < 4)
		return malformed(parser, "Received frame with CUSTOM_PAYLOAD flag for native "
					 "protocol version < 4");
	size_t count;
	READ_FIELD(parser, "the custom payload", count, read_count);
	while (count-- > 0) {
		__attribute__((unused)) struct slice ignored;
		READ_FIELD(parser, "a custom payload's key", ignored, wire_read_short_bytes);
		READ_FIELD(parser, "a custom payload's value", ignored, wire_read_bytes);
	}
	return NULL;
}

struct error *
message_parse(const struct envelope *envelope, struct client_message *message,
	      struct request *request)
{
	if (unlikely(envelope->is_response))
		return error_new(request->arena, ERROR_PROTOCOL,
				 "Wrong protocol direction: the version byte marks a response");
	if (unlikely(message_name(envelope->opcode) == NULL))
		return error_new(request->arena, ERROR_PROTOCOL,
				 "Unknown opcode %u in a request's header", envelope->opcode);
	request->protocol_version = envelope->version;
	request->tracing = envelope->flags & ENVELOPE_TRACING;
	request->serial_consistency = CONSISTENCY_SERIAL;
	request->timestamp = INT64_MIN;

	struct parser parser = {reader_of(envelope->body), envelope, request->arena,
				envelope->body.ptr};
	if (unlikely(envelope->flags & ENVELOPE_CUSTOM_PAYLOAD))
		TRY(skip_custom_payload(&parser));
	switch (envelope->opcode) {
	case OPCODE_EXECUTE:
		return parse_execute(&parser, message, request);
	case OPCODE_QUERY:
		TRY(parse_statement_text(&parser, &message->text_or_id));
		return parse_parameters(&parser, message, request);
	case OPCODE_PREPARE:
		return parse_prepare(&parser, message, request);
	case OPCODE_BATCH:
		return parse_batch(&parser, message, request);
	case OPCODE_STARTUP:
		return parse_startup(&parser, message);
	case OPCODE_REGISTER:
		return parse_register(&parser, message);
	case OPCODE_AUTH_RESPONSE:
		READ_FIELD(&parser, "the token", message->token, wire_read_bytes);
		return NULL;
	default:
		return NULL;
	}
}
