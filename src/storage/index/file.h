/*
 * file.h: the file of one index beside one SSTable, whatever its kind.
 *
 *   file   = "MANTOIDX" le32(version) chunk* root padding footer
 *   footer = le64(root offset) le64(root size)
 *
 * Chunks, the root and the footer are each followed by a checksum (sstable/format.h). Its salt
 * comes from the SSTable's and the index's id, so a file fits nowhere else.
 */
#pragma once
#include "storage/sstable/output.h"
#include "storage/sstable/sstable.h"

/** Where a chunk lies. */
struct chunk_address {
	uint64_t offset;
	uint32_t bytes; /* Without the checksum. */
};

/** Set the first three fields, and zero the rest. It must not move while it is open. */
struct index_output {
	struct sstable_context *context;
	const char *path;
	uint64_t salt;
	struct output output;
	unsigned scratch_files;
};

struct index_file {
	struct sstable_context *context;
	struct file *file;
	uint64_t salt;
	uint64_t bytes;
	bool is_damaged;
};

/* All of these yield. */

/** If it is there. A failure is only logged. */
void index_file_delete(const char *path);

/** Replaces what has its path. */
MUST_USE struct error *index_output_open(struct index_output *output, struct arena *arena);
/** Appends the checksum to @chunk. */
MUST_USE struct error *index_output_add(struct index_output *output, struct arena *arena,
					struct buffer *chunk, struct chunk_address *address);
/** Write the end and sync. */
MUST_USE struct error *index_output_finish(struct index_output *output, struct arena *arena,
					   struct buffer *root);
/** Close it, and remove the name if it is still there. An open index_file stays readable. */
void index_output_discard(struct index_output *output);
/** An unopened output for a builder's own use, which a restart removes. Does not yield. */
struct index_output index_output_scratch(struct index_output *beside, struct arena *arena);

/** Set its context and salt first. @root lies in @arena. Close it even after an error. */
MUST_USE struct error *index_file_open(struct index_file *file, struct arena *arena,
				       const char *path, struct slice *root);
void index_file_close(struct index_file *file);

/** One reader's latest bytes of one file. Zeroed, it is empty. */
struct index_window {
	struct read_window held;
	size_t ahead_bytes; /* To read beyond what is asked for, */
	bool backwards;	    /* or before it. */
};

static inline void
index_window_free(struct index_window *window)
{
	read_window_free(&window->held);
}

/** The checked bytes lie in @window. Any failure counts as damage. */
MUST_USE struct error *index_file_read(struct index_file *file, struct arena *arena,
				       struct index_window *window, struct chunk_address address,
				       struct slice *bytes);
/** Mark it, so that it is rebuilt. The error has os_error EINPROGRESS. */
MAKES_ERROR struct error *index_file_damaged(struct index_file *file, struct arena *arena,
					     const char *what, uint64_t offset);
