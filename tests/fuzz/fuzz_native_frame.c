/*
 * fuzz_native_frame.c: a client's bytes, through the decoder and the parser of requests.
 *
 * The first byte picks the format and the second the size of each read. In the formats that wrap,
 * the input is cut into frames with right checksums, which the fuzzer could not find by itself.
 */
#include "native/message.h"
#include "native/response.h"
#include "native/wire/compression.h"
#include "native/wire/decoder.h"
#include "native/wire/frame.h"
#include "native/wire/notation.h"

#define BODY_BYTES_MAX KIB

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct {
	struct wire_format format;
	bool wraps;
} modes[] = {
	{{false, WIRE_UNCOMPRESSED}}, {{false, WIRE_LZ4}}, {{false, WIRE_SNAPPY}},
	{{true, WIRE_UNCOMPRESSED}},  {{true, WIRE_LZ4}},  {{true, WIRE_UNCOMPRESSED}, true},
	{{true, WIRE_LZ4}, true},
};

/* Two bytes before each payload give its length and, in the top bit, that it is a piece. */
static struct slice
wrap_in_frames(struct arena *arena, enum wire_compression compression, struct reader input)
{
	struct buffer frames = buffer_in(arena);
	while (reader_left(&input) > 0) {
		uint16_t header = reader_be16(&input);
		size_t length = MIN(header & 0x7fffU, reader_left(&input));
		frame_put(&frames, compression, header < 0x8000, reader_bytes(&input, length));
	}
	return buffer_slice(&frames);
}

/* Whatever a client sent, it must be able to read the complaint. */
static void
check_complaint(struct arena *arena, const struct error *error)
{
	struct buffer body = buffer_in(arena);
	response_put_error(&body, PROTOCOL_VERSION_MAX, error);
	struct reader reader = reader_of(buffer_slice(&body));
	uint32_t code = reader_be32(&reader);
	struct slice text = wire_read_short_bytes(&reader);
	ASSERT(code == ERROR_PROTOCOL || code == ERROR_INVALID);
	ASSERT(reader_finished(&reader) && text.len > 0 && wire_text_prefix(text) == text.len);
}

/* Copying lets the sanitizer see whether the slices are sound. */
static void
copy_all(struct arena *arena, const struct slice *slices, size_t count)
{
	for (size_t i = 0; slices != NULL && i < count; i++)
		arena_copy(arena, slices[i]);
}

static struct error *
parse(struct arena *arena, struct wire_format format, struct envelope *envelope)
{
	ASSERT(envelope->body.len <= BODY_BYTES_MAX);
	TRY(envelope_unpack(arena, format, BODY_BYTES_MAX, envelope));
	struct request request = {.arena = arena};
	struct client_message message = {0};
	TRY(message_parse(envelope, &message, &request));
	ASSERT(request.consistency < CONSISTENCY_COUNT);
	copy_all(arena, request.values, request.value_count);
	copy_all(arena, request.names, request.value_count);
	copy_all(arena, (struct slice[]){message.text_or_id, request.paging_state}, 2);
	for (size_t i = 0; i < message.statement_count; i++)
		copy_all(arena, message.statements[i].values, message.statements[i].value_count);
	return NULL;
}

static struct error *
decode(struct arena *arena, struct wire_format format, struct slice bytes, size_t step)
{
	SCOPED(wire_decoder_free)
	struct wire_decoder decoder = {.format = format, .body_bytes_max = BODY_BYTES_MAX};
	for (;;) {
		struct envelope envelope;
		enum wire_decoded decoded;
		TRY(wire_decoder_next(&decoder, arena, &envelope, &decoded));
		struct error *error =
			decoded == WIRE_ENVELOPE ? parse(arena, format, &envelope) : NULL;
		if (error != NULL)
			check_complaint(arena, error);
		if (decoded != WIRE_NEED_MORE)
			continue;
		if (bytes.len == 0)
			return NULL;
		size_t capacity;
		uint8_t *space = wire_decoder_space(&decoder, &capacity);
		size_t count = MIN(MIN(step, capacity), bytes.len);
		memcpy(space, bytes.ptr, count);
		wire_decoder_received(&decoder, count);
		bytes = slice_skip(bytes, count);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct reader input = reader_of(slice_of(data, size));
	size_t mode = reader_u8(&input) % ARRAY_SIZE(modes);
	size_t step = reader_u8(&input);
	struct wire_format format = modes[mode].format;
	struct slice bytes = modes[mode].wraps ? wrap_in_frames(&arena, format.compression, input)
					       : reader_bytes(&input, reader_left(&input));
	struct error *error = decode(&arena, format, bytes, step ? step : SIZE_MAX);
	if (error != NULL)
		check_complaint(&arena, error);
	return 0;
}
