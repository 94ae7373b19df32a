#include "replica/message.h"

#include <xxhash.h>

enum {
	COMMAND_BYTES_USUAL = 128
};

struct buffer
message_of_read(struct arena *arena, const struct read_command *command, uint64_t room)
{
	struct buffer out = message_begin(arena, REPLICA_READ, COMMAND_BYTES_USUAL);
	read_command_write(&out, command);
	buffer_put_varint(&out, room);
	return out;
}

void
mutations_write(struct buffer *out, const struct mutation *mutations, size_t count)
{
	buffer_put_varint(out, count);
	for (size_t i = 0; i < count; i++)
		buffer_put_sized(out, mutations[i].bytes);
}

struct slice
message_of_mutations(struct arena *arena, const struct mutation *mutations, size_t count)
{
	size_t size = 2 * (size_t)VARINT_MAX_BYTES;
	for (size_t i = 0; i < count; i++)
		size += varint_size(mutations[i].bytes.len) + mutations[i].bytes.len;
	struct buffer out = message_begin(arena, REPLICA_WRITE, size);
	mutations_write(&out, mutations, count);
	return buffer_slice(&out);
}

struct mutation *
mutations_read(struct reader *in, struct arena *arena, size_t *count)
{
	*count = reader_count(in);
	if (*count > reader_left(in) / sizeof(struct uuid)) {
		reader_fail(in);
		*count = 0;
	}
	struct mutation *mutations = arena_alloc(arena, *count * sizeof(*mutations));
	for (size_t i = 0; i < *count; i++) {
		if (!mutation_parse(&mutations[i], reader_sized(in))) {
			reader_fail(in);
			*count = 0;
		}
	}
	return mutations;
}

void
message_digest(struct slice bytes, uint8_t digest[DIGEST_BYTES])
{
	XXH128_hash_t hash = XXH3_128bits(bytes.ptr, bytes.len);
	store_le64(digest, hash.low64);
	store_le64(digest + 8, hash.high64);
}

struct error *
message_malformed(struct arena *arena)
{
	return error_new(arena, ERROR_SERVER, "Malformed message between nodes");
}

const char *
replica_verb_name(unsigned verb)
{
	static const char *const names[REPLICA_VERB_COUNT] = {
		[REPLICA_WRITE] = "write",
		[REPLICA_READ] = "read",
		[REPLICA_DIGEST] = "digest read",
		[REPLICA_INCREMENT] = "counter increment",
		[REPLICA_BATCH_STORE] = "batch log write",
		[REPLICA_BATCH_REMOVE] = "batch log removal",
		[REPLICA_SEARCH] = "search",
		[REPLICA_PAXOS_TAKE_TURN] = "Paxos turn request",
		[REPLICA_PAXOS_END_TURN] = "Paxos turn release",
		[REPLICA_PAXOS_PREPARE] = "Paxos prepare",
		[REPLICA_PAXOS_FETCH] = "Paxos value fetch",
		[REPLICA_PAXOS_ACCEPT] = "Paxos accept",
		[REPLICA_PAXOS_DECIDE] = "Paxos accept and commit",
		[REPLICA_PAXOS_COMMIT] = "Paxos commit",
	};
	return verb < REPLICA_VERB_COUNT && names[verb] != NULL ? names[verb] : "request";
}
