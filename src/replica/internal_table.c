#include "replica/internal_table.h"

#include "runtime/clock.h"
#include "schema/draft.h"

enum {
	SCAN_PAGE_ROWS = 128,
	SCAN_PAGE_BYTES = 1 << 20,
};

struct table *
internal_table_new(const char *name, struct uuid id, uint64_t generation)
{
	struct table *table = table_describe("system", name, "a blob, b blob, c blob, k blob key");
	table->id = id;
	table->generation = generation;
	table->storage.gc_grace_seconds = 0;
	return table;
}

struct mutation
internal_row_put(struct arena *arena, const struct table *table, struct slice partition,
		 const struct cell *cells, size_t count)
{
	struct cell copies[INTERNAL_TABLE_COLUMNS];
	ASSERT(count <= ARRAY_SIZE(copies));
	memcpy(copies, cells, count * sizeof(*cells));
	struct mutation_builder builder = mutation_begin(arena, table, partition);
	mutation_add_row(&builder, POSITION_OF_ONLY_ROW, &ROW_HEADER_EMPTY, copies, count);
	return mutation_finish(&builder);
}

struct mutation
internal_row_delete(struct arena *arena, const struct table *table, struct slice partition,
		    int64_t timestamp)
{
	struct mutation_builder builder = mutation_begin(arena, table, partition);
	mutation_delete_partition(&builder,
				  (struct tombstone){timestamp, clock_wall_us() / 1000000});
	return mutation_finish(&builder);
}

static struct read_command
command_for(const struct table *table, const struct position_range *all)
{
	return (struct read_command){.table = table->id,
				     .generation = table->generation,
				     .ranges = all,
				     .range_count = 1,
				     .row_limit = SCAN_PAGE_ROWS,
				     .partition_row_limit = READ_NO_LIMIT,
				     .byte_limit = SCAN_PAGE_BYTES};
}

static void
read_cells(struct image_reader *image, struct cell cells[INTERNAL_TABLE_COLUMNS])
{
	memset(cells, 0, INTERNAL_TABLE_COLUMNS * sizeof(*cells));
	struct fragment fragment;
	if (!image_next_fragment(image, &fragment))
		return;
	struct row_reader row;
	row_reader_open(&row, fragment.body);
	for (struct cell cell; row_reader_next(&row, &cell);)
		if (cell.column < INTERNAL_TABLE_COLUMNS)
			cells[cell.column] = cell;
}

struct error *
internal_row_get(struct store *store, struct arena *arena, const struct table *table,
		 struct slice partition, struct cell cells[INTERNAL_TABLE_COLUMNS])
{
	struct read_command command = command_for(table, &POSITION_RANGE_ALL);
	command.partition = partition;
	struct read_result result;
	TRY(store_read(store, arena, &command, &result));
	struct image_reader image = image_reader_of(result.image);
	image_next_partition(&image);
	read_cells(&image, cells);
	return NULL;
}

struct error *
internal_scan_next(struct internal_scan *scan, struct arena *arena)
{
	SCOPED(arena_free) struct arena previous = scan->arena;
	scan->arena = (struct arena){0};
	memset(&scan->page, 0, sizeof(scan->page));

	struct read_command command = command_for(scan->table, &POSITION_RANGE_ALL);
	command.keys = scan->keys;
	command.after = scan->after;
	struct read_result result;
	TRY(error_copy(arena, store_read(scan->store, &scan->arena, &command, &result)));
	scan->finished = !result.more;
	if (result.more)
		scan->after = (struct read_cursor){arena_copy(&scan->arena, result.last.partition),
						   arena_copy(&scan->arena, result.last.position)};
	for (struct image_reader image = image_reader_of(result.image);
	     image_next_partition(&image);) {
		struct internal_row row = {image.partition};
		read_cells(&image, row.cells);
		vec_push(&scan->arena, &scan->page, row);
	}
	return NULL;
}

void
internal_scan_end(struct internal_scan *scan)
{
	arena_free(&scan->arena);
}
