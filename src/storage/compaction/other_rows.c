#include "storage/compaction/other_rows.h"

struct error *
other_rows_enter(struct other_rows *others, struct slice partition)
{
	struct row_stream *stream = others->stream;
	if (stream == NULL)
		return NULL;
	if (!others->has_begun ||
	    (!slice_is_null(stream->partition) && slice_compare(stream->partition, partition) < 0))
		TRY(stream->ops->seek_partition(stream, partition));
	others->has_begun = true;
	others->has_partition = slice_equal(stream->partition, partition);
	others->has_position = false;
	return NULL;
}

struct error *
other_rows_find(struct other_rows *others, struct slice position, struct other_row *row)
{
	*row = (struct other_row){SLICE_EMPTY, NO_TOMBSTONE};
	if (!others->has_partition)
		return NULL;
	struct row_stream *stream = others->stream;
	if (!others->has_position || (!slice_is_null(stream->fragment.position) &&
				      slice_compare(stream->fragment.position, position) < 0))
		TRY(stream->ops->seek(stream, position));
	others->has_position = true;
	row->cover = tombstone_max(stream->partition_tombstone, stream->range_tombstone);
	if (slice_equal(stream->fragment.position, position))
		row->body = stream->fragment.body;
	return NULL;
}

void
other_rows_close(struct other_rows *others)
{
	stream_close(&others->stream);
}
