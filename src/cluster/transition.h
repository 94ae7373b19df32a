/* transition.h: a change of placement that has begun, as the metadata log records it. */
#pragma once
#include "cluster/ring.h"
#include "schema/schema.h"

/** The numbers are stored. */
enum transition_kind {
	TRANSITION_JOIN,
	TRANSITION_REPLACE,
	TRANSITION_DECOMMISSION,
	TRANSITION_REMOVE,
	TRANSITION_MOVE,
	TRANSITION_REPLICATION,
	TRANSITION_KINDS,
};

struct transition {
	uint64_t position; /* Where it began; 0 if there is none. */
	enum transition_kind kind;
	node_id owner; /* Sees it through. It is the one that joins, leaves or moves. */
	const struct slice *tokens; /* The owner's to be, ascending. None unless they change. */
	size_t token_count;
	const node_id *gone; /* Dead members that it removes. */
	size_t gone_count;
	const char *keyspace; /* NULL unless replication changes. */
	struct option_map replication;
};

/** As the verb or option that asks for it. */
const char *transition_kind_name(enum transition_kind kind);
bool transition_removes(const struct transition *transition, node_id node);

/** Whether it can be applied to @ring. */
bool transition_fits(const struct transition *transition, const struct ring *ring);
/** What it makes of @ring, with one reference. */
const struct ring *transition_apply(const struct transition *transition, const struct ring *ring);
/** Whether @ring and @schema are as it would leave them. */
bool transition_has_effect(const struct transition *transition, const struct ring *ring,
			   const struct schema *schema);

void transition_write(struct buffer *out, const struct transition *transition);
/** Into @arena. */
struct transition transition_read(struct reader *in, struct arena *arena);
struct transition transition_copy(struct arena *arena, const struct transition *transition);
