/* message.h: what a coordinator asks of a replica: a byte for the verb, then its body. */
#pragma once
#include "cluster/messaging.h"
#include "row/mutation.h"
#include "row/read.h"

enum replica_verb {
	/* mutations -> nothing */
	REPLICA_WRITE,
	/* read command, varint(room) -> read result, withheld if its image is larger than that. Any
	 * shard answers a range read for its whole node. */
	REPLICA_READ,
	/* The same -> the digest of the whole result's bytes. If the command omits tombstones, both
	 * answers end with le64(store_repaired_below()). */
	REPLICA_DIGEST,
	/* sized(mutation of increments) -> the mutation that the other replicas need */
	REPLICA_INCREMENT,
	/* sized(batch key) mutations -> nothing */
	REPLICA_BATCH_STORE,
	/* sized(batch key) -> nothing */
	REPLICA_BATCH_REMOVE,
	/* See search.h. Any shard answers for its whole node. */
	REPLICA_SEARCH,
	/* The rest begin with a paxos_key; paxos.h has their bodies. */
	REPLICA_PAXOS_TAKE_TURN,
	REPLICA_PAXOS_END_TURN,
	REPLICA_PAXOS_PREPARE,
	REPLICA_PAXOS_FETCH,
	REPLICA_PAXOS_ACCEPT,
	REPLICA_PAXOS_DECIDE,
	REPLICA_PAXOS_COMMIT,
	REPLICA_VERB_COUNT,
};

enum {
	DIGEST_BYTES = 16
};

/** The verbs between nodes. */
enum {
	VERB_REPLICA = VERB_FIRST_FREE, /* One of the messages above. */
	VERB_RELAY,			/* See relay.h. */
	VERB_RELAY_ANSWER,
};

/** For traces: what a message with @verb asks for. */
const char *replica_verb_name(unsigned verb);

/** A message in @arena with room for a body of @size bytes. */
static inline struct buffer
message_begin(struct arena *arena, enum replica_verb verb, size_t size)
{
	struct buffer out = buffer_in(arena);
	buffer_reserve(&out, 1 + size);
	buffer_put_u8(&out, verb);
	return out;
}

/** A REPLICA_READ, whose result is withheld if its image is over @room bytes. */
struct buffer message_of_read(struct arena *arena, const struct read_command *command,
			      uint64_t room);
/** A REPLICA_WRITE. */
struct slice message_of_mutations(struct arena *arena, const struct mutation *mutations,
				  size_t count);
void mutations_write(struct buffer *out, const struct mutation *mutations, size_t count);
/** Borrows from @in, and fails it if any is malformed. */
struct mutation *mutations_read(struct reader *in, struct arena *arena, size_t *count);

/** What is sent in place of a result with an image of @bytes: more, but from no partition. */
static inline struct read_result
result_withheld(size_t bytes)
{
	return (struct read_result){SLICE_EMPTY, .more = true,
				    .last.rows = (uint32_t)MIN(bytes, UINT32_MAX)};
}

/** 0 unless @result is one of those. */
static inline size_t
result_withheld_bytes(const struct read_result *result)
{
	return result->more && slice_is_null(result->last.partition) ? result->last.rows : 0;
}

void message_digest(struct slice bytes, uint8_t digest[DIGEST_BYTES]);

MAKES_ERROR struct error *message_malformed(struct arena *arena);
