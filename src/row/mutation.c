#include "row/mutation.h"

#include "base/sort.h"
#include "row/reconcile.h"

enum {
	SMALL_ROW_BYTES = 1536
};

void
mutation_open(struct mutation *mutation, struct slice bytes)
{
	struct reader in = reader_of(bytes);
	mutation->bytes = bytes;
	mutation->table = uuid_of_slice(reader_bytes(&in, sizeof(struct uuid)));
	mutation->generation = reader_varint(&in);
	mutation->image = slice_of(in.at, reader_left(&in));
	mutation->partition = reader_sized(&in);
}

bool
mutation_parse(struct mutation *mutation, struct slice bytes)
{
	mutation_open(mutation, bytes);
	struct image_reader image = image_reader_of(mutation->image);
	return image_next_partition(&image) && !image_next_partition(&image) &&
	       image_is_valid(mutation->image, false);
}

static struct buffer
begin_bytes(struct arena *arena, const struct table *table, size_t image_size)
{
	struct buffer out = buffer_in(arena);
	buffer_reserve(&out, sizeof(struct uuid) + VARINT_MAX_BYTES + image_size);
	buffer_put(&out, uuid_slice(&table->id));
	buffer_put_varint(&out, table->generation);
	return out;
}

struct mutation
mutation_of_image(struct arena *arena, const struct table *table, struct slice image)
{
	struct buffer out = begin_bytes(arena, table, image.len);
	buffer_put(&out, image);
	struct mutation mutation;
	mutation_open(&mutation, buffer_slice(&out));
	return mutation;
}

void
mutation_delete_partition(struct mutation_builder *builder, struct tombstone tombstone)
{
	builder->partition_tombstone = tombstone_max(builder->partition_tombstone, tombstone);
}

void
mutation_delete_range(struct mutation_builder *builder, struct position_range range,
		      struct tombstone tombstone)
{
	if (slice_compare(range.start, range.end) < 0)
		vec_push(builder->arena, &builder->ranges,
			 (struct range_deletion){range, tombstone});
}

static int
compare_cells(const void *a, const void *b)
{
	return cell_compare(a, b);
}

static bool
is_increment(const struct cell *cell)
{
	return cell->kind == CELL_VALUE && cell->value.len == 8;
}

/* Give each increment of a counter the sum of them all, so that whichever wins is right. */
static void
add_up_increments(struct arena *arena, struct cell *cells, size_t count)
{
	for (size_t start = 0, end; start < count; start = end) {
		uint8_t *sum = arena_calloc(arena, 8, 1);
		for (end = start; end < count && cells[end].column == cells[start].column; end++) {
			if (is_increment(&cells[end])) {
				store_be64(sum, load_be64(sum) + load_be64(cells[end].value.ptr));
				cells[end].value = slice_of(sum, 8);
			}
		}
	}
}

/* Whether the cells are distinct and in order, and nothing in the row shadows another part. */
static bool
is_settled(const struct row_header *header, const struct cell *cells, size_t count)
{
	int64_t cleared_at = NO_TIMESTAMP;
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || cells[i - 1].column < cells[i].column)
			cleared_at = NO_TIMESTAMP;
		else if (cell_compare(&cells[i - 1], &cells[i]) >= 0)
			return false;
		if (cells[i].timestamp <= cleared_at)
			return false;
		if (cells[i].kind == CELL_COLUMN_TOMBSTONE)
			cleared_at = cells[i].timestamp;
	}
	return !tombstone_is_set(header->deletion) && !tombstone_is_set(header->view_deletion) &&
	       !header->liveness.is_version;
}

static NOINLINE struct slice
settle_and_encode(struct mutation_builder *builder, struct row_header header, struct cell *cells,
		  size_t count)
{
	sort_unless_sorted(cells, count, sizeof(*cells), compare_cells);
	if (builder->table->is_counter)
		add_up_increments(builder->arena, cells, count);
	struct row_scratch scratch = row_scratch_in(builder->arena);
	count = row_settle(&scratch, &header, cells, count);
	row_encode(&scratch.body, &header, cells, count);
	return buffer_slice(&scratch.body);
}

static struct slice
encode_row(struct mutation_builder *builder, const struct row_header *header, struct cell *cells,
	   size_t count)
{
	if (builder->table->is_counter || !is_settled(header, cells, count))
		return settle_and_encode(builder, *header, cells, count);
	/* Encoding reserves several times what it uses: too much for a batch to keep cached. */
	uint8_t room[SMALL_ROW_BYTES];
	struct buffer body = {room, 0, sizeof(room), builder->arena};
	row_encode(&body, header, cells, count);
	return body.data == room ? arena_copy(builder->arena, buffer_slice(&body))
				 : buffer_slice(&body);
}

void
mutation_add_row(struct mutation_builder *builder, struct slice position,
		 const struct row_header *header, struct cell *cells, size_t count)
{
	struct slice body = encode_row(builder, header, cells, count);
	if (body.len > 0)
		vec_push(builder->arena, &builder->rows, (struct fragment){position, body});
}

/* Gathers all the cells first, as merging row by row would take quadratic time. */
static struct slice
merge_rows(struct mutation_builder *builder, const struct fragment *rows, size_t count)
{
	VEC(struct cell) cells = {0};
	struct row_header header = ROW_HEADER_EMPTY;
	for (size_t i = 0; i < count; i++) {
		struct row_reader row;
		row_reader_open(&row, rows[i].body);
		row_header_merge(&header, &row.header);
		for (struct cell cell; row_reader_next(&row, &cell);)
			vec_push(builder->arena, &cells, cell);
	}
	return settle_and_encode(builder, header, cells.items, cells.count);
}

static int
compare_fragments(const void *a, const void *b)
{
	const struct fragment *left = a, *right = b;
	return slice_compare(left->position, right->position);
}

struct mutation
mutation_finish(struct mutation_builder *builder)
{
	if (builder->ranges.count > 0)
		range_deletions_to_bounds(builder->arena, builder->ranges.items,
					  builder->ranges.count, &builder->rows);
	struct fragment *rows = builder->rows.items;
	size_t count = builder->rows.count;
	sort_unless_sorted(rows, count, sizeof(*rows), compare_fragments);

	size_t size = builder->partition.len;
	for (size_t i = 0; i < count; i++)
		size += rows[i].position.len + rows[i].body.len + 4;
	struct buffer out = begin_bytes(builder->arena, builder->table, size);
	image_begin_partition(&out, builder->partition, builder->partition_tombstone);
	for (size_t start = 0, end; start < count; start = end) {
		struct fragment fragment = rows[start];
		for (end = start + 1;
		     end < count && slice_equal(rows[end].position, fragment.position);)
			end++;
		if (end - start > 1)
			fragment.body = merge_rows(builder, rows + start, end - start);
		image_add_fragment(&out, fragment);
	}
	image_end_partition(&out);

	struct mutation mutation;
	mutation_open(&mutation, buffer_slice(&out));
	return mutation;
}
