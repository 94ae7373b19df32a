#include "native/wire/frame.h"

#include <libdeflate.h>

#include "native/wire/compression.h"

enum {
	LENGTH_BITS = 17,
	CRC24_BYTES = 3,
	CRC32_BYTES = 4,
};

#define CRC24_INITIAL 0x875060
/* The CRC32 of FA 2D 55 CA, the bytes that every payload's checksum starts from. */
#define CRC32_INITIAL 0x44777ed3

/* The remainder of each top nibble by the polynomial 0x1974F0B. */
static const uint32_t crc24_table[16] = {
	0x000000, 0x974f0b, 0xb9d11d, 0x2e9e16, 0xe4ed31, 0x73a23a, 0x5d3c2c, 0xca7327,
	0x5e9569, 0xc9da62, 0xe74474, 0x700b7f, 0xba7858, 0x2d3753, 0x03a945, 0x94e64e,
};

static uint32_t
header_checksum(const uint8_t *bytes, size_t count)
{
	uint32_t crc = CRC24_INITIAL;
	for (size_t i = 0; i < count; i++) {
		crc ^= (uint32_t)bytes[i] << 16;
		crc = (crc << 4 & 0xffffff) ^ crc24_table[crc >> 20];
		crc = (crc << 4 & 0xffffff) ^ crc24_table[crc >> 20];
	}
	return crc;
}

static uint32_t
payload_checksum(const uint8_t *bytes, size_t count)
{
	return libdeflate_crc32(CRC32_INITIAL, bytes, count);
}

/* The bytes of the header before its checksum. */
static size_t
field_bytes(enum wire_compression compression)
{
	return compression == WIRE_UNCOMPRESSED ? 3 : 5;
}

static unsigned
self_contained_bit(enum wire_compression compression)
{
	return compression == WIRE_UNCOMPRESSED ? LENGTH_BITS : 2 * LENGTH_BITS;
}

static void
store_le(uint8_t *at, uint64_t value, size_t count)
{
	value = htole64(value);
	memcpy(at, &value, count);
}

static uint64_t
load_le(const uint8_t *at, size_t count)
{
	uint64_t value = 0;
	memcpy(&value, at, count);
	return le64toh(value);
}

void
frame_put(struct buffer *out, enum wire_compression compression, bool self_contained,
	  struct slice payload)
{
	ASSERT(payload.len <= FRAME_PAYLOAD_MAX && compression != WIRE_SNAPPY);
	size_t count = field_bytes(compression);
	size_t header_at = out->len;
	buffer_extend(out, count + CRC24_BYTES);

	size_t payload_at = out->len;
	uint64_t fields = (uint64_t)self_contained << self_contained_bit(compression);
	if (compression == WIRE_LZ4 && wire_compress(out, compression, payload))
		fields |= payload.len << LENGTH_BITS;
	else
		buffer_put(out, payload);
	size_t length = out->len - payload_at;

	uint8_t *header = out->data + header_at;
	store_le(header, fields | length, count);
	store_le(header + count, header_checksum(header, count), CRC24_BYTES);
	buffer_put_le32(out, payload_checksum(out->data + payload_at, length));
}

struct error *
frame_read(struct arena *arena, enum wire_compression compression, struct slice bytes,
	   struct buffer *scratch, struct frame *frame)
{
	size_t count = field_bytes(compression);
	*frame = (struct frame){.size = count + CRC24_BYTES};
	if (bytes.len < frame->size)
		return NULL;
	uint32_t stated = (uint32_t)load_le(bytes.ptr + count, CRC24_BYTES);
	uint32_t computed = header_checksum(bytes.ptr, count);
	if (stated != computed)
		return error_new(arena, ERROR_PROTOCOL,
				 "the frame header's CRC24 is %06x, but its bytes give %06x",
				 stated, computed);

	uint64_t fields = load_le(bytes.ptr, count);
	struct slice payload = slice_of(bytes.ptr + frame->size, fields & FRAME_PAYLOAD_MAX);
	frame->self_contained = fields >> self_contained_bit(compression) & 1;
	frame->size += payload.len + CRC32_BYTES;
	if (bytes.len < frame->size)
		return NULL;
	stated = load_le32(payload.ptr + payload.len);
	computed = payload_checksum(payload.ptr, payload.len);
	if (stated != computed)
		return error_new(arena, ERROR_PROTOCOL,
				 "the frame payload's CRC32 is %08x, but its bytes give %08x",
				 stated, computed);

	size_t plain_length = fields >> LENGTH_BITS & FRAME_PAYLOAD_MAX;
	if (compression == WIRE_LZ4 && plain_length > 0) {
		scratch->len = 0;
		uint8_t *plain = buffer_extend(scratch, plain_length);
		if (!wire_decompress(compression, payload, plain, plain_length))
			return error_new(arena, ERROR_PROTOCOL,
					 "the frame's payload is not lz4 data of %zu plain bytes",
					 plain_length);
		payload = buffer_slice(scratch);
	}
	frame->payload = payload;
	return NULL;
}
