#include "native/wire/encoder.h"

#include "native/wire/compression.h"
#include "native/wire/frame.h"

#define BUFFER_BYTES_KEPT (256 * KIB)

void
wire_encoder_free(struct wire_encoder *encoder)
{
	buffer_free(&encoder->envelopes);
	buffer_free(&encoder->sealed);
}

void
wire_encoder_set_format(struct wire_encoder *encoder, struct wire_format format)
{
	ASSERT(!encoder->format.framed && encoder->format.compression == WIRE_UNCOMPRESSED);
	encoder->format = format;
	encoder->bare_bytes = encoder->envelopes.len;
}

static size_t
envelope_size(const uint8_t *header)
{
	return ENVELOPE_HEADER_BYTES + (size_t)load_be32(header + ENVELOPE_LENGTH_AT);
}

static void
put_pieces(struct buffer *out, enum wire_compression compression, struct slice envelope)
{
	while (envelope.len > 0) {
		size_t count = MIN(envelope.len, FRAME_PAYLOAD_MAX);
		frame_put(out, compression, false, slice_of(envelope.ptr, count));
		envelope = slice_skip(envelope, count);
	}
}

/* The bytes of the first envelopes that fit one frame together. */
static size_t
fitting_bytes(struct slice envelopes)
{
	if (envelopes.len <= FRAME_PAYLOAD_MAX)
		return envelopes.len;
	size_t count = 0;
	while (count + envelope_size(envelopes.ptr + count) <= FRAME_PAYLOAD_MAX)
		count += envelope_size(envelopes.ptr + count);
	return count;
}

static void
put_frames(struct buffer *out, enum wire_compression compression, struct slice envelopes)
{
	while (envelopes.len > 0) {
		size_t count = fitting_bytes(envelopes);
		if (count > 0) {
			frame_put(out, compression, true, slice_of(envelopes.ptr, count));
		} else {
			count = envelope_size(envelopes.ptr);
			put_pieces(out, compression, slice_of(envelopes.ptr, count));
		}
		envelopes = slice_skip(envelopes, count);
	}
}

static void
put_compressed(struct buffer *out, enum wire_compression compression, struct slice envelope)
{
	struct slice body = slice_skip(envelope, ENVELOPE_HEADER_BYTES);
	size_t start = out->len;
	buffer_put(out, slice_of(envelope.ptr, ENVELOPE_HEADER_BYTES));
	if (compression == WIRE_LZ4)
		buffer_put_be32(out, (uint32_t)body.len);
	if (wire_compress(out, compression, body)) {
		uint8_t *header = out->data + start;
		header[1] |= ENVELOPE_COMPRESSED;
		store_be32(header + ENVELOPE_LENGTH_AT,
			   (uint32_t)(out->len - start - ENVELOPE_HEADER_BYTES));
	} else {
		out->len = start;
		buffer_put(out, envelope);
	}
}

static void
put_formatted(struct buffer *out, struct wire_format format, struct slice envelopes)
{
	if (format.framed) {
		put_frames(out, format.compression, envelopes);
		return;
	}
	while (envelopes.len > 0) {
		size_t size = envelope_size(envelopes.ptr);
		put_compressed(out, format.compression, slice_of(envelopes.ptr, size));
		envelopes = slice_skip(envelopes, size);
	}
}

struct slice
wire_encoder_seal(struct wire_encoder *encoder)
{
	if (!encoder->format.framed && encoder->format.compression == WIRE_UNCOMPRESSED) {
		struct buffer spare = encoder->sealed;
		encoder->sealed = encoder->envelopes;
		encoder->envelopes = spare;
	} else {
		struct slice envelopes = buffer_slice(&encoder->envelopes);
		buffer_set(&encoder->sealed, slice_of(envelopes.ptr, encoder->bare_bytes));
		put_formatted(&encoder->sealed, encoder->format,
			      slice_skip(envelopes, encoder->bare_bytes));
	}
	encoder->envelopes.len = encoder->bare_bytes = 0;
	if (encoder->envelopes.capacity > BUFFER_BYTES_KEPT)
		buffer_free(&encoder->envelopes);
	return buffer_slice(&encoder->sealed);
}

void
wire_encoder_trim(struct wire_encoder *encoder)
{
	if (encoder->sealed.capacity > BUFFER_BYTES_KEPT)
		buffer_free(&encoder->sealed);
}
