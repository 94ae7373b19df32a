#include "cli/client/reply.h"

#include "native/wire/notation.h"
#include "types/type_codec.h"

static void
read_preamble(struct arena *arena, struct reader *reader, uint8_t flags, struct reply *reply)
{
	if (flags & ENVELOPE_TRACING)
		reader_bytes(reader, 16);
	if (flags & ENVELOPE_WARNINGS)
		for (size_t left = wire_read_count(reader, 2); left > 0; left--)
			vec_push(arena, &reply->warnings,
				 arena_string(arena, wire_read_short_bytes(reader)));
	if (flags & ENVELOPE_CUSTOM_PAYLOAD)
		for (size_t left = wire_read_count(reader, 6); left > 0; left--) {
			wire_read_short_bytes(reader);
			wire_read_bytes(reader);
		}
}

static void
read_columns(struct arena *arena, struct reader *reader, uint32_t flags, struct reply *reply)
{
	if (reply->column_count > reader_left(reader)) {
		reader_fail(reader);
		return;
	}
	struct reply_column *columns = arena_array(arena, struct reply_column, reply->column_count);
	if (flags & ROWS_ONE_TABLE) {
		wire_read_short_bytes(reader);
		wire_read_short_bytes(reader);
	}
	for (size_t i = 0; i < reply->column_count; i++) {
		if (!(flags & ROWS_ONE_TABLE)) {
			wire_read_short_bytes(reader);
			wire_read_short_bytes(reader);
		}
		columns[i].name = arena_string(arena, wire_read_short_bytes(reader));
		columns[i].type = type_read_option(arena, reader);
	}
	reply->columns = columns;
}

static void
read_rows(struct arena *arena, struct reader *reader, struct reply *reply)
{
	uint32_t flags = reader_be32(reader);
	reply->column_count = reader_be32(reader);
	if (flags & ROWS_MORE_PAGES)
		reply->paging_state = wire_read_bytes(reader);
	if (flags & ROWS_METADATA_CHANGED)
		reply->result_id = wire_read_short_bytes(reader);
	if (!(flags & ROWS_NO_METADATA))
		read_columns(arena, reader, flags, reply);
	reply->row_count = reader_be32(reader);
	if (reply->row_count * MAX(reply->column_count, 1) > reader_left(reader) / 4)
		reader_fail(reader);
	reply->rows = reader_bytes(reader, reader_left(reader));
}

static void
read_prepared(struct arena *arena, struct reader *reader, unsigned version, struct reply *reply)
{
	reply->statement_id = wire_read_short_bytes(reader);
	if (version >= 5)
		reply->result_id = wire_read_short_bytes(reader);
	uint32_t flags = reader_be32(reader);
	struct reply markers = {.column_count = reader_be32(reader)};
	if (version >= 4)
		reader_bytes(reader, 2 * (size_t)reader_be32(reader));
	read_columns(arena, reader, flags, &markers);

	flags = reader_be32(reader);
	reply->column_count = reader_be32(reader);
	if (!(flags & ROWS_NO_METADATA))
		read_columns(arena, reader, flags, reply);
}

struct error *
reply_parse(struct arena *arena, const struct envelope *envelope, struct reply *reply)
{
	*reply = (struct reply){.stream = envelope->stream, .opcode = envelope->opcode};
	struct reader reader = reader_of(envelope->body);
	read_preamble(arena, &reader, envelope->flags, reply);
	if (envelope->opcode == OPCODE_ERROR) {
		enum error_code code = reader_be32(&reader);
		struct slice message = wire_read_short_bytes(&reader);
		reply->error = arena_new(arena, struct error);
		*reply->error = (struct error){code, arena_string(arena, message)};
	} else if (envelope->opcode == OPCODE_RESULT) {
		reply->kind = reader_be32(&reader);
		if (reply->kind == WIRE_RESULT_ROWS)
			read_rows(arena, &reader, reply);
		else if (reply->kind == WIRE_RESULT_PREPARED)
			read_prepared(arena, &reader, envelope->version, reply);
	}
	if (reader.failed || !envelope->is_response)
		return error_new(arena, ERROR_PROTOCOL,
				 "the server sent a malformed message of opcode %u and %zu bytes",
				 envelope->opcode, envelope->body.len);
	return NULL;
}

struct error *
reply_values(struct arena *arena, const struct reply *reply, size_t column_count,
	     const struct slice **values)
{
	size_t count = reply->row_count * reply->column_count;
	struct slice *read = arena_alloc(arena, count * sizeof(*read));
	struct reader reader = reader_of(reply->rows);
	for (size_t i = 0; i < count; i++)
		read[i] = wire_read_bytes(&reader);
	*values = read;
	if (reader.failed || reply->column_count != column_count)
		return error_new(arena, ERROR_PROTOCOL, "the server sent malformed rows");
	return NULL;
}
