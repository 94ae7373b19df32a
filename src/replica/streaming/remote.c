/*
 *   read   piece, bytes, u8 wants image  -> u8 is last, cursor, block
 *   write  piece, block                  -> nothing
 *
 *   block = varint(size) digest sized(LZ4 of the image, or nothing)
 */
#include "replica/streaming/remote.h"

#include <lz4.h>

#include "base/text_codec.h"
#include "replica/epoch.h"
#include "runtime/budget.h"

#define TIMEOUT (15 * SECOND)

enum {
	/* A block, what its buffer outgrew, and its packed form. */
	BLOCK_COPIES = 3,
	/* A block is only skimmed if a sample of it does not shrink by one part in this many. */
	SAVING_DIVISOR = 8,
	SAMPLE_BYTES = 32 << 10,
	SKIMMING_ACCELERATION = 256,
};

static void
cursor_write(struct buffer *out, const struct piece_cursor *cursor)
{
	buffer_put_u8(out, slice_is_null(cursor->partition));
	buffer_put_sized(out, cursor->partition);
	buffer_put_sized(out, cursor->position);
	buffer_put_sized(out, cursor->cell);
}

static struct piece_cursor
cursor_read(struct reader *in)
{
	bool is_end = reader_u8(in);
	struct piece_cursor cursor = {reader_sized(in)};
	cursor.position = reader_sized(in);
	cursor.cell = reader_sized(in);
	return is_end ? (struct piece_cursor){0} : cursor;
}

static struct buffer
request_for(struct arena *arena, const struct piece *piece)
{
	struct buffer out = buffer_in(arena);
	buffer_put_uuid(&out, piece->table);
	buffer_put_varint(&out, piece->generation);
	buffer_put_u8(&out, piece->is_paxos);
	buffer_put_le64(&out, piece->stripe.start);
	buffer_put_le64(&out, piece->stripe.end);
	cursor_write(&out, &piece->from);
	cursor_write(&out, &piece->to);
	return out;
}

static struct piece
piece_of_request(struct reader *in)
{
	struct piece piece = {reader_uuid(in)};
	piece.generation = reader_varint(in);
	piece.is_paxos = reader_u8(in);
	piece.stripe.start = reader_le64(in);
	piece.stripe.end = reader_le64(in);
	piece.from = cursor_read(in);
	piece.to = cursor_read(in);
	struct stripe own = stripe_of_shard(core_index(), core_count());
	if (piece.stripe.start < own.start || piece.stripe.end > own.end ||
	    piece.stripe.start >= piece.stripe.end || slice_is_null(piece.from.partition))
		reader_fail(in);
	return piece;
}

static void
block_write(struct buffer *out, const struct piece_block *block)
{
	buffer_put_varint(out, block->size);
	buffer_put(out, slice_of(block->digest, DIGEST_BYTES));
	buffer_put_sized(out, block->packed);
}

static void
block_read(struct reader *in, struct piece_block *block)
{
	block->size = reader_varint(in);
	slice_store(block->digest, reader_bytes(in, DIGEST_BYTES));
	struct slice packed = reader_sized(in);
	block->packed = packed.len > 0 ? packed : SLICE_NULL;
	if (block->size > MESSAGE_MAX_BYTES)
		reader_fail(in);
}

static struct error *
pack(struct arena *arena, struct piece_block *block)
{
	if (block->size > MESSAGE_MAX_BYTES)
		return error_os(arena, EMSGSIZE, "a block has %zu bytes", block->size);
	const char *image = (const char *)block->image.ptr;
	int room = LZ4_compressBound((int)block->size);
	char *packed = arena_alloc(arena, (size_t)room);
	bool is_dense = block->size > 2 * (size_t)SAMPLE_BYTES &&
			LZ4_compress_default(image + block->size / 2, packed, SAMPLE_BYTES,
					     SAMPLE_BYTES - SAMPLE_BYTES / SAVING_DIVISOR) == 0;
	int size = LZ4_compress_fast(image, packed, (int)block->size, room,
				     is_dense ? SKIMMING_ACCELERATION : 1);
	block->packed = slice_of(packed, (size_t)size);
	return NULL;
}

static struct error *
unpack(struct arena *arena, struct piece_block *block)
{
	char *bytes = arena_alloc(arena, block->size);
	struct slice image = slice_of(bytes, block->size);
	uint8_t digest[DIGEST_BYTES];
	if (block->packed.len == 0 ||
	    LZ4_decompress_safe((const char *)block->packed.ptr, bytes, (int)block->packed.len,
				(int)block->size) != (int)block->size)
		return error_corrupt(arena, "a streamed block cannot be unpacked");
	message_digest(image, digest);
	if (memcmp(digest, block->digest, DIGEST_BYTES) != 0 || !image_is_valid(image, false))
		return error_corrupt(arena, "a streamed block failed its check");
	block->image = image;
	return NULL;
}

