#include "storage/files/image_feed.h"

#include "row/image.h"

static struct error *
write_bound(struct image_feed *feed, struct slice position)
{
	if (tombstone_equal(feed->written, feed->in_force))
		return NULL;
	SCOPED(buffer_free) struct buffer body = {0};
	bound_write(&body, (struct bound){feed->written, feed->in_force});
	feed->written = feed->in_force;
	return sstable_writer_add(feed->file.writer,
				  (struct fragment){position, buffer_slice(&body)});
}

static struct error *
write_bound_beside(struct image_feed *feed, struct slice row, enum position_kind side)
{
	if (tombstone_equal(feed->written, feed->in_force))
		return NULL;
	SCOPED(arena_free) struct arena arena = {0};
	return write_bound(feed, position_with_kind(&arena, row, side));
}

static bool
holds_bound(const struct image_feed *feed)
{
	return feed->position.len > 0 && position_is_bound(buffer_slice(&feed->position));
}

struct error *
image_feed_break(struct image_feed *feed)
{
	if (feed->position.len == 0)
		return NULL;
	struct slice last = buffer_slice(&feed->position);
	feed->in_force = NO_TOMBSTONE;
	TRY(holds_bound(feed) ? write_bound(feed, last)
			      : write_bound_beside(feed, last, POSITION_AFTER));
	feed->position.len = 0;
	return NULL;
}

static struct error *
add_fragment(struct image_feed *feed, struct fragment fragment)
{
	if (holds_bound(feed))
		TRY(write_bound(feed, buffer_slice(&feed->position)));
	buffer_set(&feed->position, fragment.position);
	if (position_is_bound(fragment.position)) {
		feed->in_force = bound_read(fragment.body).above;
		return NULL;
	}
	TRY(write_bound_beside(feed, fragment.position, POSITION_BEFORE));
	return sstable_writer_add(feed->file.writer, fragment);
}

static struct error *
begin_partition(struct image_feed *feed, const struct image_reader *image)
{
	TRY(image_feed_break(feed));
	if (feed->file.writer == NULL)
		TRY(new_file_open(&feed->file));
	feed->in_force = feed->written = NO_TOMBSTONE;
	buffer_set(&feed->partition, image->partition);
	return sstable_writer_begin_partition(feed->file.writer, image->partition,
					      image->partition_tombstone);
}

struct error *
image_feed_add(struct image_feed *feed, struct slice bytes, const struct tombstone *in_force)
{
	struct image_reader image = image_reader_of(bytes);
	for (; image_next_partition(&image); in_force = NULL) {
		if (slice_compare(image.partition, feed->floor) < 0)
			continue;
		if (!slice_equal(image.partition, buffer_slice(&feed->partition)))
			TRY(begin_partition(feed, &image));
		if (in_force != NULL)
			feed->in_force = *in_force;
		for (struct fragment fragment; image_next_fragment(&image, &fragment);)
			TRY(add_fragment(feed, fragment));
	}
	return NULL;
}

struct error *
image_feed_finish(struct image_feed *feed, struct run **run)
{
	TRY(image_feed_break(feed));
	return feed->file.writer != NULL ? new_file_finish(&feed->file, run) : NULL;
}

void
image_feed_free(struct image_feed *feed)
{
	new_file_discard(&feed->file);
	buffer_free(&feed->partition);
	buffer_free(&feed->position);
}
