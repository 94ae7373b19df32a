#include "query/select/read_ahead.h"

void
read_ahead_free(struct read_ahead *ahead)
{
	while (!read_ahead_is_empty(ahead))
		arena_free(&ahead->wave[ahead->next++].arena);
}

/* Each read sends the ranges, and an IN can make many. */
static size_t
bytes_of_ranges(const struct read_command *command)
{
	size_t bytes = 0;
	for (size_t i = 0; i < command->range_count; i++)
		bytes += command->ranges[i].start.len + command->ranges[i].end.len;
	return bytes;
}

static size_t
wave_width(const struct read_ahead *ahead, const struct multi_read *request)
{
	if (ahead->partitions == 0 && ahead->follows_page)
		return 1;
	/* Until some are seen, a partition is taken to give one row. */
	uint64_t partitions = MAX(ahead->partitions, 1);
	uint64_t rows = MAX(ahead->rows, 1);
	uint64_t for_rows = (request->command->row_limit * partitions + rows - 1) / rows;
	/* A partition may be twice the mean before its read is cut. */
	uint64_t bytes_each = 2 * ahead->bytes / partitions + bytes_of_ranges(request->command);
	uint64_t for_bytes = request->bytes_max / MAX(bytes_each, 1);
	return MIN(MIN(for_rows, for_bytes), MIN(request->count, WAVE_PARTITIONS_MAX));
}

void
read_ahead_fill(struct read_ahead *ahead, struct coordinator *coordinator,
		struct multi_read request)
{
	request.count = wave_width(ahead, &request);
	if (request.count < 2)
		return;
	struct read_command command = *request.command;
	command.byte_limit = (uint32_t)(request.bytes_max / request.count);
	request.command = &command;
	/* Each result passes its limit by up to a row. */
	request.bytes_max *= 2;
	request.reads = memset(ahead->wave, 0, request.count * sizeof(*ahead->wave));
	coordinator_read_partitions(coordinator, &request);
	ahead->next = 0;
	ahead->count = request.count;
}

const struct partition_read *
read_ahead_take(struct read_ahead *ahead, struct arena *arena)
{
	if (read_ahead_is_empty(ahead))
		return NULL;
	struct partition_read *read = &ahead->wave[ahead->next++];
	arena_adopt(arena, &read->arena);
	return read->is_done ? read : NULL;
}

void
read_ahead_note(struct read_ahead *ahead, const struct read_result *result, bool begins_partition)
{
	ahead->partitions += begins_partition || ahead->partitions == 0;
	ahead->rows += result->rows;
	ahead->bytes += result->image.len;
}
