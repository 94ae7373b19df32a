#include "native/wire/compression.h"

#include <lz4.h>
#include <snappy-c.h>

#include "base/reader.h"

bool
wire_compress(struct buffer *out, enum wire_compression compression, struct slice plain)
{
	if (plain.len < COMPRESSION_WORTHWHILE_BYTES)
		return false;
	size_t length;
	if (compression == WIRE_LZ4) {
		char *block = (char *)buffer_reserve(out, plain.len);
		length = (size_t)LZ4_compress_default((const char *)plain.ptr, block,
						      (int)plain.len, (int)plain.len);
	} else {
		length = snappy_max_compressed_length(plain.len);
		char *block = (char *)buffer_reserve(out, length);
		snappy_status status =
			snappy_compress((const char *)plain.ptr, plain.len, block, &length);
		ASSERT(status == SNAPPY_OK);
	}
	if (length == 0 || length >= plain.len)
		return false;
	out->len += length;
	return true;
}

bool
wire_decompress(enum wire_compression compression, struct slice block, uint8_t *out, size_t length)
{
	const char *input = (const char *)block.ptr;
	if (compression == WIRE_LZ4)
		return LZ4_decompress_safe(input, (char *)out, (int)block.len, (int)length) ==
		       (int)length;
	size_t found = length;
	return snappy_uncompress(input, block.len, (char *)out, &found) == SNAPPY_OK &&
	       found == length;
}

struct error *
envelope_too_big(struct arena *arena, size_t length, size_t body_bytes_max)
{
	return error_invalid(arena,
			     "Request is too big: length %zu exceeds maximum allowed length %zu. "
			     "Split the batch or the value into smaller requests",
			     length, body_bytes_max);
}

/* An lz4 body starts with its plain length; a snappy block carries its own. */
static bool
read_plain_length(enum wire_compression compression, struct slice *block, size_t *length)
{
	if (compression == WIRE_SNAPPY)
		return snappy_uncompressed_length((const char *)block->ptr, block->len, length) ==
		       SNAPPY_OK;
	struct reader reader = reader_of(*block);
	*length = reader_be32(&reader);
	*block = reader_bytes(&reader, reader_left(&reader));
	return !reader.failed;
}

static struct error *
decompress_body(struct arena *arena, enum wire_compression compression, size_t body_bytes_max,
		struct slice *body)
{
	if (compression == WIRE_UNCOMPRESSED)
		return error_new(arena, ERROR_PROTOCOL,
				 "The header's compression flag is set, but STARTUP asked for no "
				 "compression");
	struct slice block = *body;
	size_t length;
	if (read_plain_length(compression, &block, &length)) {
		if (length > body_bytes_max)
			return envelope_too_big(arena, length, body_bytes_max);
		uint8_t *plain = arena_alloc(arena, length);
		if (wire_decompress(compression, block, plain, length)) {
			*body = slice_of(plain, length);
			return NULL;
		}
	}
	return error_new(arena, ERROR_PROTOCOL, "The body of %zu bytes is not valid %s data",
			 body->len, compression == WIRE_LZ4 ? "lz4" : "snappy");
}

struct error *
envelope_unpack(struct arena *arena, struct wire_format format, size_t body_bytes_max,
		struct envelope *envelope)
{
	/* Inside frames the flag means nothing, and some drivers set it. */
	if (unlikely(envelope->flags & ENVELOPE_COMPRESSED) && !format.framed)
		return decompress_body(arena, format.compression, body_bytes_max, &envelope->body);
	envelope->body = arena_copy(arena, envelope->body);
	return NULL;
}
