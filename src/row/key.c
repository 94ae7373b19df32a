#include "row/key.h"

#include "types/ordered.h"

/* In a compound key, each value has a 16-bit length before it and a zero after it. */
enum {
	COMPONENT_OVERHEAD = 3
};

struct error *
partition_encode(struct arena *arena, enum partitioner partitioner, const struct table *table,
		 const struct slice *values, struct slice *partition)
{
	size_t count = table->partition_key_count;
	size_t key_size = count > 1 ? count * COMPONENT_OVERHEAD : 0;
	for (size_t i = 0; i < count; i++)
		key_size += values[i].len;
	if (key_size == 0)
		return error_invalid(arena, KEY_IS_EMPTY);
	if (key_size > KEY_MAX_BYTES)
		return error_invalid(arena, "Key length of %zu is longer than maximum of %d",
				     key_size, KEY_MAX_BYTES);

	size_t prefix_size = partitioner_prefix_size(partitioner);
	uint8_t *bytes = arena_alloc(arena, prefix_size + key_size);
	uint8_t *at = bytes + prefix_size;
	if (count == 1)
		slice_store(at, values[0]);
	for (size_t i = 0; count > 1 && i < count; i++) {
		store_be16(at, (uint16_t)values[i].len);
		at = slice_store(at + 2, values[i]);
		*at++ = 0;
	}
	partition_store_token(partitioner, bytes, prefix_size + key_size);
	*partition = slice_of(bytes, prefix_size + key_size);
	return NULL;
}

bool
partition_decode(enum partitioner partitioner, const struct table *table, struct slice partition,
		 struct slice *values)
{
	struct reader in = reader_of(partition);
	reader_bytes(&in, partitioner_prefix_size(partitioner));
	if (table->partition_key_count == 1) {
		values[0] = reader_bytes(&in, reader_left(&in));
		return !in.failed;
	}
	for (size_t i = 0; i < table->partition_key_count; i++) {
		values[i] = reader_bytes(&in, reader_be16(&in));
		reader_u8(&in);
	}
	return reader_finished(&in);
}

static const struct column *
clustering_column(const struct table *table, size_t position)
{
	return &table->columns[table->partition_key_count + position];
}

struct slice
position_encode(struct arena *arena, const struct table *table, const struct slice *values,
		size_t count, enum position_kind kind)
{
	if (count == 0 && kind == POSITION_ROW)
		return POSITION_OF_ONLY_ROW;
	struct buffer out = buffer_in(arena);
	for (size_t i = 0; i < count; i++) {
		const struct column *column = clustering_column(table, i);
		ordered_encode(&out, column->type, values[i], column->descending);
	}
	buffer_put_u8(&out, kind);
	return buffer_slice(&out);
}

struct slice
position_with_kind(struct arena *arena, struct slice position, enum position_kind kind)
{
	struct slice copy = arena_copy(arena, position);
	((uint8_t *)copy.ptr)[copy.len - 1] = kind;
	return copy;
}

struct slice
position_original(struct arena *arena, const struct table *table, const struct slice *values)
{
	bool lossy = false;
	for (size_t i = 0; i < table->clustering_count; i++)
		lossy |= type_ordered_is_lossy(clustering_column(table, i)->type);
	if (!lossy)
		return SLICE_NULL;
	struct buffer out = buffer_in(arena);
	/* In a compact table the last ones may be null. */
	for (size_t i = 0; i < table->clustering_count && !slice_is_null(values[i]); i++)
		buffer_put_sized(&out, values[i]);
	return buffer_slice(&out);
}

static NOINLINE bool
original_decode(const struct table *table, struct slice original, struct slice *values)
{
	struct reader in = reader_of(original);
	for (size_t i = 0; i < table->clustering_count; i++)
		values[i] =
			table->is_compact && reader_left(&in) == 0 ? SLICE_NULL : reader_sized(&in);
	return reader_finished(&in);
}

__attribute__((flatten)) bool
position_decode(struct arena *arena, const struct table *table, struct slice position,
		struct slice original, struct slice *values)
{
	if (unlikely(original.len > 0))
		return original_decode(table, original, values);
	struct reader in = reader_of(position);
	const struct column *column = clustering_column(table, 0);
	for (size_t i = 0; i < table->clustering_count; i++)
		values[i] = ordered_decode(arena, column[i].type, &in, column[i].descending);
	return reader_u8(&in) == POSITION_ROW && reader_finished(&in);
}
