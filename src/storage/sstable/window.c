#include "storage/sstable/window.h"

void
read_window_free(struct read_window *window)
{
	free(window->bytes);
	*window = (struct read_window){0};
}

void
read_window_reserve(struct read_window *window, size_t length)
{
	if (length > window->capacity) {
		read_window_free(window);
		window->capacity = length + DISK_ALIGNMENT;
		window->bytes = xaligned_alloc(DISK_ALIGNMENT, window->capacity);
	}
	window->length = 0;
}

struct error *
read_window_fill(struct read_window *window, struct arena *arena, struct file *file,
		 uint64_t file_bytes, struct wanted_bytes wanted)
{
	uint64_t start = wanted.offset, end = wanted.offset + wanted.length;
	if (wanted.backwards)
		start -= MIN(start, wanted.ahead);
	else
		end += wanted.ahead;
	start -= start % DISK_ALIGNMENT;
	size_t length = MIN(align_up(end, DISK_ALIGNMENT), file_bytes) - start;
	read_window_reserve(window, length);
	TRY(file_read(file, arena, start, window->bytes, length));
	window->file = file;
	window->offset = start;
	window->length = length;
	return NULL;
}
