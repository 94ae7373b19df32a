#include "query/system/rows.h"

#include "cluster/cluster.h"
#include "types/composite.h"
#include "types/ordered.h"
#include "types/value.h"

static const struct column *
column_named(const struct system_rows *rows, const char *name)
{
	const struct column *column = table_column(rows->table, name);
	ASSERT(column != NULL);
	return column;
}

void
rows_set(struct system_rows *rows, const char *column, struct slice value)
{
	rows->values[column_named(rows, column)->index] = value;
}

void
rows_set_text(struct system_rows *rows, const char *column, const char *text)
{
	rows_set(rows, column, text ? arena_copy(rows->arena, slice_of_string(text)) : SLICE_NULL);
}

void
rows_set_integer(struct system_rows *rows, const char *column, int64_t number)
{
	size_t size = column_named(rows, column)->type->kind == TYPE_INT ? 4 : 8;
	rows_set(rows, column, value_of_integer(rows->arena, number, size));
}

void
rows_set_double(struct system_rows *rows, const char *column, double number)
{
	rows_set(rows, column, value_of_double(rows->arena, number));
}

void
rows_set_boolean(struct system_rows *rows, const char *column, bool truth)
{
	rows_set(rows, column, value_of_boolean(truth));
}

void
rows_set_uuid(struct system_rows *rows, const char *column, struct uuid uuid)
{
	rows_set(rows, column, arena_copy(rows->arena, uuid_slice(&uuid)));
}

void
rows_set_inet(struct system_rows *rows, const char *column, struct address address)
{
	rows_set(rows, column, arena_copy(rows->arena, address_bytes(&address)));
}

void
rows_set_items(struct system_rows *rows, const char *column, const struct slice *items,
	       size_t count)
{
	rows_set(rows, column,
		 composite_build(rows->arena, column_named(rows, column)->type, items, count));
}

void
rows_set_map(struct system_rows *rows, const char *column, struct option_map map)
{
	struct slice *items = arena_array(rows->arena, struct slice, 2 * map.count);
	for (size_t i = 0; i < map.count; i++) {
		items[2 * i] = slice_of_string(map.items[i].key);
		items[2 * i + 1] = slice_of_string(map.items[i].value);
	}
	rows_set_items(rows, column, items, 2 * map.count);
}

/* Null unless the read can reach it. */
static struct slice
wanted_partition(struct system_rows *rows, const struct slice *values)
{
	const struct read_command *command = rows->command;
	struct slice partition;
	if (partition_encode(rows->arena, rows->service->cluster->partitioner, rows->table, values,
			     &partition) != NULL)
		return SLICE_NULL;
	bool is_wanted = slice_is_null(command->partition)
				 ? slice_compare(partition, command->after.partition) >= 0
				 : slice_equal(partition, command->partition);
	return is_wanted ? partition : SLICE_NULL;
}

bool
rows_want(struct system_rows *rows, const char *key)
{
	struct slice value = slice_of_string(key);
	return !slice_is_null(wanted_partition(rows, &value));
}

bool
rows_want_named(struct system_rows *rows, const char *name)
{
	struct slice value = slice_of_string(name);
	struct slice first = position_encode(rows->arena, rows->table, &value, 1, POSITION_BEFORE);
	struct slice last = position_encode(rows->arena, rows->table, &value, 1, POSITION_AFTER);
	for (size_t i = 0; i < rows->command->range_count; i++)
		if (slice_compare(rows->command->ranges[i].start, last) < 0 &&
		    slice_compare(first, rows->command->ranges[i].end) < 0)
			return true;
	return false;
}

typedef VEC(struct cell) cell_vec;

static void
add_cells(struct system_rows *rows, const struct column *column, cell_vec *cells)
{
	struct cell cell = {column->id, CELL_VALUE, rows->timestamp, .path = SLICE_EMPTY,
			    .value = rows->values[column->index]};
	if (slice_is_null(cell.value))
		return;
	if (!type_is_multi_cell(column->type)) {
		vec_push(rows->arena, cells, cell);
		return;
	}
	ASSERT(column->type->kind == TYPE_SET);
	struct composite_iterator elements = composite_iterate(column->type, cell.value);
	cell.value = SLICE_EMPTY;
	for (struct slice element; composite_next(&elements, &element);) {
		struct buffer path = buffer_in(rows->arena);
		ordered_encode(&path, column->type->parameters[0], element, false);
		cell.path = buffer_slice(&path);
		vec_push(rows->arena, cells, cell);
	}
}

static void
add_row(struct system_rows *rows, struct slice partition)
{
	const struct table *table = rows->table;
	size_t count = rows->partitions.count;
	if (count == 0 || !slice_equal(rows->partitions.items[count - 1].partition, partition))
		vec_push(rows->arena, &rows->partitions,
			 mutation_begin(rows->arena, table, partition));
	cell_vec cells = {0};
	for (uint32_t i = table_key_count(table); i < table->column_count; i++)
		add_cells(rows, &table->columns[i], &cells);
	struct row_header header = ROW_HEADER_EMPTY;
	header.liveness.timestamp = rows->timestamp;
	mutation_add_row(&rows->partitions.items[rows->partitions.count - 1],
			 position_encode(rows->arena, table,
					 rows->values + table->partition_key_count,
					 table->clustering_count, POSITION_ROW),
			 &header, cells.items, cells.count);
}

void
rows_add(struct system_rows *rows)
{
	struct slice partition = wanted_partition(rows, rows->values);
	if (!slice_is_null(partition))
		add_row(rows, partition);
	memset(rows->values, 0, rows->table->column_count * sizeof(struct slice));
}

static int
compare_partitions(const void *a, const void *b)
{
	return slice_compare(((const struct mutation_builder *)a)->partition,
			     ((const struct mutation_builder *)b)->partition);
}

struct slice
rows_image(struct system_rows *rows)
{
	if (rows->partitions.count > 1)
		qsort(rows->partitions.items, rows->partitions.count,
		      sizeof(struct mutation_builder), compare_partitions);
	struct buffer image = buffer_in(rows->arena);
	struct mutation_builder *partitions = rows->partitions.items;
	for (size_t i = 0; i < rows->partitions.count; i++) {
		struct mutation_builder *next = &partitions[i + 1];
		if (i + 1 == rows->partitions.count ||
		    compare_partitions(&partitions[i], next) != 0)
			buffer_put(&image, mutation_finish(&partitions[i]).image);
		else
			vec_for_each(row, &partitions[i].rows)
				vec_push(rows->arena, &next->rows, *row);
	}
	return buffer_slice(&image);
}
