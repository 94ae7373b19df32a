/*
 * image.h: partitions as bytes, for mutations and read results.
 *
 *   image     = partition*
 *   partition = sized(key) tombstone (sized(position) sized(body))* 0
 *
 * The static row comes first. The other fragments ascend, or in a reversed read descend.
 */
#pragma once
#include "row/stream.h"

static inline void
image_begin_partition(struct buffer *out, struct slice partition, struct tombstone tombstone)
{
	buffer_put_sized(out, partition);
	tombstone_write(out, tombstone);
}

static inline void
image_add_fragment(struct buffer *out, struct fragment fragment)
{
	buffer_put_sized(out, fragment.position);
	buffer_put_sized(out, fragment.body);
}

static inline void
image_end_partition(struct buffer *out)
{
	buffer_put_u8(out, 0);
}

/** Beside its key, position and body, the image of one row has three lengths and two bytes. */
#define IMAGE_OF_ROW_EXTRA_BYTES (3 * VARINT_MAX_BYTES + 2)

/** The image of a partition with no tombstone and just @row. Returns the address after it. */
static inline uint8_t *
image_store_row(uint8_t *at, struct slice partition, struct fragment row)
{
	at = slice_store(store_varint(at, partition.len), partition);
	*at++ = 0;
	at = slice_store(store_varint(at, row.position.len), row.position);
	at = slice_store(store_varint(at, row.body.len), row.body);
	*at++ = 0;
	return at;
}

/** Reads an image from front to back. Safe on any bytes. */
struct image_reader {
	struct reader in;
	bool in_partition;
	struct slice partition;
	struct tombstone partition_tombstone;
};

static inline struct image_reader
image_reader_of(struct slice image)
{
	return (struct image_reader){.in = reader_of(image)};
}

/** False at the end of the partition. */
static inline bool
image_next_fragment(struct image_reader *image, struct fragment *fragment)
{
	if (!image->in_partition)
		return false;
	fragment->position = reader_sized(&image->in);
	image->in_partition = fragment->position.len > 0;
	if (image->in_partition)
		fragment->body = reader_sized(&image->in);
	return image->in_partition;
}

/** Skips what is left of the current partition. False at the end of the image. */
static inline bool
image_next_partition(struct image_reader *image)
{
	struct fragment skipped;
	while (image_next_fragment(image, &skipped))
		continue;
	if (reader_left(&image->in) == 0)
		return false;
	image->partition = reader_sized(&image->in);
	image->partition_tombstone = tombstone_read(&image->in);
	image->in_partition = !image->in.failed;
	return image->in_partition;
}

/** Whether bytes from outside are a well-formed image whose fragments descend if @reversed. */
bool image_is_valid(struct slice image, bool reversed);

/** A stream over a valid @image (borrowed), written in either direction. Never yields. */
struct row_stream *image_stream(struct arena *arena, struct slice image, bool reversed);
