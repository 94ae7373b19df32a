#include "row/search/fetch.h"

static inline struct error *
find_body(struct row_finder *finder, struct row_stream *stream, struct slice position,
	  struct slice *body, bool *is_live)
{
	TRY(stream->ops->seek(stream, position));
	*is_live = slice_equal(stream->fragment.position, position);
	if (!*is_live)
		return NULL;
	struct row_scratch scratch = row_scratch_in(finder->arena);
	finder->filter.cover = tombstone_max(stream->partition_tombstone, stream->range_tombstone);
	*body = row_apply_filter(&scratch, stream->fragment.body, &finder->filter, is_live);
	return NULL;
}

struct error *
row_find(struct row_finder *finder, struct row_stream *stream, const struct row_fetch *fetch,
	 bool *is_live)
{
	struct keyed_row *row = &finder->row;
	*row = (struct keyed_row){fetch->partition, SLICE_EMPTY, {fetch->position}};
	TRY(stream->ops->seek_partition(stream, fetch->partition));
	*is_live = slice_equal(stream->partition, fetch->partition);
	if (!*is_live)
		return NULL;
	if (finder->with_static_row) {
		TRY(find_body(finder, stream, POSITION_OF_STATIC_ROW, &row->static_body, is_live));
		row->static_body =
			*is_live ? arena_copy(finder->arena, row->static_body) : SLICE_EMPTY;
	}
	return find_body(finder, stream, fetch->position, &row->fragment.body, is_live);
}

bool
image_rows_next(struct image_rows *rows)
{
	struct keyed_row *row = &rows->row;
	for (;;) {
		if (image_next_fragment(&rows->image, &row->fragment)) {
			if (position_kind(row->fragment.position) != POSITION_STATIC)
				break;
			row->static_body = row->fragment.body;
		} else if (rows->lacks_rows) {
			row->fragment = (struct fragment){POSITION_OF_STATIC_ROW, SLICE_EMPTY};
			break;
		} else if (image_next_partition(&rows->image)) {
			*row = (struct keyed_row){rows->image.partition, SLICE_EMPTY};
			rows->lacks_rows = true;
		} else {
			return false;
		}
	}
	rows->lacks_rows = false;
	return true;
}
