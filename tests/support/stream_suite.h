/* stream_suite.h: the checks that hold every source of rows to row/stream.h. */
#pragma once
#include "support/random_rows.h"

/** What a source is to hold, in two forms. It lasts until the source is unloaded. */
struct stream_data {
	struct arena *arena;
	const struct table *table;
	const struct mutation *mutations;
	size_t count;
	struct slice image; /* The same, added up: image_stream() can read it. */
};

struct stream_source {
	void *context;
	void (*load)(void *context, const struct stream_data *data);
	/* May return NULL for an only_partition that it lacks. */
	struct row_stream *(*open)(void *context, struct arena *arena, struct stream_scope scope);
	void (*unload)(void *context); /* May be NULL. */
};

/** Loads data of several shapes, and compares scans and random walks with it. */
void stream_suite_run(const struct stream_source *source, uint64_t seed);
/** Fails unless an ascending @stream holds exactly @image. */
void assert_stream_holds(struct row_stream *stream, struct slice image);
