#include "storage/sstable/output.h"

struct error *
output_open(struct output *output, struct arena *arena, const char *path, size_t buffer_bytes)
{
	output->buffer_bytes = buffer_bytes;
	TRY(file_open(arena, path, FILE_EXCLUSIVE | FILE_DIRECT, &output->file));
	output->filling = xaligned_alloc(DISK_ALIGNMENT, output->buffer_bytes);
	return NULL;
}

static void
write_buffer(void *arg)
{
	struct output *output = arg;
	output->error = file_write(output->file, &output->errors, output->writing_offset,
				   slice_of(output->writing, output->writing_bytes));
	wait_group_done(&output->in_flight);
}

static struct error *
wait_for_write(struct output *output, struct arena *arena)
{
	wait_group_wait(&output->in_flight);
	return error_copy(arena, output->error);
}

static struct error *
start_write(struct output *output, struct arena *arena)
{
	TRY(wait_for_write(output, arena));
	uint8_t *spare = output->writing;
	output->writing = output->filling;
	output->writing_bytes = output->filled;
	output->writing_offset = output->size - output->filled;
	output->filling = spare;
	output->filled = 0;
	wait_group_add(&output->in_flight);
	fiber_start(write_buffer, output);
	return NULL;
}

struct error *
output_append(struct output *output, struct arena *arena, struct slice bytes)
{
	while (bytes.len > 0) {
		if (output->filled == output->buffer_bytes)
			TRY(start_write(output, arena));
		if (output->filling == NULL)
			output->filling = xaligned_alloc(DISK_ALIGNMENT, output->buffer_bytes);
		size_t count = MIN(bytes.len, output->buffer_bytes - output->filled);
		memcpy(output->filling + output->filled, bytes.ptr, count);
		output->filled += count;
		output->size += count;
		bytes = slice_skip(bytes, count);
	}
	return NULL;
}

struct error *
output_finish(struct output *output, struct arena *arena)
{
	ASSERT(output->size % DISK_ALIGNMENT == 0);
	TRY(start_write(output, arena));
	TRY(wait_for_write(output, arena));
	return file_sync(output->file, arena);
}

void
output_close(struct output *output)
{
	wait_group_wait(&output->in_flight);
	file_close(output->file);
	free(output->filling);
	free(output->writing);
	arena_free(&output->errors);
	*output = (struct output){0};
}
