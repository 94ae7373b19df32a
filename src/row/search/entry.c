#include "row/search/entry.h"

enum {
	ESCAPED_ZERO = 0xff
};

/* Copy @from up to its first zero, and return how far that is. All of it must fit in @to. */
static inline size_t
copy_to_zero(uint8_t *to, struct slice from)
{
	const uint64_t ones = 0x0101010101010101;
	size_t at = 0;
	for (; at + sizeof(ones) <= from.len; at += sizeof(ones)) {
		uint64_t word = load_le64(from.ptr + at), zeros = (word - ones) & ~word & ones << 7;
		store_le64(to + at, word);
		if (zeros != 0)
			return at + (size_t)__builtin_ctzll(zeros) / 8;
	}
	for (; at < from.len && from.ptr[at] != 0; at++)
		to[at] = from.ptr[at];
	return at;
}

void
row_key_put_bound(struct buffer *out, struct slice partition)
{
	uint8_t *at = buffer_reserve(out, 2 * partition.len + 1);
	for (;;) {
		size_t copied = copy_to_zero(at, partition);
		at += copied;
		if (copied == partition.len)
			break;
		*at++ = 0;
		*at++ = ESCAPED_ZERO;
		partition = slice_skip(partition, copied + 1);
	}
	out->len = (size_t)(at - out->data);
}

void
row_key_put(struct buffer *out, struct slice partition, struct slice position)
{
	row_key_put_bound(out, partition);
	buffer_put_be16(out, 0);
	buffer_put(out, position);
}

size_t
row_key_position_at(struct slice row)
{
	for (size_t i = 0; i + 2 < row.len; i++)
		if (row.ptr[i] == 0 && row.ptr[++i] == 0)
			return i + 1;
	return 0;
}

struct slice
row_key_split(struct slice row, struct buffer *partition)
{
	partition->len = 0;
	uint8_t *at = buffer_reserve(partition, row.len);
	for (;; *at++ = 0) {
		size_t copied = copy_to_zero(at, row);
		at += copied;
		bool is_end = row.ptr[copied + 1] == 0;
		row = slice_skip(row, copied + 2);
		if (is_end)
			break;
	}
	partition->len = (size_t)(at - partition->data);
	return row;
}

static void
put_trailer(struct buffer *out, size_t term_len, bool has_payload)
{
	uint8_t trailer[VARINT_MAX_BYTES];
	for (uint8_t *end = store_varint(trailer, 2 * term_len + has_payload); end > trailer;)
		buffer_put_u8(out, *--end);
}

void
entry_put(struct buffer *out, struct entry entry)
{
	uint8_t *at = buffer_extend(out, entry.term.len + entry.row.len + entry.payload.len);
	slice_store(slice_store(slice_store(at, entry.term), entry.row), entry.payload);
	put_trailer(out, entry.term.len, entry.payload.len > 0);
}

struct slice
place_set(struct buffer *out, struct slice term, struct slice partition, struct slice position)
{
	buffer_set(out, term);
	row_key_put(out, partition, position);
	put_trailer(out, term.len, false);
	return buffer_slice(out);
}

bool
entry_is_valid(struct slice bytes)
{
	struct slice row = entry_parse(bytes).row;
	size_t at = row_key_position_at(row);
	if (at <= 2)
		return false;
	struct slice position = slice_skip(row, at);
	return position_kind(position) == POSITION_ROW || position_is_bound(position) ||
	       slice_equal(position, POSITION_OF_STATIC_ROW) ||
	       slice_equal(position, POSITION_BELOW_ALL);
}

struct slice
prefix_successor(struct arena *arena, struct slice prefix)
{
	while (prefix.len > 0 && prefix.ptr[prefix.len - 1] == 0xff)
		prefix.len--;
	if (prefix.len == 0)
		return SLICE_NULL;
	struct slice next = arena_copy(arena, prefix);
	((uint8_t *)next.ptr)[next.len - 1]++;
	return next;
}
