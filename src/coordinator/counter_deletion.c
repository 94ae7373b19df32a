#include "coordinator/counter_deletion.h"

static bool
row_deletes(struct slice body, const uint32_t *column)
{
	struct row_reader row;
	row_reader_open(&row, body);
	bool deletes = tombstone_is_set(row.header.deletion);
	for (struct cell cell; !deletes && row_reader_next(&row, &cell);)
		deletes = cell.kind != CELL_VALUE && (column == NULL || cell.column == *column);
	return deletes;
}

void
counter_add_increments(struct mutation_builder *builder, struct fragment fragment)
{
	struct row_reader row;
	row_reader_open(&row, fragment.body);
	struct row_header header = ROW_HEADER_EMPTY;
	header.original_key = row.header.original_key;
	VEC(struct cell) cells = {0};
	for (struct cell cell; row_reader_next(&row, &cell);)
		if (cell.kind == CELL_VALUE)
			vec_push(builder->arena, &cells, cell);
	if (cells.count > 0)
		mutation_add_row(builder, fragment.position, &header, cells.items, cells.count);
}

struct counter_deletion
counter_find_deletion(struct arena *arena, const struct mutation *mutation)
{
	struct image_reader image = image_reader_of(mutation->image);
	image_next_partition(&image);
	struct counter_deletion deletion = {.of_partition =
						    tombstone_is_set(image.partition_tombstone)};
	if (deletion.of_partition) {
		deletion.in_static_row = true;
		vec_push(arena, &deletion.ranges, POSITION_RANGE_ALL);
		return deletion;
	}
	struct slice opened_at = SLICE_NULL;
	for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
		struct slice position = fragment.position;
		if (position_is_bound(position)) {
			if (!slice_is_null(opened_at))
				vec_push(arena, &deletion.ranges,
					 (struct position_range){opened_at, position});
			opened_at = tombstone_is_set(bound_read(fragment.body).above) ? position
										      : SLICE_NULL;
		} else if (slice_is_null(opened_at) && row_deletes(fragment.body, NULL)) {
			if (position_kind(position) == POSITION_STATIC)
				deletion.in_static_row = true;
			else
				vec_push(arena, &deletion.ranges,
					 (struct position_range){
						 position_with_kind(arena, position,
								    POSITION_BEFORE),
						 position_with_kind(arena, position,
								    POSITION_AFTER)});
		}
	}
	return deletion;
}

struct error *
counter_add_baselines(struct mutation_builder *builder, const struct counter_deletion *deletion,
		      struct fragment live)
{
	struct row_stream *deletes = deletion->stream;
	TRY(deletes->ops->seek(deletes, live.position));
	bool whole = deletion->of_partition || tombstone_is_set(deletes->range_tombstone);
	struct slice row_deletion = slice_equal(deletes->fragment.position, live.position)
					    ? deletes->fragment.body
					    : SLICE_EMPTY;
	struct row_reader row;
	row_reader_open(&row, live.body);
	VEC(struct cell) cells = {0};
	for (struct cell cell; row_reader_next(&row, &cell);) {
		if (cell.kind != CELL_COUNTER ||
		    !(whole || row_deletes(row_deletion, &cell.column)))
			continue;
		struct counter_share share = counter_share_decode(cell.value);
		share.baseline_clock = share.clock;
		share.baseline_total = share.total;
		cell.value = counter_share_encode(builder->arena, share);
		vec_push(builder->arena, &cells, cell);
	}
	if (cells.count > 0)
		mutation_add_row(builder, live.position, &row.header, cells.items, cells.count);
	return NULL;
}
