#include "query/select/paging.h"

#include <xxhash.h>

/* state = version cursor varint(partition results) varint(results) sized(order) le64(checksum) */
enum {
	STATE_VERSION = 1,
	CHECKSUM_BYTES = 8,
};

/* Not its id: an index that was dropped and made again, as some node may not know, sorts alike. */
static uint64_t
order_of(const struct table_index *index)
{
	const struct analysis_rules *text = &index->analysis;
	const uint32_t rules[] = {index->column, index->part,	  text->tokenizer,
				  text->filters, text->delimiter, index->vectors.similarity};
	uint8_t bytes[sizeof(rules)];
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		store_le32(bytes + i * sizeof(*rules), rules[i]);
	struct slice stemmer = slice_of_string(text->stemmer ?: "");
	return XXH3_64bits_withSeed(stemmer.ptr, stemmer.len, XXH3_64bits(bytes, sizeof(bytes)));
}

static uint64_t
checksum(const struct select *select, struct slice bytes)
{
	uint64_t seed = XXH3_64bits(select->table->id.bytes, sizeof(struct uuid));
	const struct ordering *ordering = &select->ordering;
	if (ordering->kind != ORDER_BY_KEY)
		seed += order_of(ordering->source.index) + (ordering->kind << 2) +
			2 * (uint64_t)ordering->descending;
	return XXH3_64bits_withSeed(bytes.ptr, bytes.len, seed + select->command.reversed);
}

struct slice
paging_state_encode(struct arena *arena, const struct select *select,
		    const struct progress *progress, uint32_t results)
{
	struct buffer out = buffer_in(arena);
	buffer_put_u8(&out, STATE_VERSION);
	read_cursor_write(&out, &progress->cursor);
	buffer_put_varint(&out, progress->partition_results);
	buffer_put_varint(&out, results);
	buffer_put_sized(&out, progress->order);
	buffer_put_le64(&out, checksum(select, buffer_slice(&out)));
	return buffer_slice(&out);
}

struct error *
paging_state_error(struct arena *arena)
{
	return error_new(
		arena, ERROR_PROTOCOL,
		"Invalid value for the paging state: it is damaged, or from another query");
}

struct error *
paging_state_decode(struct arena *arena, const struct select *select, struct slice state,
		    struct progress *progress, uint32_t *results)
{
	if (state.len <= CHECKSUM_BYTES || state.ptr[0] != STATE_VERSION)
		return paging_state_error(arena);
	state.len -= CHECKSUM_BYTES;
	if (load_le64(state.ptr + state.len) != checksum(select, state))
		return paging_state_error(arena);

	struct reader in = reader_of(slice_skip(state, 1));
	read_cursor_read(&in, &progress->cursor);
	progress->partition_results = (uint32_t)reader_varint(&in);
	*results = (uint32_t)reader_varint(&in);
	progress->order = reader_sized(&in);
	return reader_finished(&in) ? NULL : paging_state_error(arena);
}
