/*
 * image_feed.h: writing an SSTable from images in ascending order. An image may begin and end
 * inside a partition, and there may be gaps between images.
 */
#pragma once
#include "storage/files/new_file.h"

/** Set the file as new_file.h says, and zero the rest. */
struct image_feed {
	struct new_file file;
	struct slice floor; /* Earlier partitions are left out. */

	struct buffer partition;
	struct buffer position; /* Of the last fragment. A bound is written only with the next. */
	struct tombstone in_force;
	struct tombstone written; /* In force in the file. */
};

/** @in_force is the range tombstone at its start, or NULL if no gap comes before it. Yields. */
MUST_USE struct error *image_feed_add(struct image_feed *feed, struct slice image,
				      const struct tombstone *in_force);
/** Something is missing here, so a range tombstone reaches no further than is known. Yields. */
MUST_USE struct error *image_feed_break(struct image_feed *feed);
/** As new_file_finish(), if anything was written. The feed can then make another file. Yields. */
MUST_USE struct error *image_feed_finish(struct image_feed *feed, struct run **run);
/** Deletes an unfinished file. Yields. */
void image_feed_free(struct image_feed *feed);
