/* compression.h: the block compressors that a connection may ask for. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "native/wire/protocol.h"

enum {
	COMPRESSION_WORTHWHILE_BYTES = 512 /* Less than this is sent as it is. */
};

/** Append @plain as one block. False, with nothing appended, if that would not save space. */
bool wire_compress(struct buffer *out, enum wire_compression compression, struct slice plain);
/** Whether @block held exactly @length bytes, which are then at @out. */
MUST_USE bool wire_decompress(enum wire_compression compression, struct slice block, uint8_t *out,
			      size_t length);

/** Copy @envelope's body into @arena, decompressing it if its flag says so. */
MUST_USE struct error *envelope_unpack(struct arena *arena, struct wire_format format,
				       size_t body_bytes_max, struct envelope *envelope);
/** Cassandra's refusal of a request of @length bytes. */
MAKES_ERROR struct error *envelope_too_big(struct arena *arena, size_t length,
					   size_t body_bytes_max);
