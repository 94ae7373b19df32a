/* decoder.h: turns the bytes that arrive on a connection into envelopes. It does no I/O. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "native/wire/protocol.h"

/** Zero it and set body_bytes_max. The format may change between envelopes. */
struct wire_decoder {
	struct wire_format format;
	size_t body_bytes_max;
	size_t room_wanted; /* If set, wire_decoder_space() gives about this much or more. */

	struct buffer received;
	size_t consumed;	 /* Of received. */
	uint64_t dropped;	 /* Bytes of the connection before received. */
	bool filled;		 /* The last read took all the room there was. */
	size_t wanted;		 /* Size of the incomplete frame or bare envelope. */
	struct slice payload;	 /* What is left of a self-contained frame. */
	struct buffer plain;	 /* A frame's decompressed payload. */
	struct buffer pieces;	 /* An envelope that spans frames. */
	size_t pieces_size;	 /* Its whole size, once known. */
	size_t bytes_to_discard; /* Of an oversized envelope. */
};

enum wire_decoded {
	WIRE_NEED_MORE,
	WIRE_ENVELOPE,
	WIRE_OVERSIZED, /* Its body has a length and no bytes, and is dropped as it arrives. */
};

void wire_decoder_free(struct wire_decoder *decoder);

/** Keep only the memory that undecoded bytes need. Ends the life of the last envelope. */
void wire_decoder_shrink(struct wire_decoder *decoder);

/**
 * The next envelope, whose body is valid until the next call and may need envelope_unpack(). After
 * an error the stream cannot be followed; @envelope then has the version and stream, if known.
 */
MUST_USE struct error *wire_decoder_next(struct wire_decoder *decoder, struct arena *arena,
					 struct envelope *envelope, enum wire_decoded *decoded);

/** After WIRE_ENVELOPE: the bytes at hand that follow it, which are envelopes as they stand. */
struct slice wire_decoder_ahead(const struct wire_decoder *decoder);
/** Pass over @count of them, which are whole envelopes. */
void wire_decoder_skip(struct wire_decoder *decoder, size_t count);

/* These are for after WIRE_NEED_MORE. */

/** The size of the envelope or frame that has begun to arrive, as far as known. */
size_t wire_decoder_awaited_bytes(const struct wire_decoder *decoder);
/** The version and stream of that envelope; zeros if its header has not come. */
struct envelope wire_decoder_awaited_header(const struct wire_decoder *decoder);
/** Where to receive up to *@capacity bytes. */
uint8_t *wire_decoder_space(struct wire_decoder *decoder, size_t *capacity);
void wire_decoder_received(struct wire_decoder *decoder, size_t count);
