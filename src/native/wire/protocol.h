/* protocol.h: the numbers of the CQL native protocol, versions 3 to 5. */
#pragma once
#include "base/slice.h"

enum {
	PROTOCOL_VERSION_MIN = 3,
	PROTOCOL_VERSION_MAX = 5,
	PROTOCOL_FIRST_FRAMED_VERSION = 5,
	PROTOCOL_PORT = 9042,
	EVENT_STREAM = -1,
};

enum opcode {
	OPCODE_ERROR = 0x00,
	OPCODE_STARTUP = 0x01,
	OPCODE_READY = 0x02,
	OPCODE_AUTHENTICATE = 0x03,
	OPCODE_OPTIONS = 0x05,
	OPCODE_SUPPORTED = 0x06,
	OPCODE_QUERY = 0x07,
	OPCODE_RESULT = 0x08,
	OPCODE_PREPARE = 0x09,
	OPCODE_EXECUTE = 0x0A,
	OPCODE_REGISTER = 0x0B,
	OPCODE_EVENT = 0x0C,
	OPCODE_BATCH = 0x0D,
	OPCODE_AUTH_RESPONSE = 0x0F,
	OPCODE_AUTH_SUCCESS = 0x10,
};

enum envelope_flag {
	ENVELOPE_COMPRESSED = 0x01,
	ENVELOPE_TRACING = 0x02,
	ENVELOPE_CUSTOM_PAYLOAD = 0x04,
	ENVELOPE_WARNINGS = 0x08,
};

enum parameter_flag {
	PARAMETER_VALUES = 0x01,
	PARAMETER_SKIP_METADATA = 0x02,
	PARAMETER_PAGE_SIZE = 0x04,
	PARAMETER_PAGING_STATE = 0x08,
	PARAMETER_SERIAL_CONSISTENCY = 0x10,
	PARAMETER_TIMESTAMP = 0x20,
	PARAMETER_VALUE_NAMES = 0x40,
	PARAMETER_KEYSPACE = 0x80,
	PARAMETER_NOW_IN_SECONDS = 0x100,
};

enum {
	PREPARE_WITH_KEYSPACE = 0x01
};

enum wire_result {
	WIRE_RESULT_VOID = 1,
	WIRE_RESULT_ROWS = 2,
	WIRE_RESULT_SET_KEYSPACE = 3,
	WIRE_RESULT_PREPARED = 4,
	WIRE_RESULT_SCHEMA_CHANGE = 5,
};

enum rows_flag {
	ROWS_ONE_TABLE = 0x01,
	ROWS_MORE_PAGES = 0x02,
	ROWS_NO_METADATA = 0x04,
	ROWS_METADATA_CHANGED = 0x08,
};

/** A request, response or event. On the wire: version, flags, stream, opcode, length, body. */
struct envelope {
	uint8_t version;
	bool is_response;
	uint8_t flags;
	uint8_t opcode;
	int16_t stream;
	struct slice body;
};

enum {
	ENVELOPE_HEADER_BYTES = 9,
	ENVELOPE_STREAM_AT = 2,
	ENVELOPE_OPCODE_AT = 4,
	ENVELOPE_RESPONSE_BIT = 0x80,
	ENVELOPE_LENGTH_AT = 5,
};

enum wire_compression {
	WIRE_UNCOMPRESSED,
	WIRE_LZ4,
	WIRE_SNAPPY,
};

/** What STARTUP settles. Zeroed, it is the format in which a connection begins. */
struct wire_format {
	bool framed; /* Envelopes travel in frames, and it is the frames that are compressed. */
	enum wire_compression compression;
};
