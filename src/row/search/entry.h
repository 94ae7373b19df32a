/*
 * entry.h: a term and a row as one byte string, which slice_compare() orders by term, then row.
 *
 *   entry   = term row-key [payload] trailer
 *   row-key = the partition with 0 as 0 FF, then 0 0, then the position
 *   trailer = varint(2 * the term's length + has payload), its bytes in reverse
 *
 * An entry without a payload is a "place" in the order of a search, whose term is empty unless the
 * search is ordered. The static position stands for every row of its partition.
 */
#pragma once
#include "row/key.h"

enum {
	ENTRY_PAYLOAD_BYTES = 8
};

/** Before every position, as POSITION_LAST is after them. */
#define POSITION_BELOW_ALL SLICE_LITERAL("\x00")

struct entry {
	struct slice term;
	struct slice row;
	struct slice payload; /* Empty if there is none. */
};

/** No greater than the row keys of @partition and later ones, and above those of earlier ones. */
void row_key_put_bound(struct buffer *out, struct slice partition);
void row_key_put(struct buffer *out, struct slice partition, struct slice position);
/** Where the position begins in @row; 0 if it is malformed. */
size_t row_key_position_at(struct slice row);
/** Replace the contents of @partition. The position lies in @row, which is well formed. */
struct slice row_key_split(struct slice row, struct buffer *partition);

void entry_put(struct buffer *out, struct entry entry);
/** Replace the contents of @out, in which no argument lies. */
struct slice place_set(struct buffer *out, struct slice term, struct slice partition,
		       struct slice position);
/** Whether bytes from outside are an entry, or a place that a search may have reached. */
bool entry_is_valid(struct slice bytes);

/** The parts lie in @bytes. The row is empty if they are malformed. */
static inline struct entry
entry_parse(struct slice bytes)
{
	uint64_t trailer = 0;
	size_t end = bytes.len;
	for (unsigned shift = 0; end > 0 && shift < 64; shift += 7) {
		trailer |= (uint64_t)(bytes.ptr[--end] & 0x7f) << shift;
		if (bytes.ptr[end] < 0x80)
			break;
	}
	size_t term = trailer >> 1, payload = trailer & 1 ? ENTRY_PAYLOAD_BYTES : 0;
	if (unlikely(term + payload >= end))
		return (struct entry){0};
	return (struct entry){slice_of(bytes.ptr, term),
			      slice_of(bytes.ptr + term, end - payload - term),
			      slice_of(bytes.ptr + end - payload, payload)};
}

static inline bool
row_key_is_wide(struct slice row)
{
	return position_kind(row) == POSITION_STATIC;
}

/** The least string above all that begin with @prefix; null if there is none. */
struct slice prefix_successor(struct arena *arena, struct slice prefix);
