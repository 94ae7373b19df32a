/* encoder.h: collects envelopes and turns them into bytes to send. It does no I/O. */
#pragma once
#include "base/buffer.h"
#include "native/wire/protocol.h"

/** Zeroed, it is ready. */
struct wire_encoder {
	struct wire_format format;
	struct buffer envelopes; /* Whole, and not yet framed or compressed. */
	size_t bare_bytes;	 /* Those of them that came before the format changed. */
	struct buffer sealed;
};

void wire_encoder_free(struct wire_encoder *encoder);
/** Applies to the envelopes that follow. Once only. */
void wire_encoder_set_format(struct wire_encoder *encoder, struct wire_format format);

/** Start an envelope. Append its body to encoder->envelopes, then end it with the result. */
static inline size_t
wire_encoder_begin(struct wire_encoder *encoder, const struct envelope *header)
{
	uint8_t *at = buffer_extend(&encoder->envelopes, ENVELOPE_HEADER_BYTES);
	at[0] = header->version | (header->is_response ? ENVELOPE_RESPONSE_BIT : 0);
	at[1] = header->flags;
	store_be16(at + 2, (uint16_t)header->stream);
	at[4] = header->opcode;
	return encoder->envelopes.len;
}

static inline void
wire_encoder_end(struct wire_encoder *encoder, size_t body_at)
{
	size_t length = encoder->envelopes.len - body_at;
	ASSERT(length <= INT32_MAX);
	store_be32(encoder->envelopes.data + body_at - 4, (uint32_t)length);
}

/** The bytes for all that was collected. More may be collected until the next seal ends them. */
struct slice wire_encoder_seal(struct wire_encoder *encoder);
/** Once the sealed bytes are sent, give back the memory that a burst took. */
void wire_encoder_trim(struct wire_encoder *encoder);
