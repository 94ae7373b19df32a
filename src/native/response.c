#include "native/response.h"

#include "native/wire/notation.h"
#include "native/wire/protocol.h"
#include "types/type_codec.h"

#define CQL_VERSION "3.4.7"

enum {
	WARNINGS_MAX = 100
};

uint8_t
response_flags(const struct request *request)
{
	bool warns = request->warnings.count > 0 && request->protocol_version >= 4;
	return (request->traced ? ENVELOPE_TRACING : 0) | (warns ? ENVELOPE_WARNINGS : 0);
}

static void
put_string_list(struct buffer *out, const char *const *strings, size_t count)
{
	buffer_put_be16(out, (uint16_t)count);
	for (size_t i = 0; i < count; i++)
		wire_put_string(out, strings[i]);
}

void
response_put_preamble(struct buffer *out, const struct request *request)
{
	uint8_t flags = response_flags(request);
	if (flags & ENVELOPE_TRACING)
		buffer_put(out, uuid_slice(&request->trace_id));
	if (flags & ENVELOPE_WARNINGS)
		put_string_list(out, request->warnings.items,
				MIN(request->warnings.count, WARNINGS_MAX));
}

static enum error_code
code_in_version(enum error_code code, unsigned version)
{
	switch (code) {
	case ERROR_READ_FAILURE:
		return version < 4 ? ERROR_READ_TIMEOUT : code;
	case ERROR_WRITE_FAILURE:
		return version < 4 ? ERROR_WRITE_TIMEOUT : code;
	case ERROR_FUNCTION_FAILURE:
		return version < 4 ? ERROR_INVALID : code;
	case ERROR_CAS_WRITE_UNKNOWN:
		return version < 5 ? ERROR_WRITE_TIMEOUT : code;
	default:
		return code;
	}
}

static void
put_failures(struct buffer *out, unsigned version, const struct error *error)
{
	buffer_put_be32(out, (uint32_t)error->failure_count);
	for (size_t i = 0; version >= 5 && i < error->failure_count; i++) {
		buffer_put_u8(out, (uint8_t)error->failures[i].address.len);
		buffer_put(out, error->failures[i].address);
		buffer_put_be16(out, error->failures[i].reason);
	}
}

static void
put_replica_outcome(struct buffer *out, unsigned version, enum error_code code,
		    const struct error *error)
{
	buffer_put_be16(out, error->consistency);
	buffer_put_be32(out, (uint32_t)error->received);
	buffer_put_be32(out, (uint32_t)error->required);
	if (code == ERROR_READ_FAILURE || code == ERROR_WRITE_FAILURE)
		put_failures(out, version, error);
	if (code == ERROR_READ_FAILURE || code == ERROR_READ_TIMEOUT)
		buffer_put_u8(out, error->data_present);
	if (code != ERROR_WRITE_FAILURE && code != ERROR_WRITE_TIMEOUT)
		return;
	const char *write_type = error->write_type ? error->write_type : "SIMPLE";
	if (error->code == ERROR_CAS_WRITE_UNKNOWN)
		write_type = "CAS";
	wire_put_string(out, write_type);
	if (code == ERROR_WRITE_TIMEOUT && version >= 5 && strcmp(write_type, "CAS") == 0)
		buffer_put_be16(out, error->contentions);
}

static void
put_names(struct buffer *out, const struct error *error)
{
	wire_put_string(out, error->keyspace ? error->keyspace : "");
	wire_put_string(out, error->name ? error->name : "");
}

void
response_put_error(struct buffer *out, unsigned version, const struct error *error)
{
	enum error_code code = code_in_version(error->code, version);
	buffer_put_be32(out, code);
	wire_put_string(out, error->message);
	switch (code) {
	case ERROR_UNAVAILABLE:
		buffer_put_be16(out, error->consistency);
		buffer_put_be32(out, (uint32_t)error->required);
		buffer_put_be32(out, (uint32_t)error->received);
		break;
	case ERROR_READ_TIMEOUT:
	case ERROR_WRITE_TIMEOUT:
	case ERROR_READ_FAILURE:
	case ERROR_WRITE_FAILURE:
	case ERROR_CAS_WRITE_UNKNOWN:
		put_replica_outcome(out, version, code, error);
		break;
	case ERROR_FUNCTION_FAILURE:
		put_names(out, error);
		put_string_list(out, error->argument_types, MIN(error->argument_count, UINT16_MAX));
		break;
	case ERROR_ALREADY_EXISTS:
		put_names(out, error);
		break;
	case ERROR_UNPREPARED:
		wire_put_short_bytes(out, error->statement_id);
		break;
	default:
		break;
	}
}

void
response_put_supported(struct buffer *out)
{
	static const char *const cql_versions[] = {CQL_VERSION};
	static const char *const compressions[] = {"lz4", "snappy"};
	static const char *const protocol_versions[] = {"3/v3", "4/v4", "5/v5"};
	buffer_put_be16(out, 3);
	wire_put_string(out, "CQL_VERSION");
	put_string_list(out, cql_versions, ARRAY_SIZE(cql_versions));
	wire_put_string(out, "COMPRESSION");
	put_string_list(out, compressions, ARRAY_SIZE(compressions));
	wire_put_string(out, "PROTOCOL_VERSIONS");
	put_string_list(out, protocol_versions, ARRAY_SIZE(protocol_versions));
}

