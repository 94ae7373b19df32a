/* Reads of one row, against a read of all that was written. */
#include "support/random_rows.h"
#include "support/store_rig.h"

enum {
	READERS = 6,
	PHASES = 8,
	READS = 40,
};

struct trial {
	struct store_rig rig;
	struct random_rows random;
	VEC(struct mutation) written;
	struct slice model; /* Their image. */
	size_t live_rows;
};

static struct read_command
command_for_row(const struct table *table, struct arena *arena, struct slice partition,
		struct slice position)
{
	struct position_range *range = arena_new(arena, struct position_range);
	*range = (struct position_range){position_with_kind(arena, position, POSITION_BEFORE),
					 position_with_kind(arena, position, POSITION_AFTER)};
	return (struct read_command){table->id,
				     table->generation,
				     clock_wall_us() / 1000000,
				     partition,
				     .ranges = range,
				     .range_count = 1,
				     .only_row = position,
				     .row_limit = READ_NO_LIMIT,
				     .partition_row_limit = READ_NO_LIMIT,
				     .byte_limit = READ_NO_LIMIT};
}

static void
read_and_compare(void *arg)
{
	struct trial *trial = arg;
	const struct table *table = trial->rig.table;
	for (int i = 0; i < READS; i++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct read_command command =
			command_for_row(table, &arena, random_partition(&trial->random),
					random_position(&trial->random, POSITION_ROW));
		struct read_result found, expected;
		assert_ok(store_read(trial->rig.store, &arena, &command, &found));
		SCOPED(stream_close)
		struct row_stream *model = image_stream(&arena, trial->model, false);
		assert_ok(read_execute(&arena, model, table, &command, NULL, &expected));
		assert_int_equal(found.rows, expected.rows);
		assert_slice_equal(found.image, expected.image);
		trial->live_rows += found.rows;
		if (random_below(4) == 0)
			fiber_sleep(random_below(MILLISECOND));
	}
}

/* What is written again changes where the rows lie, but not the answers. */
static void
stir(void *arg)
{
	struct trial *trial = arg;
	struct store_rig *rig = &trial->rig;
	for (uint64_t left = random_below(8); left > 0; left--) {
		assert_ok(store_write(rig->store, &rig->arena,
				      &trial->written.items[random_below(trial->written.count)],
				      1));
		if (random_below(6) == 0)
			rig_flush(rig);
	}
}

/* As an INSERT of every column does. */
static struct mutation
whole_row(struct random_rows *random, int64_t timestamp)
{
	struct mutation_builder builder =
		mutation_begin(random->arena, random->table, random_partition(random));
	struct row_header header = ROW_HEADER_EMPTY;
	header.liveness.timestamp = random_below(4) ? timestamp : NO_TIMESTAMP;
	struct cell cells[] = {
		{4, CELL_VALUE, timestamp, 0, 0, SLICE_EMPTY, SLICE_LITERAL("v")},
		{5, CELL_TOMBSTONE, timestamp, RANDOM_ROWS_NOW, 0, SLICE_EMPTY, SLICE_EMPTY},
		{6, CELL_COLUMN_TOMBSTONE, timestamp - 1, RANDOM_ROWS_NOW, 0, SLICE_EMPTY,
		 SLICE_EMPTY},
	};
	if (random_below(4) == 0)
		cells[2] = (struct cell){6, CELL_VALUE, timestamp, 0, 0, SLICE_LITERAL("key")};
	mutation_add_row(&builder, random_position(random, POSITION_ROW), &header, cells,
			 ARRAY_SIZE(cells));
	return mutation_finish(&builder);
}

