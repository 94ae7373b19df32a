/* frames.h: telling apart the messages between nodes, so that faults can aim at some. */
#pragma once
#include "cluster/local.h"
#include "replica/message.h"

/* Kinds of message: the verbs between nodes, and after them those of a replica. */
enum {
	KIND_ANY = -1,
	KIND_REPLY = -2,
	KIND_REPLICA = VERB_COUNT,
};

struct sighted_frame {
	size_t size; /* 0 if only a part is there. */
	int kind;
	unsigned faults; /* Those of enum sim_message_fault that it may suffer. */
};

/** The frame that @bytes begin with. */
struct sighted_frame frame_sight(struct slice bytes);
