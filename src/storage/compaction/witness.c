#include "storage/compaction/witness.h"

struct error *
witness_enter(struct witness *witness, struct slice partition)
{
	struct row_stream *stream = witness->stream;
	if (stream == NULL)
		return NULL;
	if (!witness->has_begun ||
	    (!slice_is_null(stream->partition) && slice_compare(stream->partition, partition) < 0))
		TRY(stream->ops->seek_partition(stream, partition));
	witness->has_begun = true;
	witness->has_partition = slice_equal(stream->partition, partition);
	witness->has_position = false;
	return NULL;
}

struct error *
witness_look(struct witness *witness, struct slice position, struct sighting *sighting)
{
	*sighting = (struct sighting){SLICE_EMPTY, NO_TOMBSTONE};
	if (!witness->has_partition)
		return NULL;
	struct row_stream *stream = witness->stream;
	if (!witness->has_position || (!slice_is_null(stream->fragment.position) &&
				       slice_compare(stream->fragment.position, position) < 0))
		TRY(stream->ops->seek(stream, position));
	witness->has_position = true;
	sighting->cover = tombstone_max(stream->partition_tombstone, stream->range_tombstone);
	if (slice_equal(stream->fragment.position, position))
		sighting->body = stream->fragment.body;
	return NULL;
}

void
witness_close(struct witness *witness)
{
	stream_close(&witness->stream);
}

struct slice
row_without_losers(struct row_scratch *scratch, struct buffer *out, struct slice body,
		   struct slice other)
{
	struct row_reader own, merged;
	row_reader_open(&own, body);
	row_reader_open(&merged, row_merge(scratch, body, other));
	struct row_header header = own.header;
	if (header.liveness.timestamp != merged.header.liveness.timestamp) {
		if (header.liveness.is_version)
			return SLICE_EMPTY;
		header.liveness = ROW_HEADER_EMPTY.liveness;
	}

	scratch->cells.count = 0;
	struct cell winner;
	bool has_winner = row_reader_next(&merged, &winner);
	for (struct cell cell; row_reader_next(&own, &cell);) {
		while (has_winner && cell_compare(&winner, &cell) < 0)
			has_winner = row_reader_next(&merged, &winner);
		/* A counter's cells are combined, so none loses to another. */
		if (has_winner && cell_compare(&winner, &cell) == 0 && winner.kind == cell.kind &&
		    (winner.timestamp == cell.timestamp || cell.kind == CELL_COUNTER))
			vec_push(scratch->body.arena, &scratch->cells, cell);
	}
	out->len = 0;
	row_encode(out, &header, scratch->cells.items, scratch->cells.count);
	return buffer_slice(out);
}
