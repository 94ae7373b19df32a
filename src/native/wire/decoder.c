#include "native/wire/decoder.h"

#include <inttypes.h>

#include "native/wire/frame.h"

/* A quiet connection keeps a small buffer, and a busy one grows into a larger. */
#define RECEIVE_BYTES_MIN (4 * KIB)
#define RECEIVE_BYTES_KEPT (64 * KIB)

void
wire_decoder_free(struct wire_decoder *decoder)
{
	buffer_free(&decoder->received);
	buffer_free(&decoder->plain);
	buffer_free(&decoder->pieces);
	*decoder = (struct wire_decoder){decoder->format, decoder->body_bytes_max};
}

static struct slice
unconsumed(const struct wire_decoder *decoder)
{
	return slice_skip(buffer_slice(&decoder->received), decoder->consumed);
}

static bool
version_is_supported(uint8_t first_byte)
{
	uint8_t version = first_byte & ~ENVELOPE_RESPONSE_BIT;
	return version >= PROTOCOL_VERSION_MIN && version <= PROTOCOL_VERSION_MAX;
}

/* Drivers find a common version by matching the start of this message. */
static struct error *
refuse_version(struct arena *arena, const uint8_t *header, struct envelope *envelope)
{
	envelope->version = header[0] & ~ENVELOPE_RESPONSE_BIT;
	envelope->stream = envelope->version < PROTOCOL_VERSION_MIN
				   ? (int8_t)header[2]
				   : (int16_t)load_be16(header + ENVELOPE_STREAM_AT);
	return error_new(arena, ERROR_PROTOCOL,
			 "Invalid or unsupported protocol version (%u); supported versions are "
			 "(3/v3, 4/v4, 5/v5)",
			 envelope->version);
}

/* Leaves the body with a length and no bytes. */
static inline struct error *
read_header(struct arena *arena, const uint8_t *header, struct envelope *envelope)
{
	if (unlikely(!version_is_supported(header[0])))
		return refuse_version(arena, header, envelope);
	*envelope = (struct envelope){
		.version = header[0] & ~ENVELOPE_RESPONSE_BIT,
		.is_response = header[0] & ENVELOPE_RESPONSE_BIT,
		.flags = header[1],
		.stream = (int16_t)load_be16(header + ENVELOPE_STREAM_AT),
		.opcode = header[ENVELOPE_OPCODE_AT],
		.body.len = load_be32(header + ENVELOPE_LENGTH_AT),
	};
	if (unlikely(envelope->body.len > INT32_MAX))
		return error_new(arena, ERROR_PROTOCOL,
				 "Invalid value for envelope header body length field: %" PRId32,
				 (int32_t)envelope->body.len);
	return NULL;
}

static struct error *
next_bare(struct wire_decoder *decoder, struct arena *arena, struct envelope *envelope,
	  enum wire_decoded *decoded)
{
	if (unlikely(decoder->bytes_to_discard > 0)) {
		size_t count = MIN(decoder->bytes_to_discard, unconsumed(decoder).len);
		decoder->consumed += count;
		decoder->bytes_to_discard -= count;
	}
	struct slice bytes = unconsumed(decoder);
	if (bytes.len < ENVELOPE_HEADER_BYTES) {
		/* Versions 1 and 2 have a shorter header, so a ninth byte may never come. */
		if (bytes.len >= 4 && !version_is_supported(bytes.ptr[0]))
			return refuse_version(arena, bytes.ptr, envelope);
		return NULL;
	}
	TRY(read_header(arena, bytes.ptr, envelope));
	size_t size = ENVELOPE_HEADER_BYTES + envelope->body.len;
	if (unlikely(envelope->body.len > decoder->body_bytes_max)) {
		decoder->bytes_to_discard = size;
		*decoded = WIRE_OVERSIZED;
	} else if (bytes.len < size) {
		decoder->wanted = size;
	} else {
		envelope->body.ptr = bytes.ptr + ENVELOPE_HEADER_BYTES;
		decoder->consumed += size;
		*decoded = WIRE_ENVELOPE;
	}
	return NULL;
}

