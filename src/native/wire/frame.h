/*
 * frame.h: the checksummed frames that carry envelopes from version 5 on. Little-endian:
 *
 *   plain:  17 bits length, 1 bit self-contained, 6 unused                   CRC24, payload, CRC32
 *   lz4:    17 bits length, 17 bits plain length, 1 self-contained, 5 unused CRC24, payload, CRC32
 *
 * A self-contained payload is whole envelopes; any other is a piece of one. A plain length of 0
 * means that the payload was left uncompressed.
 */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "native/wire/protocol.h"

enum {
	FRAME_PAYLOAD_MAX = (1 << 17) - 1
};

struct frame {
	size_t size; /* On the wire. Until the header is complete, the header's size. */
	bool self_contained;
	struct slice payload; /* Null until all of the frame is there. */
};

void frame_put(struct buffer *out, enum wire_compression compression, bool self_contained,
	       struct slice payload);
/** Read the frame at the start of @bytes. The payload lies in them or in @scratch. */
MUST_USE struct error *frame_read(struct arena *arena, enum wire_compression compression,
				  struct slice bytes, struct buffer *scratch, struct frame *frame);
