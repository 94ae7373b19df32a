#include "query/modify/stored_rows.h"

void
stored_rows_add(struct arena *arena, struct stored_rows *rows, struct slice image)
{
	struct image_reader reader = image_reader_of(image);
	if (!image_next_partition(&reader))
		return;
	for (struct fragment fragment; image_next_fragment(&reader, &fragment);)
		if (rows->fragments.count == 0 ||
		    position_kind(fragment.position) != POSITION_STATIC)
			vec_push(arena, &rows->fragments, fragment);
}

static int
compare_position(const void *position, const void *fragment)
{
	return slice_compare(*(const struct slice *)position,
			     ((const struct fragment *)fragment)->position);
}

struct slice
stored_rows_find(const struct stored_rows *rows, struct slice position)
{
	if (rows->fragments.count == 0)
		return SLICE_EMPTY;
	const struct fragment *found =
		bsearch(&position, rows->fragments.items, rows->fragments.count, sizeof(*found),
			compare_position);
	return found ? found->body : SLICE_EMPTY;
}

struct read_command
stored_rows_command(const struct table *table, struct slice partition,
		    struct position_ranges ranges, int64_t now)
{
	uint32_t partition_row_limit = ranges.count ? READ_NO_LIMIT : 1;
	if (ranges.count == 0)
		ranges = position_ranges_all();
	return (struct read_command){
		.table = table->id,
		.generation = table->generation,
		.now = now,
		.partition = partition,
		.ranges = ranges.items,
		.range_count = ranges.count,
		.with_static_row = table->static_count > 0,
		.static_row_alone = table->static_count > 0,
		.row_limit = READ_NO_LIMIT,
		.partition_row_limit = partition_row_limit,
		.byte_limit = STORED_ROWS_BYTES_MAX,
	};
}

struct error *
stored_rows_too_large(struct arena *arena)
{
	return error_invalid(
		arena,
		"The rows that this write must read first take more than %d MiB. Split "
		"it into several",
		STORED_ROWS_BYTES_MAX >> 20);
}
