/* ring.h: the members of a cluster and their tokens. Immutable, and private to a shard. */
#pragma once
#include "base/reader.h"
#include "base/uuid.h"
#include "row/partitioner.h"
#include "runtime/address.h"

enum {
	MEMBERS_MAX = 4096,
	MEMBER_TOKENS_MAX = 1536,
	ACCEPTORS_MAX = 5,
};

/** A member's place in ring->members: the same on every node, and never reused. */
typedef uint16_t node_id;

/** In the order of a member's life. Only a normal one is in the ring. */
enum member_state {
	MEMBER_JOINING, /* Waiting for its turn, or being given its ranges. */
	MEMBER_NORMAL,
	MEMBER_LEAVING, /* Handing over what it still holds. */
	MEMBER_REMOVED, /* For ever. */
};

struct member {
	struct uuid host_id;
	enum member_state state;
	struct address address; /* With the port between nodes. */
	uint16_t native_port;
	const char *datacenter;
	const char *rack;
	const struct slice *tokens; /* Ascending. */
	size_t token_count;
	bool is_lost; /* Given up in a forced recovery, though it may still have its ranges. */

	uint16_t datacenter_index; /* In ring->datacenters. */
};

/** Whether the others refuse to talk to it. */
static inline bool
member_is_cut_off(const struct member *member)
{
	return member->state == MEMBER_REMOVED || member->is_lost;
}

static inline void
member_remove(struct member *member)
{
	member->state = MEMBER_REMOVED;
	member->token_count = 0;
}

struct ring_token {
	struct slice token;
	uint64_t prefix; /* key_prefix(token). */
	node_id node;
};

struct ring {
	size_t references;
	struct arena arena;

	enum partitioner partitioner;
	struct member *members;
	size_t member_count;
	const char **datacenters; /* In order of first appearance. */
	size_t datacenter_count;
	/* Of normal members, ascending. Each ends a range that starts after the one before. */
	struct ring_token *tokens;
	size_t token_count;
	/* Who decides the metadata log's next entry. */
	node_id acceptors[ACCEPTORS_MAX];
	size_t acceptor_count;
};

/** From copies of @members, with one reference. */
const struct ring *ring_new(enum partitioner partitioner, const struct member *members,
			    size_t count);
/** The same for @ring with @member as its @node, which may be one past the last. */
const struct ring *ring_with(const struct ring *ring, size_t node, const struct member *member);
/** Only the tokens, each once, of two rings; with one reference. */
const struct ring *ring_union(const struct ring *a, const struct ring *b);
/** To change and give to ring_new(), with room for one more. They borrow from @ring. */
struct member *ring_copy_members(const struct ring *ring, struct arena *arena);
const struct ring *ring_ref(const struct ring *ring);
/** NULL is ignored. */
void ring_unref(const struct ring *ring);
/** For SCOPED. */
void ring_release(const struct ring **ring);

/* These give -1 if there is none. Removed members are passed over. */
int ring_find_address(const struct ring *ring, struct address address);
int ring_find_host(const struct ring *ring, struct uuid host_id);
int ring_find_datacenter(const struct ring *ring, const char *name);
/** The index of the first token at or after @token, or token_count if there is none. */
size_t ring_search(const struct ring *ring, struct slice token);

void member_write(struct buffer *out, const struct member *member);
/** Fails @in unless it holds a member whose tokens suit @partitioner. */
struct member member_read(struct reader *in, struct arena *arena, enum partitioner partitioner);
