#include "storage/index/file.h"

#include <inttypes.h>

#include "base/log.h"
#include "runtime/trace.h"

#define INDEX_HEADER SLICE_LITERAL("MANTOIDX\1\0\0\0")

enum {
	FOOTER_BYTES = 16,
	BUFFER_BYTES = 128 << 10,
};

void
index_file_delete(const char *path)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = disk_unlink(&arena, path);
	if (error != NULL && error->os_error != ENOENT)
		log_warn("%s", error->message);
}

struct error *
index_output_open(struct index_output *output, struct arena *arena)
{
	index_file_delete(output->path);
	TRY(output_open(&output->output, arena, output->path, BUFFER_BYTES));
	return output_append(&output->output, arena, INDEX_HEADER);
}

struct error *
index_output_add(struct index_output *output, struct arena *arena, struct buffer *chunk,
		 struct chunk_address *address)
{
	if (chunk->len > CHUNK_MAX_BYTES)
		return error_new(arena, ERROR_SERVER, "cannot write %s: a part is over 1 GiB",
				 output->path);
	*address = (struct chunk_address){output->output.size, (uint32_t)chunk->len};
	buffer_put_le64(chunk, chunk_checksum(output->salt, address->offset, buffer_slice(chunk)));
	output->context->written_bytes += chunk->len;
	return output_append(&output->output, arena, buffer_slice(chunk));
}

struct error *
index_output_finish(struct index_output *output, struct arena *arena, struct buffer *root)
{
	static const uint8_t zeros[DISK_ALIGNMENT];
	struct chunk_address address;
	TRY(index_output_add(output, arena, root, &address));
	uint64_t unpadded = output->output.size + FOOTER_BYTES + CHECKSUM_BYTES;
	TRY(output_append(&output->output, arena,
			  slice_of(zeros, align_up(unpadded, DISK_ALIGNMENT) - unpadded)));
	struct buffer footer = buffer_in(arena);
	buffer_put_le64(&footer, address.offset);
	buffer_put_le64(&footer, address.bytes);
	TRY(index_output_add(output, arena, &footer, &address));
	return output_finish(&output->output, arena);
}

void
index_output_discard(struct index_output *output)
{
	if (output->output.file == NULL)
		return;
	output_close(&output->output);
	index_file_delete(output->path);
}

struct index_output
index_output_scratch(struct index_output *beside, struct arena *arena)
{
	unsigned number = ++beside->scratch_files;
	return (struct index_output){beside->context,
				     arena_printf(arena, "%s%u", beside->path, number),
				     beside->salt + number};
}

static struct error *
mark_damaged(struct index_file *file, struct error *error)
{
	if (!file->is_damaged)
		log_error("%s; the index will be rebuilt", error->message);
	RARE_PATH("index: file damaged");
	file->is_damaged = true;
	error->os_error = EINPROGRESS;
	return error;
}

struct error *
index_file_damaged(struct index_file *file, struct arena *arena, const char *what, uint64_t offset)
{
	return mark_damaged(file, error_corrupt(arena, "%s is damaged: %s at byte %" PRIu64,
						file_path(file->file), what, offset));
}

static struct error *
fill_window(struct index_file *file, struct arena *arena, struct index_window *window,
	    uint64_t offset, size_t length)
{
	struct wanted_bytes wanted = {offset, length, window->ahead_bytes, window->backwards};
	struct error *error =
		read_window_fill(&window->held, arena, file->file, file->bytes, wanted);
	if (error != NULL)
		return mark_damaged(file, error);
	TRACE("Read %zu bytes of an index from disk", window->held.length);
	file->context->reads++;
	file->context->read_bytes += window->held.length;
	return NULL;
}

struct error *
index_file_read(struct index_file *file, struct arena *arena, struct index_window *window,
		struct chunk_address address, struct slice *bytes)
{
	uint64_t offset = address.offset, length = (uint64_t)address.bytes + CHECKSUM_BYTES;
	if (offset > file->bytes || length > file->bytes - offset)
		return index_file_damaged(file, arena, "a chunk beyond its end", offset);
	if (!read_window_has(&window->held, file->file, offset, length))
		TRY(fill_window(file, arena, window, offset, length));
	*bytes = read_window_at(&window->held, offset, address.bytes);
	if (load_le64(bytes->ptr + bytes->len) != chunk_checksum(file->salt, offset, *bytes))
		return index_file_damaged(file, arena, "a wrong checksum", offset);
	return NULL;
}

struct error *
index_file_open(struct index_file *file, struct arena *arena, const char *path, struct slice *root)
{
	TRY(file_open(arena, path, FILE_READ | FILE_DIRECT, &file->file));
	TRY(file_size(file->file, arena, &file->bytes));
	if (file->bytes == 0 || file->bytes % DISK_ALIGNMENT != 0)
		return index_file_damaged(file, arena, "an impossible end", file->bytes);
	SCOPED(index_window_free) struct index_window window = {0};
	TRY(fill_window(file, arena, &window, 0, INDEX_HEADER.len));
	if (!slice_equal(read_window_at(&window.held, 0, INDEX_HEADER.len), INDEX_HEADER))
		return index_file_damaged(file, arena, "no header of format version 1", 0);

	struct slice footer;
	struct chunk_address address = {file->bytes - FOOTER_BYTES - CHECKSUM_BYTES, FOOTER_BYTES};
	TRY(index_file_read(file, arena, &window, address, &footer));
	address = (struct chunk_address){load_le64(footer.ptr), load_le32(footer.ptr + 8)};
	TRY(index_file_read(file, arena, &window, address, root));
	*root = arena_copy(arena, *root);
	return NULL;
}

void
index_file_close(struct index_file *file)
{
	file_close(file->file);
	file->file = NULL;
}