static struct error *
reserve(struct budget_grant *grant, struct arena *arena, size_t bytes, uint64_t deadline)
{
	return budget_reserve(grant, BLOCK_COPIES * bytes, deadline)
		       ? NULL
		       : error_new(arena, ERROR_OVERLOADED, "no memory is free for streaming");
}

static struct error *
handle_read(void *replica, struct arena *arena, const struct message *message, struct buffer *reply)
{
	struct reader in = reader_of(message->payload);
	struct piece piece = piece_of_request(&in);
	uint64_t bytes = reader_varint(&in);
	bool wants_image = reader_u8(&in);
	if (!reader_finished(&in) || bytes == 0 || bytes > PIECE_BLOCK_BYTES_MAX)
		return message_malformed(arena);
	SCOPED(budget_release) struct budget_grant grant = {0};
	TRY(reserve(&grant, arena, bytes, message->deadline));
	struct piece_block block;
	TRY(piece_read(replica, arena, &piece, bytes, message->deadline, &block));
	if (wants_image && block.size > 0)
		TRY(pack(arena, &block));
	buffer_put_u8(reply, block.is_last);
	cursor_write(reply, &block.next);
	block_write(reply, &block);
	return NULL;
}

static struct error *
handle_write(void *replica, struct arena *arena, const struct message *message,
	     __attribute__((unused)) struct buffer *reply)
{
	struct reader in = reader_of(message->payload);
	struct piece piece = piece_of_request(&in);
	struct piece_block block = {0};
	block_read(&in, &block);
	if (!reader_finished(&in))
		return message_malformed(arena);
	TRY(replica_check_epoch(replica, arena, message->sender, message->epoch));
	SCOPED(work_end) struct work work;
	work_begin(replica, &work);
	SCOPED(budget_release) struct budget_grant grant = {0};
	TRY(reserve(&grant, arena, block.size, message->deadline));
	TRY(unpack(arena, &block));
	return piece_write(replica, arena, &piece, block.image, NULL, message->deadline);
}

static struct error *
call(struct cluster *cluster, struct arena *arena, node_id node, const struct piece *piece,
     unsigned verb, const struct buffer *request, struct slice *reply)
{
	uint16_t shards = cluster->peers[node].shard_count;
	struct destination to = {node, (uint16_t)stripe_shard(piece->stripe, shards), shards};
	return messaging_call(cluster, arena, to, verb, buffer_slice(request),
			      deadline_after(TIMEOUT), reply);
}

struct error *
piece_fetch(struct replica *replica, struct arena *arena, node_id node, const struct piece *piece,
	    size_t bytes, bool wants_image, struct piece_block *block)
{
	struct cluster *cluster = replica->cluster;
	if (node == cluster->self) {
		uint64_t hold = cluster_hold(cluster);
		struct error *error =
			piece_read(replica, arena, piece, bytes, deadline_after(TIMEOUT), block);
		cluster_let_go(cluster, hold);
		return error;
	}
	struct buffer request = request_for(arena, piece);
	buffer_put_varint(&request, bytes);
	buffer_put_u8(&request, wants_image);
	struct slice reply;
	TRY(call(cluster, arena, node, piece, VERB_PIECE_READ, &request, &reply));
	struct reader in = reader_of(reply);
	*block = (struct piece_block){reader_u8(&in)};
	block->next = cursor_read(&in);
	block_read(&in, block);
	bool has_next = block->is_last || !slice_is_null(block->next.partition);
	return reader_finished(&in) && has_next ? NULL : message_malformed(arena);
}

struct error *
piece_prepare(const struct replica *replica, struct arena *arena, node_id node,
	      struct piece_block *block)
{
	if (node == replica->cluster->self)
		return slice_is_null(block->image) ? unpack(arena, block) : NULL;
	return slice_is_null(block->packed) ? pack(arena, block) : NULL;
}

struct error *
piece_send(struct replica *replica, struct arena *arena, node_id node, const struct piece *piece,
	   const struct piece_block *block, struct intake *intake)
{
	struct cluster *cluster = replica->cluster;
	if (node == cluster->self) {
		uint64_t hold = cluster_hold(cluster);
		struct error *error = piece_write(replica, arena, piece, block->image, intake,
						  deadline_after(TIMEOUT));
		cluster_let_go(cluster, hold);
		return error;
	}
	struct buffer request = request_for(arena, piece);
	block_write(&request, block);
	struct slice reply;
	return call(cluster, arena, node, piece, VERB_PIECE_WRITE, &request, &reply);
}

void
pieces_serve(struct replica *replica)
{
	struct cluster *cluster = replica->cluster;
	messaging_register(cluster, VERB_PIECE_READ, HANDLER_NEEDS_PLACEMENT, handle_read, replica);
	messaging_register(cluster, VERB_PIECE_WRITE, HANDLER_NEEDS_PLACEMENT, handle_write,
			   replica);
}
