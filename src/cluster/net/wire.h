/*
 * wire.h: the bytes between nodes.
 *
 *   connection = "MANTOnet" (hello | join | state) frame*     and the other way: (reply | error)
 * frame* frame      = le64(check) le32(length) u8(kind) u8(verb) le16(shard count) le64(request id)
 *                le64(log position) le32(milliseconds left) le64(epoch) payload
 *
 * The verb's highest bit marks a traced frame.
 *
 * The first frame each way has the same form in every version, and settles the version. Every later
 * check is seeded with the cluster's id and incarnation, so no frame passes for another cluster's.
 */
#pragma once
#include "base/error.h"
#include "cluster/state.h"

#define WIRE_MAGIC SLICE_LITERAL("MANTOnet")

enum {
	WIRE_VERSION_MIN = 1,
	WIRE_VERSION_MAX = 1,
	FRAME_HEADER_BYTES = 44,
	OPENING_MAX_BYTES = 4096,
};

enum frame_kind {
	FRAME_HELLO = 1,
	FRAME_JOIN,
	FRAME_REQUEST, /* With id 0, it wants no reply. */
	FRAME_REPLY,
	FRAME_ERROR,
	FRAME_STATE, /* A hello that only asks for a snapshot of the metadata log. */
};

struct frame {
	uint8_t kind;
	uint8_t verb;
	uint16_t shard_count;
	uint64_t id;
	uint64_t position;
	uint32_t timeout_ms;
	struct slice payload;
	/* A request wants the steps that it takes; an answer starts with them, sized. */
	bool traced;
	uint64_t epoch; /* Of a request's sender. */
};

uint64_t wire_seed(const struct cluster_state *state);
void frame_write(struct buffer *out, uint64_t seed, const struct frame *frame);
/** The size of the whole frame whose header is at @bytes. */
size_t frame_size(const uint8_t *bytes);
/** From exactly one frame's @bytes. False if its check fails. */
bool frame_parse(struct slice bytes, uint64_t seed, struct frame *frame);

/** The start of a hello's or a join's payload. */
void wire_put_versions(struct buffer *out);
/** The highest version that both sides speak, or 0. */
uint8_t wire_choose_version(struct reader *in);

struct hello {
	struct uuid cluster_id;
	uint64_t incarnation;
	node_id sender;
	struct uuid sender_host;
	uint16_t sender_shard;
	struct address sender_address;
	struct uuid receiver_host;
	uint16_t receiver_shard;
};

void hello_write(struct buffer *out, const struct hello *hello);
struct hello hello_read(struct reader *in);

void wire_put_error(struct buffer *out, const struct error *error);
MAKES_ERROR struct error *wire_read_error(struct arena *arena, struct slice payload);