static struct error *
next_in_payload(struct wire_decoder *decoder, struct arena *arena, struct envelope *envelope,
		enum wire_decoded *decoded)
{
	struct slice payload = decoder->payload;
	size_t size = ENVELOPE_HEADER_BYTES;
	if (payload.len >= size) {
		TRY(read_header(arena, payload.ptr, envelope));
		size += envelope->body.len;
	}
	if (unlikely(payload.len < size))
		return error_new(
			arena, ERROR_PROTOCOL,
			"a self-contained frame ends %zu bytes into an envelope that needs %zu",
			payload.len, size);
	decoder->payload = slice_skip(payload, size);
	if (unlikely(envelope->body.len > decoder->body_bytes_max)) {
		*decoded = WIRE_OVERSIZED;
		return NULL;
	}
	envelope->body.ptr = payload.ptr + ENVELOPE_HEADER_BYTES;
	*decoded = WIRE_ENVELOPE;
	return NULL;
}

static struct error *
piece_overruns(struct arena *arena, size_t excess)
{
	return error_new(arena, ERROR_PROTOCOL,
			 "a frame that is not self-contained runs %zu bytes past its envelope",
			 excess);
}

static struct error *
add_piece(struct wire_decoder *decoder, struct arena *arena, struct slice piece,
	  struct envelope *envelope, enum wire_decoded *decoded)
{
	if (decoder->bytes_to_discard > 0) {
		if (piece.len > decoder->bytes_to_discard)
			return piece_overruns(arena, piece.len - decoder->bytes_to_discard);
		decoder->bytes_to_discard -= piece.len;
		return NULL;
	}
	struct buffer *pieces = &decoder->pieces;
	buffer_put(pieces, piece);
	if (pieces->len < ENVELOPE_HEADER_BYTES)
		return NULL;
	TRY(read_header(arena, pieces->data, envelope));
	size_t size = ENVELOPE_HEADER_BYTES + envelope->body.len;
	if (pieces->len > size)
		return piece_overruns(arena, pieces->len - size);
	if (envelope->body.len > decoder->body_bytes_max) {
		decoder->bytes_to_discard = size - pieces->len;
		*decoded = WIRE_OVERSIZED;
	} else if (pieces->len < size) {
		decoder->pieces_size = size;
		return NULL;
	} else {
		envelope->body.ptr = pieces->data + ENVELOPE_HEADER_BYTES;
		*decoded = WIRE_ENVELOPE;
	}
	pieces->len = decoder->pieces_size = 0;
	return NULL;
}

static struct error *
accept_frame(struct wire_decoder *decoder, struct arena *arena, const struct frame *frame,
	     struct envelope *envelope, enum wire_decoded *decoded)
{
	decoder->consumed += frame->size;
	if (!frame->self_contained)
		return add_piece(decoder, arena, frame->payload, envelope, decoded);
	if (decoder->pieces.len > 0 || decoder->bytes_to_discard > 0)
		return error_new(arena, ERROR_PROTOCOL,
				 "a self-contained frame interrupts an envelope that spans frames");
	decoder->payload = frame->payload;
	return NULL;
}

static struct error *
next_framed(struct wire_decoder *decoder, struct arena *arena, struct envelope *envelope,
	    enum wire_decoded *decoded)
{
	while (decoder->payload.len == 0) {
		struct frame frame;
		TRY(frame_read(arena, decoder->format.compression, unconsumed(decoder),
			       &decoder->plain, &frame));
		if (slice_is_null(frame.payload)) {
			decoder->wanted = frame.size;
			return NULL;
		}
		TRY(accept_frame(decoder, arena, &frame, envelope, decoded));
		if (*decoded != WIRE_NEED_MORE)
			return NULL;
	}
	return next_in_payload(decoder, arena, envelope, decoded);
}

