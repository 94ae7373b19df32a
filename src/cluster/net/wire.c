#include "cluster/net/wire.h"

#include <xxhash.h>

#include "base/text_codec.h"

enum {
	CHECK_BYTES = 8,
	VERB_TRACED = 0x80,
};

uint64_t
wire_seed(const struct cluster_state *state)
{
	return XXH3_64bits_withSeed(&state->cluster_id, sizeof(state->cluster_id),
				    state->incarnation);
}

void
frame_write(struct buffer *out, uint64_t seed, const struct frame *frame)
{
	size_t size = FRAME_HEADER_BYTES + frame->payload.len;
	uint8_t *at = buffer_extend(out, size);
	store_le32(at + 8, (uint32_t)frame->payload.len);
	at[12] = frame->kind;
	at[13] = frame->verb | (frame->traced ? VERB_TRACED : 0);
	store_le16(at + 14, frame->shard_count);
	store_le64(at + 16, frame->id);
	store_le64(at + 24, frame->position);
	store_le32(at + 32, frame->timeout_ms);
	store_le64(at + 36, frame->epoch);
	slice_store(at + FRAME_HEADER_BYTES, frame->payload);
	store_le64(at, XXH3_64bits_withSeed(at + CHECK_BYTES, size - CHECK_BYTES, seed));
}

size_t
frame_size(const uint8_t *bytes)
{
	return FRAME_HEADER_BYTES + (size_t)load_le32(bytes + 8);
}

bool
frame_parse(struct slice bytes, uint64_t seed, struct frame *frame)
{
	const uint8_t *at = bytes.ptr;
	*frame = (struct frame){at[12],
				at[13] & ~VERB_TRACED,
				load_le16(at + 14),
				load_le64(at + 16),
				load_le64(at + 24),
				load_le32(at + 32),
				slice_skip(bytes, FRAME_HEADER_BYTES),
				at[13] & VERB_TRACED,
				load_le64(at + 36)};
	return load_le64(at) ==
	       XXH3_64bits_withSeed(at + CHECK_BYTES, bytes.len - CHECK_BYTES, seed);
}

void
wire_put_versions(struct buffer *out)
{
	buffer_put_u8(out, WIRE_VERSION_MIN);
	buffer_put_u8(out, WIRE_VERSION_MAX);
}

uint8_t
wire_choose_version(struct reader *in)
{
	uint8_t oldest = reader_u8(in), newest = reader_u8(in);
	uint8_t version = MIN(newest, (uint8_t)WIRE_VERSION_MAX);
	return version >= oldest && version >= WIRE_VERSION_MIN ? version : 0;
}

void
hello_write(struct buffer *out, const struct hello *hello)
{
	buffer_put_uuid(out, hello->cluster_id);
	buffer_put_le64(out, hello->incarnation);
	buffer_put_le16(out, hello->sender);
	buffer_put_uuid(out, hello->sender_host);
	buffer_put_le16(out, hello->sender_shard);
	buffer_put_sized(out, address_bytes(&hello->sender_address));
	buffer_put_le16(out, hello->sender_address.port);
	buffer_put_uuid(out, hello->receiver_host);
	buffer_put_le16(out, hello->receiver_shard);
}

struct hello
hello_read(struct reader *in)
{
	struct hello hello = {0};
	hello.cluster_id = reader_uuid(in);
	hello.incarnation = reader_le64(in);
	hello.sender = reader_le16(in);
	hello.sender_host = reader_uuid(in);
	hello.sender_shard = reader_le16(in);
	struct slice address = reader_sized(in);
	if (!address_from_bytes(address, reader_le16(in), &hello.sender_address))
		reader_fail(in);
	hello.receiver_host = reader_uuid(in);
	hello.receiver_shard = reader_le16(in);
	return hello;
}

void
wire_put_error(struct buffer *out, const struct error *error)
{
	buffer_put_le16(out, (uint16_t)error->code);
	buffer_put_text(out, error->message);
	buffer_put_le16(out, (uint16_t)error->os_error);
	buffer_put_le16(out, error->consistency);
	buffer_put_le32(out, (uint32_t)error->received);
	buffer_put_le32(out, (uint32_t)error->required);
	buffer_put_u8(out, error->data_present);
	buffer_put_text(out, error->write_type ? error->write_type : "");
	buffer_put_le16(out, error->contentions);
}

struct error *
wire_read_error(struct arena *arena, struct slice payload)
{
	struct reader in = reader_of(payload);
	struct error *error = arena_new(arena, struct error);
	error->code = reader_le16(&in);
	error->message = reader_text(&in, arena);
	error->os_error = reader_le16(&in);
	error->consistency = reader_le16(&in);
	error->received = (int32_t)reader_le32(&in);
	error->required = (int32_t)reader_le32(&in);
	error->data_present = reader_u8(&in);
	const char *write_type = reader_text(&in, arena);
	error->write_type = write_type[0] ? write_type : NULL;
	error->contentions = reader_le16(&in);
	return in.failed ? error_corrupt(arena, "a peer sent a malformed error") : error;
}
