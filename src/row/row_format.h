/*
 * row_format.h: the bytes of a row. Private to row/.
 *
 *   row  = flags le64(base) [liveness] [deletion] [view deletion] [sized(original key)] cell*
 *   cell = varint(column id) flags [timestamp] [expiry | varint(deleted at)] [sized(path)]
 *          [sized(value)]
 *   liveness = timestamp [expiry]      deletion = timestamp varint(deleted at)
 *   expiry   = varint(ttl) varint(expires at)
 *
 * The base is the row's least timestamp, and the others are varints above it.
 */
#pragma once
#include "row/row.h"

enum row_flags {
	ROW_HAS_LIVENESS = 1 << 0,
	ROW_LIVENESS_EXPIRES = 1 << 1,
	ROW_HAS_DELETION = 1 << 2,
	ROW_HAS_VIEW_DELETION = 1 << 3,
	ROW_HAS_ORIGINAL_KEY = 1 << 4,
	/* These two follow from the rest, and spare readers a walk over the cells. */
	ROW_PLAIN = 1 << 5,	 /* Only values, which all expire with the liveness, or never. */
	ROW_UNIFORM = 1 << 6,	 /* Every timestamp is the base, and none is written. */
	ROW_IS_VERSION = 1 << 7, /* See struct liveness. */
};

enum cell_flags {
	CELL_KIND_MASK = 3,
	CELL_HAS_PATH = 1 << 2,
	CELL_HAS_TIMESTAMP = 1 << 3,
	CELL_OWN_EXPIRY = 1 << 4,
	CELL_ROW_EXPIRY = 1 << 5,
};

enum {
	ROW_FIXED_BYTES = 9
};

/** Whether @body has all of @flags and no liveness that expires. */
static inline bool
row_is_lasting(struct slice body, uint8_t flags)
{
	return body.len >= ROW_FIXED_BYTES &&
	       (body.ptr[0] & (flags | ROW_LIVENESS_EXPIRES)) == flags;
}