struct error *
wire_decoder_next(struct wire_decoder *decoder, struct arena *arena, struct envelope *envelope,
		  enum wire_decoded *decoded)
{
	*envelope = (struct envelope){0};
	*decoded = WIRE_NEED_MORE;
	decoder->wanted = 0;
	if (!decoder->format.framed)
		return next_bare(decoder, arena, envelope, decoded);
	struct error *error = next_framed(decoder, arena, envelope, decoded);
	if (unlikely(error != NULL))
		return error_prefix(arena, error,
				    "Bad frame near byte %" PRIu64 " of the connection",
				    decoder->dropped + decoder->consumed);
	return NULL;
}

struct slice
wire_decoder_ahead(const struct wire_decoder *decoder)
{
	return decoder->format.framed ? decoder->payload : unconsumed(decoder);
}

void
wire_decoder_skip(struct wire_decoder *decoder, size_t count)
{
	if (!decoder->format.framed)
		decoder->consumed += count;
	else if (count > 0)
		decoder->payload = slice_skip(decoder->payload, count);
}

size_t
wire_decoder_awaited_bytes(const struct wire_decoder *decoder)
{
	return MAX(decoder->wanted, decoder->pieces_size);
}

struct envelope
wire_decoder_awaited_header(const struct wire_decoder *decoder)
{
	struct slice bytes =
		decoder->format.framed ? buffer_slice(&decoder->pieces) : unconsumed(decoder);
	if (bytes.len < ENVELOPE_HEADER_BYTES)
		return (struct envelope){0};
	return (struct envelope){.version = bytes.ptr[0] & ~ENVELOPE_RESPONSE_BIT,
				 .stream = (int16_t)load_be16(bytes.ptr + 2)};
}

/* Move what is not consumed to the start of a buffer of @size bytes. */
static void
drop_consumed(struct wire_decoder *decoder, size_t size)
{
	struct buffer *received = &decoder->received;
	struct slice rest = unconsumed(decoder);
	if (size != received->capacity) {
		struct buffer resized = {.data = size > 0 ? xmalloc(size) : NULL, .capacity = size};
		if (size > 0)
			slice_store(resized.data, rest);
		buffer_free(received);
		*received = resized;
	} else if (decoder->consumed > 0) {
		memmove(received->data, rest.ptr, rest.len);
	}
	received->len = rest.len;
	decoder->dropped += decoder->consumed;
	decoder->consumed = 0;
}

void
wire_decoder_shrink(struct wire_decoder *decoder)
{
	/* A frame's envelopes are decoded where they lie. */
	if (decoder->payload.len > 0)
		return;
	buffer_free(&decoder->plain);
	if (decoder->pieces.len == 0)
		buffer_free(&decoder->pieces);
	/* Much of a long request would be copied again at each read. */
	size_t rest = unconsumed(decoder).len;
	if (rest <= RECEIVE_BYTES_MIN || decoder->wanted == 0)
		drop_consumed(decoder, rest);
}

uint8_t *
wire_decoder_space(struct wire_decoder *decoder, size_t *capacity)
{
	struct buffer *received = &decoder->received;
	struct slice rest = unconsumed(decoder);
	size_t size = MAX(RECEIVE_BYTES_MIN, received->capacity << decoder->filled);
	size = MAX(MAX(MIN(size, RECEIVE_BYTES_KEPT), decoder->room_wanted), decoder->wanted);
	ASSERT(rest.len < size);

	drop_consumed(decoder, size);

	if (decoder->pieces.len == 0 && decoder->pieces.capacity > 0)
		buffer_free(&decoder->pieces);
	if (decoder->plain.capacity > RECEIVE_BYTES_KEPT)
		buffer_free(&decoder->plain);
	*capacity = size - rest.len;
	return received->data + rest.len;
}

void
wire_decoder_received(struct wire_decoder *decoder, size_t count)
{
	decoder->received.len += count;
	ASSERT(decoder->received.len <= decoder->received.capacity);
	decoder->filled = decoder->received.len == decoder->received.capacity;
}
