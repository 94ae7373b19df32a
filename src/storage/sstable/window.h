/* window.h: one reader's latest bytes from the disk. Direct reads take whole, aligned sectors. */
#pragma once
#include "runtime/disk.h"

/** Zeroed, it is empty. */
struct read_window {
	uint8_t *bytes;
	size_t capacity;
	const struct file *file;
	uint64_t offset;
	size_t length;
};

/** Bytes that a reader needs, and how many more it is likely to. */
struct wanted_bytes {
	uint64_t offset;
	size_t length;
	size_t ahead;
	bool backwards;
};

void read_window_free(struct read_window *window);
/** Empty it, with room for @length bytes. */
void read_window_reserve(struct read_window *window, size_t length);
/** @wanted lies within the @file_bytes of @file, which are whole sectors. Yields. */
MUST_USE struct error *read_window_fill(struct read_window *window, struct arena *arena,
					struct file *file, uint64_t file_bytes,
					struct wanted_bytes wanted);

static inline bool
read_window_has(const struct read_window *window, const struct file *file, uint64_t offset,
		size_t length)
{
	return window->file == file && offset >= window->offset &&
	       offset + length <= window->offset + window->length;
}

/** Bytes that it has. */
static inline struct slice
read_window_at(const struct read_window *window, uint64_t offset, size_t length)
{
	return slice_of(window->bytes + (offset - window->offset), length);
}
