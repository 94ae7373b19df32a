#include "row/view_row.h"

#include "types/value.h"

enum {
	PART_BYTES = 1 << 20, /* A larger row goes in several mutations. */
	CELL_OVERHEAD_BYTES = 16,
};

static bool
test_holds(const struct view_row *row, const struct view_test *test)
{
	const struct column *columns = &row->base->columns[test->first];
	for (size_t tuple = 0; tuple < test->tuple_count; tuple++) {
		int order = 0;
		for (size_t i = 0; i < test->width && order == 0; i++)
			order = value_compare(columns[i].type, row->keys[test->first + i],
					      test->values[tuple * test->width + i]);
		if (test->admits & (order < 0	? VIEW_ADMITS_LESS
				    : order > 0 ? VIEW_ADMITS_GREATER
						: VIEW_ADMITS_EQUAL))
			return true;
	}
	return false;
}

bool
view_row_enter(struct view_row *row, struct slice partition, struct slice position,
	       struct slice original)
{
	const struct table *base = row->base;
	row->keys = arena_array(row->arena, struct slice,
				base->partition_key_count + base->clustering_count);
	if (!partition_decode(row->partitioner, base, partition, row->keys) ||
	    !position_decode(row->arena, base, position, original,
			     row->keys + base->partition_key_count))
		return false;
	for (size_t i = 0; i < row->view->view->test_count; i++)
		if (!test_holds(row, &row->view->view->tests[i]))
			return false;
	return true;
}

struct error *
view_row_key(const struct view_row *row, struct slice value, struct view_key *key)
{
	const struct table *view = row->view;
	size_t count = view->partition_key_count + view->clustering_count;
	struct slice *values = arena_array(row->arena, struct slice, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t id = view->columns[i].id;
		values[i] = id == view->view->key_column
				    ? value
				    : row->keys[table_column_by_id(row->base, id)->index];
		if (values[i].len > KEY_MAX_BYTES)
			return error_invalid(row->arena,
					     "Key length of %zu is longer than maximum of %d",
					     values[i].len, KEY_MAX_BYTES);
	}
	TRY(partition_encode(row->arena, row->partitioner, view, values, &key->partition));
	values += view->partition_key_count;
	key->position =
		position_encode(row->arena, view, values, view->clustering_count, POSITION_ROW);
	key->original = position_original(row->arena, view, values);
	return NULL;
}

bool
view_key_cell(const struct table *view, struct slice body, struct cell *cell)
{
	struct row_reader reader;
	row_reader_open(&reader, body);
	while (row_reader_next(&reader, cell) && cell->column <= view->view->key_column)
		if (cell->column == view->view->key_column)
			return true;
	return false;
}

static void
add_mutation(const struct view_row *row, struct view_key key, const struct row_header *header,
	     struct cell *cells, size_t count, mutation_vec *out)
{
	struct mutation_builder builder = mutation_begin(row->arena, row->view, key.partition);
	mutation_add_row(&builder, key.position, header, cells, count);
	if (builder.rows.count > 0)
		vec_push(row->arena, out, mutation_finish(&builder));
}

/* Returns whether the view has @cell. */
static bool
project_cell(const struct table *view, struct cell *cell)
{
	if (cell->column == view->view->key_column)
		return false;
	/* Such a view also has the columns that were added after this version of it. */
	if (view->view->has_all_columns || table_column_by_id(view, cell->column) != NULL)
		return true;
	cell->column += COLUMN_IDS_MAX;
	cell->value = SLICE_EMPTY;
	return view->view->key_column == VIEW_NO_KEY_COLUMN;
}

void
view_row_put(const struct view_row *row, struct view_key key, const struct cell *key_cell,
	     struct slice body, struct tombstone deletion, mutation_vec *out)
{
	struct row_reader reader;
	row_reader_open(&reader, body);
	struct row_header header = {reader.header.liveness, deletion, NO_TOMBSTONE, key.original};
	if (key_cell != NULL)
		header.liveness = (struct liveness){key_cell->timestamp, key_cell->time,
						    key_cell->ttl, .is_version = true};
	VEC(struct cell) cells = {0};
	size_t bytes = 0;
	for (struct cell cell; row_reader_next(&reader, &cell);) {
		if (!project_cell(row->view, &cell))
			continue;
		if (bytes > PART_BYTES) {
			add_mutation(row, key, &header, cells.items, cells.count, out);
			cells.count = bytes = 0;
		}
		vec_push(row->arena, &cells, cell);
		bytes += CELL_OVERHEAD_BYTES + cell.path.len + cell.value.len;
	}
	add_mutation(row, key, &header, cells.items, cells.count, out);
}

void
view_row_end(const struct view_row *row, struct view_key key, const struct cell *key_cell,
	     int64_t lost_through, int64_t now, mutation_vec *out)
{
	struct row_header header = ROW_HEADER_EMPTY;
	/* On its own timestamp it must spare a version that expires later, which may yet win. */
	header.view_deletion = lost_through > key_cell->timestamp
				       ? (struct tombstone){key_cell->timestamp + 1, now}
				       : (struct tombstone){key_cell->timestamp,
							    key_cell->ttl ? key_cell->time : now};
	add_mutation(row, key, &header, NULL, 0, out);
}
