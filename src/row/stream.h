/*
 * stream.h: the one way to walk stored rows.
 *
 *   stream    = partition*             always ascending
 *   partition = tombstone fragment*    ascending by position, or descending if reversed
 *   fragment  = static row | row | bound
 *
 * A bound is where the range tombstone in force changes. None is in force below the first
 * bound or above the last. A partition may be empty. Every call may yield. What a stream shows
 * is valid until the next call on it, except that its partition lasts until it leaves that.
 */
#pragma once
#include "base/error.h"
#include "row/key.h"
#include "row/row.h"

struct fragment {
	struct slice position; /* Null past the partition's last fragment. */
	struct slice body;     /* A row that is not empty, or what bound_write() wrote. */
};

struct bound {
	struct tombstone below;
	struct tombstone above;
};

static inline void
bound_write(struct buffer *out, struct bound bound)
{
	tombstone_write(out, bound.below);
	tombstone_write(out, bound.above);
}

static inline struct bound
bound_read(struct slice body)
{
	struct reader in = reader_of(body);
	struct tombstone below = tombstone_read(&in);
	return (struct bound){below, tombstone_read(&in)};
}

struct row_stream;

/** What a reader has no use for: tombstones, and data that has expired or is this old. */
struct dead_rule {
	int64_t now;
	int64_t shadowed_through; /* A timestamp. */
	/* Unless they are shadowed, it wants the dead things from this timestamp on. */
	bool spares_recent;
	int64_t recent_from;
};

/** A reader's leave to append to its image, unseen, rows that are plain and have not expired. */
struct bulk_copy {
	struct buffer *image;
	int64_t now;
	size_t image_bytes_max;
	uint32_t rows_left; /* Counted down. */
};

/* Errors live in the arena that the stream was opened in. After one, only close is allowed. */
struct row_stream_ops {
	/* Enter the first partition at or after @key, from anywhere. Call seek before next. */
	MUST_USE struct error *(*seek_partition)(struct row_stream *stream, struct slice key);
	MUST_USE struct error *(*next_partition)(struct row_stream *stream);
	/* From anywhere in the partition, to the first fragment at or beyond @position. */
	MUST_USE struct error *(*seek)(struct row_stream *stream, struct slice position);
	MUST_USE struct error *(*next)(struct row_stream *stream);
	void (*close)(struct row_stream *stream);

	/* Optional shortcuts, which pass any number of dead things, perhaps none, but no others. */
	MUST_USE struct error *(*skip_fragments)(struct row_stream *stream, struct dead_rule rule);
	/* Only on entering a partition, before any seek. */
	MUST_USE struct error *(*skip_partitions)(struct row_stream *stream, int64_t now);

	/*
	 * Optional shortcuts, which copy and pass any number of things from the current one on,
	 * perhaps none, that lie before @end. For rows, no tombstone may be in force.
	 */
	MUST_USE struct error *(*copy_rows)(struct row_stream *stream, struct slice end,
					    struct bulk_copy *copy);
	/* Only on entering a partition, and not reversed. @end may be null. */
	MUST_USE struct error *(*copy_partitions)(struct row_stream *stream, struct slice end,
						  struct bulk_copy *copy);
};

/** Begins nowhere: call seek_partition first. Never pass it a slice that it showed. */
struct row_stream {
	const struct row_stream_ops *ops;
	bool reversed;
	struct slice partition; /* Null past the last one. */
	struct tombstone partition_tombstone;
	struct fragment fragment;
	struct tombstone range_tombstone; /* In force on the way to the fragment. */
};

/** What a source is opened for. */
struct stream_scope {
	/* If not null, the one partition that will be sought; others need not be shown. */
	struct slice only_partition;
	bool reversed;
};

/** Compare positions in the direction of travel. */
static inline int
stream_compare(const struct row_stream *stream, struct slice a, struct slice b)
{
	return stream->reversed ? key_compare(b, a) : key_compare(a, b);
}

/** For a source's next(): update range_tombstone as the current fragment is passed. */
static inline void
stream_pass_fragment(struct row_stream *stream)
{
	if (position_is_bound(stream->fragment.position)) {
		struct bound bound = bound_read(stream->fragment.body);
		stream->range_tombstone = stream->reversed ? bound.below : bound.above;
	}
}

/** To the partition's first fragment in the direction of travel. */
static inline MUST_USE struct error *
stream_rewind(struct row_stream *stream)
{
	return stream->ops->seek(stream, stream->reversed ? POSITION_LAST : POSITION_OF_STATIC_ROW);
}

/** For SCOPED(); the stream may be NULL. */
static inline void
stream_close(struct row_stream **stream)
{
	if (*stream != NULL)
		(*stream)->ops->close(*stream);
}

/**
 * The union of @count sources, each in direction @reversed, which it takes over and closes.
 * Rows are merged; what other fragments shadow is still shown.
 */
struct row_stream *stream_merge(struct arena *arena, struct row_stream *const *sources,
				size_t count, bool reversed);
