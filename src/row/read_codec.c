#include "row/read.h"

enum command_flags {
	REVERSED = 1 << 0,
	WITH_STATIC_ROW = 1 << 1,
	STATIC_ROW_ALONE = 1 << 2,
	WITH_TOMBSTONES = 1 << 3,
	OMISSION_UNIT = 1 << 4,
};

/* For keys that are null or have bytes. */
static struct slice
read_optional(struct reader *in)
{
	struct slice key = reader_sized(in);
	return key.len ? key : SLICE_NULL;
}

/* Limits are mostly READ_NO_LIMIT, which this makes one byte. */
static void
write_limit(struct buffer *out, uint32_t limit)
{
	buffer_put_varint(out, (uint32_t)(limit + 1));
}

static uint32_t
read_limit(struct reader *in)
{
	return (uint32_t)reader_varint(in) - 1;
}

void
read_cursor_write(struct buffer *out, const struct read_cursor *cursor)
{
	buffer_put_sized(out, cursor->partition);
	buffer_put_sized(out, cursor->position);
	buffer_put_varint(out, cursor->rows);
}

void
read_cursor_read(struct reader *in, struct read_cursor *cursor)
{
	cursor->partition = read_optional(in);
	cursor->position = read_optional(in);
	cursor->rows = (uint32_t)reader_varint(in);
	struct slice position = cursor->position;
	if (position.len > 0 && !position_is_bound(position) &&
	    position_kind(position) != POSITION_ROW &&
	    !slice_equal(position, POSITION_OF_STATIC_ROW))
		reader_fail(in);
}

void
read_command_write(struct buffer *out, const struct read_command *command)
{
	buffer_put(out, uuid_slice(&command->table));
	buffer_put_varint(out, command->generation);
	buffer_put_varint(out, (uint64_t)command->now);
	buffer_put_u8(out, (command->reversed ? REVERSED : 0) |
				   (command->with_static_row ? WITH_STATIC_ROW : 0) |
				   (command->static_row_alone ? STATIC_ROW_ALONE : 0) |
				   (command->with_tombstones ? WITH_TOMBSTONES : 0) |
				   command->omission * OMISSION_UNIT);
	if (command->omission != OMIT_NONE)
		buffer_put_le64(out, (uint64_t)command->omits_below);
	buffer_put_sized(out, command->partition);
	if (command->partition.len == 0) {
		buffer_put_sized(out, command->keys.start);
		buffer_put_u8(out, !slice_is_null(command->keys.end));
		buffer_put_sized(out, command->keys.end);
	}
	buffer_put_varint(out, command->range_count);
	for (size_t i = 0; i < command->range_count; i++) {
		buffer_put_sized(out, command->ranges[i].start);
		buffer_put_sized(out, command->ranges[i].end);
	}
	read_cursor_write(out, &command->after);
	write_limit(out, command->row_limit);
	write_limit(out, command->partition_row_limit);
	write_limit(out, command->byte_limit);
}

static struct slice
read_bound(struct reader *in)
{
	struct slice position = reader_sized(in);
	if (position.len == 0 || !position_is_bound(position) ||
	    slice_compare(position, POSITION_FIRST) < 0)
		reader_fail(in);
	return position;
}

void
read_command_read(struct reader *in, struct arena *arena, struct read_command *command)
{
	command->table = uuid_of_slice(reader_bytes(in, sizeof(struct uuid)));
	command->generation = reader_varint(in);
	command->now = (int64_t)reader_varint(in);
	uint8_t flags = reader_u8(in);
	command->reversed = flags & REVERSED;
	command->with_static_row = flags & WITH_STATIC_ROW;
	command->static_row_alone = flags & STATIC_ROW_ALONE;
	command->with_tombstones = flags & WITH_TOMBSTONES;
	command->omission = flags / OMISSION_UNIT;
	if (command->omission > OMIT_ALL)
		reader_fail(in);
	command->omits_below = command->omission != OMIT_NONE ? (int64_t)reader_le64(in) : 0;
	command->omitted = NULL;
	command->dead_limit = 0;
	command->only_row = SLICE_NULL;
	command->partition = read_optional(in);
	command->keys = KEY_RANGE_ALL;
	if (slice_is_null(command->partition)) {
		command->keys.start = reader_sized(in);
		bool has_end = reader_u8(in);
		struct slice end = reader_sized(in);
		command->keys.end = has_end ? end : SLICE_NULL;
	}
	command->range_count = reader_count(in);
	struct position_range *ranges =
		arena_array(arena, struct position_range, command->range_count);
	for (size_t i = 0; i < command->range_count; i++) {
		ranges[i].start = read_bound(in);
		ranges[i].end = read_bound(in);
	}
	command->ranges = ranges;
	read_cursor_read(in, &command->after);
	command->row_limit = read_limit(in);
	command->partition_row_limit = read_limit(in);
	command->byte_limit = read_limit(in);
}

void
read_result_write(struct buffer *out, const struct read_result *result)
{
	buffer_put_sized(out, result->image);
	buffer_put_varint(out, (uint64_t)result->rows << 1 | result->more);
	if (result->more)
		read_cursor_write(out, &result->last);
}

void
read_result_read(struct reader *in, bool reversed, struct read_result *result)
{
	*result = (struct read_result){.image = reader_sized(in)};
	uint64_t rows_and_more = reader_varint(in);
	result->rows = (uint32_t)(rows_and_more >> 1);
	result->more = rows_and_more & 1;
	if (result->more)
		read_cursor_read(in, &result->last);
	if (!image_is_valid(result->image, reversed))
		reader_fail(in);
}