static bool
same_name(const char *a, const char *b)
{
	return a == b || strcmp(a, b) == 0;
}

static bool
share_a_table(struct column_specs columns)
{
	for (size_t i = 1; i < columns.count; i++)
		if (!same_name(columns.items[i].keyspace, columns.items[0].keyspace) ||
		    !same_name(columns.items[i].table, columns.items[0].table))
			return false;
	return columns.count > 0;
}

static void
put_columns(struct buffer *out, unsigned version, struct column_specs columns, uint32_t flags)
{
	for (size_t i = 0; i < columns.count; i++) {
		const struct column_spec *column = &columns.items[i];
		if (i == 0 || !(flags & ROWS_ONE_TABLE)) {
			wire_put_string(out, column->keyspace);
			wire_put_string(out, column->table);
		}
		wire_put_text(out, column_spec_name(column));
		type_put_option(out, column->type, version);
	}
}

static void
put_variables(struct buffer *out, unsigned version, const struct prepared *prepared)
{
	uint32_t flags = share_a_table(prepared->variables) ? ROWS_ONE_TABLE : 0;
	buffer_put_be32(out, flags);
	buffer_put_be32(out, (uint32_t)prepared->variables.count);
	if (version >= 4) {
		size_t count = flags & ROWS_ONE_TABLE ? prepared->partition_key_count : 0;
		buffer_put_be32(out, (uint32_t)count);
		for (size_t i = 0; i < count; i++)
			buffer_put_be16(out, prepared->partition_key_indexes[i]);
	}
	put_columns(out, version, prepared->variables, flags);
}

void
response_put_prepared(struct buffer *out, unsigned version, const struct prepared *prepared)
{
	buffer_put_be32(out, WIRE_RESULT_PREPARED);
	wire_put_short_bytes(out, slice_of(prepared->id, sizeof(prepared->id)));
	if (version >= 5)
		wire_put_short_bytes(out,
				     slice_of(prepared->result_id, sizeof(prepared->result_id)));
	put_variables(out, version, prepared);

	struct column_specs columns = prepared->result_columns;
	uint32_t flags = share_a_table(columns) ? ROWS_ONE_TABLE : 0;
	buffer_put_be32(out, columns.count > 0 ? flags : ROWS_NO_METADATA);
	buffer_put_be32(out, (uint32_t)columns.count);
	put_columns(out, version, columns, flags);
}

static void
put_rows(struct buffer *out, unsigned version, const struct result *result,
	 enum rows_metadata metadata, struct slice result_id)
{
	uint32_t flags = slice_is_null(result->paging_state) ? 0 : ROWS_MORE_PAGES;
	if (metadata == METADATA_OMITTED)
		flags |= ROWS_NO_METADATA;
	else if (share_a_table(result->columns))
		flags |= ROWS_ONE_TABLE;
	if (metadata == METADATA_CHANGED)
		flags |= ROWS_METADATA_CHANGED;

	uint8_t *at = buffer_extend(out, 12);
	store_be32(at, WIRE_RESULT_ROWS);
	store_be32(at + 4, flags);
	store_be32(at + 8, (uint32_t)result->columns.count);
	if (flags & ROWS_MORE_PAGES)
		wire_put_bytes(out, result->paging_state);
	if (metadata == METADATA_CHANGED)
		wire_put_short_bytes(out, result_id);
	if (metadata != METADATA_OMITTED)
		put_columns(out, version, result->columns, flags);
	at = buffer_extend(out, 4 + result->rows.len);
	store_be32(at, result->row_count);
	slice_store(at + 4, result->rows);
}

void
response_put_schema_change(struct buffer *out, const char *change, const char *target,
			   const char *keyspace, const char *name)
{
	wire_put_string(out, change);
	wire_put_string(out, target);
	wire_put_string(out, keyspace);
	if (strcmp(target, "KEYSPACE") != 0)
		wire_put_string(out, name);
}

void
response_put_result(struct buffer *out, unsigned version, const struct result *result,
		    enum rows_metadata metadata, struct slice result_id)
{
	switch (result->kind) {
	case RESULT_VOID:
		buffer_put_be32(out, WIRE_RESULT_VOID);
		break;
	case RESULT_ROWS:
		put_rows(out, version, result, metadata, result_id);
		break;
	case RESULT_SET_KEYSPACE:
		buffer_put_be32(out, WIRE_RESULT_SET_KEYSPACE);
		wire_put_string(out, result->keyspace);
		break;
	case RESULT_SCHEMA_CHANGE:
		buffer_put_be32(out, WIRE_RESULT_SCHEMA_CHANGE);
		response_put_schema_change(out, result->change, result->target, result->keyspace,
					   result->name);
		break;
	}
}
