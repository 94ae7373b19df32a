/* fetch.h: the live rows that a search judges, from a stream or from a read's image. */
#pragma once
#include "row/image.h"
#include "row/reconcile.h"
#include "row/search/entry.h"
#include "row/search/terms.h"

/** A candidate for one row. */
struct row_fetch {
	struct slice place;
	struct slice partition;
	struct slice position;
};

/** @row lasts for the call, and is NULL unless it is live. False if no more are wanted. */
typedef bool row_judge_fn(void *context, const struct row_fetch *fetch,
			  const struct keyed_row *row);

/** Copies @place, which is well formed. */
static inline struct row_fetch
row_fetch_of(struct arena *arena, struct slice place)
{
	uint8_t *bytes = arena_alloc(arena, 2 * place.len + 1);
	struct buffer partition = {slice_store(bytes, place), 0, place.len + 1, arena};
	place.ptr = bytes;
	struct slice position = row_key_split(entry_parse(place).row, &partition);
	return (struct row_fetch){place, buffer_slice(&partition), position};
}

/** Set all but the row. */
struct row_finder {
	struct arena *arena;
	struct row_filter filter;
	bool with_static_row;
	struct keyed_row row; /* Valid until the stream moves. */
};

/** Seek @stream, which ascends, to the row of @fetch. Yields if the stream does. */
MUST_USE struct error *row_find(struct row_finder *finder, struct row_stream *stream,
				const struct row_fetch *fetch, bool *is_live);

/** The rows of an image without tombstones. Set the reader, and zero the rest. */
struct image_rows {
	struct image_reader image;
	struct keyed_row row;
	bool lacks_rows; /* The partition has had none yet. */
};

/** False at the end. */
bool image_rows_next(struct image_rows *rows);
