/* output.h: a new file, written from front to back. One buffer fills while the other is written. */
#pragma once
#include "runtime/disk.h"
#include "runtime/sync.h"

/** Zeroed, it is closed. It must not move while it is open. */
struct output {
	struct file *file;
	uint64_t size; /* Appended so far. */
	size_t buffer_bytes;
	uint8_t *filling;
	size_t filled;

	uint8_t *writing;
	size_t writing_bytes;
	uint64_t writing_offset;
	struct wait_group in_flight;
	struct arena errors;
	struct error *error;
};

/** @buffer_bytes is a multiple of DISK_ALIGNMENT. Yields. */
MUST_USE struct error *output_open(struct output *output, struct arena *arena, const char *path,
				   size_t buffer_bytes);
/** Yields if the disk is behind. */
MUST_USE struct error *output_append(struct output *output, struct arena *arena,
				     struct slice bytes);
/** Write the rest and sync. The size is a multiple of DISK_ALIGNMENT. Yields. */
MUST_USE struct error *output_finish(struct output *output, struct arena *arena);
/** Yields while a write is under way. */
void output_close(struct output *output);
