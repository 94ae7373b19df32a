/*
 * manifest.h: the list of one table's files. Each table has its own, so a change costs the same
 * however many tables there are. docs/storage.md has the format.
 */
#pragma once
#include "storage/sstable/run.h"

struct manifest_run {
	struct slice floor;
	struct sstable_id *files;
	size_t count;
	struct run_label label;
};

struct manifest {
	struct uuid table;
	uint64_t generation;
	uint64_t sequence; /* Every write up to this one is in the files. */
	struct manifest_run *runs;
	size_t run_count;
};

struct slice manifest_encode(struct arena *arena, const struct manifest *manifest);
/** The result borrows from @bytes. An error names @path. */
MUST_USE struct error *manifest_decode(struct arena *arena, const char *path, struct slice bytes,
				       struct manifest *manifest);
/** Yields. */
MUST_USE struct error *manifest_read(struct arena *arena, const char *path,
				     struct manifest *manifest);
/**
 * Replace @path, in @directory, atomically and durably. The names of the files that it lists are
 * made durable first. After an error, @in_doubt says whether it may have been replaced. Yields.
 */
MUST_USE struct error *manifest_write(struct arena *arena, const char *directory, const char *path,
				      const struct manifest *manifest, bool *in_doubt);
