/*
 * survey.h: walking an SSTable as it lies on the disk, past any damage and past the cache.
 *
 * The index leads where it is intact. Where a page, the root or the footer is not, chunks are found
 * by their checksums, each beginning where the one before ends.
 */
#pragma once
#include "base/progress.h"
#include "storage/integrity/damage.h"
#include "storage/sstable/sstable.h"

/** Set the fields down to the context, and zero the rest. */
struct survey {
	struct arena *arena;
	struct codecs *codecs;
	struct file *file;
	struct sstable_id id;
	struct progress *progress; /* Advanced by the file's size in all. */
	/* A block, and the range tombstone at its start; NULL if the block before tells that. */
	MUST_USE struct error *(*on_block)(void *context, struct slice image,
					   const struct tombstone *in_force);
	/* Its keys last for the call. */
	MUST_USE struct error *(*on_damage)(void *context, const struct damage *damage);
	void *context;

	bool has_root;
	struct sstable_facts facts; /* If it has a root. */
	struct read_window window;
	struct buffer root;
	struct buffer page;
	struct buffer image;
	struct buffer last_partition; /* Of the last intact block. */
	struct buffer last_position;
	bool follows_block;
	uint64_t passed;
};

/** Fails only if a read or a callback does. Yields. */
MUST_USE struct error *survey_run(struct survey *survey);
/** Take the salt and the size from the file itself, where no manifest is at hand. Yields. */
MUST_USE struct error *survey_identify(struct survey *survey);
/** Read only the root, which sets has_root and the facts. Yields. */
MUST_USE struct error *survey_read_root(struct survey *survey);
void survey_free(struct survey *survey);
