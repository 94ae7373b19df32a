#include "row/image.h"

#include "base/vec.h"

static bool
bound_is_valid(struct slice body, bool reversed, struct tombstone *in_force)
{
	struct reader in = reader_of(body);
	struct tombstone below = tombstone_read(&in);
	struct tombstone above = tombstone_read(&in);
	bool continues = tombstone_equal(reversed ? above : below, *in_force);
	*in_force = reversed ? below : above;
	return continues && reader_finished(&in);
}

static bool
partition_is_valid(struct image_reader *image, bool reversed)
{
	struct tombstone in_force = NO_TOMBSTONE;
	struct slice previous = SLICE_NULL;
	struct fragment fragment;
	for (bool first = true; image_next_fragment(image, &fragment); first = false) {
		struct slice position = fragment.position;
		if (first && slice_equal(position, POSITION_OF_STATIC_ROW) &&
		    row_is_valid(fragment.body))
			continue;
		if (slice_compare(position, POSITION_FIRST) < 0 ||
		    slice_compare(position, POSITION_LAST) > 0)
			return false;
		int order = reversed ? slice_compare(position, previous)
				     : slice_compare(previous, position);
		if (!slice_is_null(previous) && order >= 0)
			return false;
		if (position_is_bound(position)
			    ? !bound_is_valid(fragment.body, reversed, &in_force)
			    : position_kind(position) != POSITION_ROW ||
				      !row_is_valid(fragment.body))
			return false;
		previous = position;
	}
	return !tombstone_is_set(in_force);
}

bool
image_is_valid(struct slice bytes, bool reversed)
{
	struct image_reader image = image_reader_of(bytes);
	for (struct slice previous = SLICE_EMPTY; image_next_partition(&image);
	     previous = image.partition)
		if (slice_compare(previous, image.partition) >= 0 ||
		    !partition_is_valid(&image, reversed))
			return false;
	return !image.in.failed;
}

struct image_item {
	struct fragment fragment;
	struct bound around;
};

struct image_stream {
	struct row_stream stream;
	struct arena *arena;
	struct slice bytes;
	struct image_reader reader;
	VEC(struct image_item) items; /* The partition's fragments, ascending. */
	size_t at;		      /* Out of range, either way, at the end. */
};

static struct image_stream *
image_of(struct row_stream *stream)
{
	return container_of(stream, struct image_stream, stream);
}

static void
load_items(struct image_stream *image)
{
	image->items.count = 0;
	for (struct fragment fragment; image_next_fragment(&image->reader, &fragment);)
		vec_push(image->arena, &image->items, (struct image_item){fragment});
	if (image->items.count == 0)
		return;

	struct image_item *low = image->items.items, *high = low + image->items.count - 1;
	low += position_kind(low->fragment.position) == POSITION_STATIC;
	if (low < high && slice_compare(low->fragment.position, high->fragment.position) > 0) {
		for (; low < high; low++, high--) {
			struct image_item swapped = *low;
			*low = *high;
			*high = swapped;
		}
	}
	struct tombstone in_force = NO_TOMBSTONE;
	vec_for_each(item, &image->items) {
		item->around = position_is_bound(item->fragment.position)
				       ? bound_read(item->fragment.body)
				       : (struct bound){in_force, in_force};
		in_force = item->around.above;
	}
}

static struct error *
image_next_partition_op(struct row_stream *stream)
{
	struct image_reader *reader = &image_of(stream)->reader;
	stream->partition = image_next_partition(reader) ? reader->partition : SLICE_NULL;
	stream->partition_tombstone = reader->partition_tombstone;
	return NULL;
}

static struct error *
image_seek_partition(struct row_stream *stream, struct slice key)
{
	struct image_stream *image = image_of(stream);
	if (slice_is_null(stream->partition) || slice_compare(key, stream->partition) <= 0)
		image->reader = image_reader_of(image->bytes);
	do
		TRY(image_next_partition_op(stream));
	while (!slice_is_null(stream->partition) && slice_compare(stream->partition, key) < 0);
	return NULL;
}

static struct error *
show_item(struct image_stream *image, size_t at)
{
	static const struct image_item end = {.around = {{NO_TIMESTAMP, 0}, {NO_TIMESTAMP, 0}}};
	const struct image_item *item = at < image->items.count ? &image->items.items[at] : &end;
	image->at = at;
	image->stream.fragment = item->fragment;
	image->stream.range_tombstone =
		image->stream.reversed ? item->around.above : item->around.below;
	return NULL;
}

static struct error *
image_seek(struct row_stream *stream, struct slice position)
{
	struct image_stream *image = image_of(stream);
	if (image->reader.in_partition)
		load_items(image);
	size_t low = 0, high = image->items.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = slice_compare(image->items.items[middle].fragment.position, position);
		if (order < 0 || (order == 0 && stream->reversed))
			low = middle + 1;
		else
			high = middle;
	}
	return show_item(image, low - stream->reversed);
}

static struct error *
image_next(struct row_stream *stream)
{
	struct image_stream *image = image_of(stream);
	return show_item(image, stream->reversed ? image->at - 1 : image->at + 1);
}

static void
image_close(struct row_stream *stream)
{
	stream->partition = SLICE_NULL;
}

static const struct row_stream_ops image_ops = {
	image_seek_partition, image_next_partition_op, image_seek, image_next, image_close,
};

struct row_stream *
image_stream(struct arena *arena, struct slice bytes, bool reversed)
{
	struct image_stream *image = arena_new(arena, struct image_stream);
	image->stream.ops = &image_ops;
	image->stream.reversed = reversed;
	image->arena = arena;
	image->bytes = bytes;
	return &image->stream;
}
