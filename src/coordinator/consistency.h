/* consistency.h: how many replicas must answer, numbered as on the wire. */
#pragma once
#include <stdbool.h>

enum consistency {
	CONSISTENCY_ANY,
	CONSISTENCY_ONE,
	CONSISTENCY_TWO,
	CONSISTENCY_THREE,
	CONSISTENCY_QUORUM,
	CONSISTENCY_ALL,
	CONSISTENCY_LOCAL_QUORUM,
	CONSISTENCY_EACH_QUORUM,
	CONSISTENCY_SERIAL,
	CONSISTENCY_LOCAL_SERIAL,
	CONSISTENCY_LOCAL_ONE,
	CONSISTENCY_COUNT,
};

const char *consistency_name(enum consistency consistency);

static inline bool
consistency_is_serial(enum consistency consistency)
{
	return consistency == CONSISTENCY_SERIAL || consistency == CONSISTENCY_LOCAL_SERIAL;
}