static void
run_trial(unsigned partitions, unsigned rows, unsigned value_bytes, size_t writes)
{
	struct trial trial = {0};
	struct store_rig *rig = &trial.rig;
	rig_init(rig, "enabled=false");
	table_unref(rig->table);
	rig->table = random_rows_table();
	rig->table->storage.chunk_bytes = 256;
	rig->table->storage.gc_grace_seconds = INT32_MAX;
	rig_open(rig);
	store_set_purge_horizon(rig->store, rig->table->id, 0);
	trial.random = (struct random_rows){{random_u64()}, &rig->arena, rig->table,
					    partitions,	    rows,	 value_bytes};
	for (int phase = 0; phase < PHASES; phase++) {
		size_t first = trial.written.count;
		for (size_t i = 0; i < writes; i++)
			vec_push(&rig->arena, &trial.written,
				 phase > PHASES / 2 ? whole_row(&trial.random, 25 + 3 * phase)
						    : random_mutation(&trial.random));
		assert_ok(
			store_write(rig->store, &rig->arena, trial.written.items + first, writes));
		trial.model = image_of_mutations(&rig->arena, rig->table, trial.written.items,
						 trial.written.count);
		struct wait_group fibers = {0};
		for (int i = 0; i < READERS; i++)
			wait_group_spawn(&fibers, FIBER_FOREGROUND, read_and_compare, &trial);
		if (random_below(2))
			wait_group_spawn(&fibers, FIBER_FOREGROUND, stir, &trial);
		wait_group_wait(&fibers);
		if (random_below(3) > 0)
			rig_flush(rig);
	}
	assert_true(trial.live_rows > READS);
	rig_free(rig);
}

FIBER_TEST(lookups_side_by_side_give_what_was_written)
{
	for (int i = 0; i < 4; i++)
		run_trial(4, 3, 20, 40);
	run_trial(1, 60, 1500, 150);
	run_trial(900, 1, 10, 500);
}

static uint64_t
blocks_asked_for(struct store_rig *rig, uint32_t partition, uint32_t rows)
{
	struct arena *arena = &rig->arena;
	struct read_command command =
		command_for_row(rig->table, arena, numbered_partition(arena, partition),
				numbered_position(arena, 0, POSITION_ROW));
	uint64_t before = rig_counter("cache_hits") + rig_counter("cache_misses");
	struct read_result result;
	assert_ok(store_read(rig->store, arena, &command, &result));
	assert_int_equal(result.rows, rows);
	return rig_counter("cache_hits") + rig_counter("cache_misses") - before;
}

static void
insert(struct store_rig *rig, uint32_t partition, int64_t timestamp)
{
	struct arena *arena = &rig->arena;
	struct mutation_builder builder =
		mutation_begin(arena, rig->table, numbered_partition(arena, partition));
	struct row_header header = ROW_HEADER_EMPTY;
	header.liveness.timestamp = timestamp;
	struct cell cell = {2, CELL_VALUE, timestamp, 0, 0, SLICE_EMPTY, SLICE_LITERAL("v")};
	mutation_add_row(&builder, numbered_position(arena, 0, POSITION_ROW), &header, &cell, 1);
	struct mutation mutation = mutation_finish(&builder);
	assert_ok(store_write(rig->store, arena, &mutation, 1));
}

FIBER_TEST(files_that_hold_only_what_is_overwritten_or_deleted_are_not_asked)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig_open(&rig);
	for (int64_t timestamp = 10; timestamp <= 30; timestamp += 10) {
		for (uint32_t partition = 1; partition <= 4; partition++)
			insert(&rig, partition, timestamp);
		rig_flush(&rig);
	}
	assert_int_equal(blocks_asked_for(&rig, 1, 1), 1);
	insert(&rig, 2, 31);
	assert_int_equal(blocks_asked_for(&rig, 2, 1), 0);
	insert(&rig, 3, 30);
	assert_int_equal(blocks_asked_for(&rig, 3, 1), 1);
	rig_delete_partition(&rig, 4, 30);
	assert_int_equal(blocks_asked_for(&rig, 4, 0), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lookups_side_by_side_give_what_was_written),
		cmocka_unit_test(files_that_hold_only_what_is_overwritten_or_deleted_are_not_asked),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
