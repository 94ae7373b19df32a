/* A store whose rows are each a good part of its memory. */
#include "storage/store.h"
#include "support/random_rows.h"
#include "support/simulate.h"

enum {
	ROWS = 12,
	VALUE_BYTES = 200 << 10
};

struct rig {
	struct arena arena;
	struct table *table;
	struct store *store;
	uint8_t next_key;
	struct wait_group fibers;
	struct error *error;
};

static struct slice
key_of(struct rig *rig, uint8_t number)
{
	return arena_copy(&rig->arena, slice_of((uint8_t[9]){number}, 9));
}

static void
rig_start(struct rig *rig)
{
	rig->table = random_rows_table();
	assert_ok(store_open(
		&rig->arena,
		&(struct store_config){"/shard", 16 * MIB, 0, MIB, .memtable_bytes = 8 * MIB},
		&(const struct table *){rig->table}, 1, &rig->store));
	struct random_rows random = {{1}, &rig->arena, rig->table, 1, 1, 1};
	struct slice value = slice_of(arena_calloc(&rig->arena, VALUE_BYTES, 1), VALUE_BYTES);
	for (unsigned i = 0; i < ROWS; i++) {
		struct mutation_builder builder =
			mutation_begin(&rig->arena, rig->table, key_of(rig, i));
		struct row_header header = ROW_HEADER_EMPTY;
		header.liveness.timestamp = 1;
		mutation_add_row(
			&builder, random_position(&random, POSITION_ROW), &header,
			&(struct cell){4, CELL_VALUE, 1, .path = SLICE_EMPTY, .value = value}, 1);
		struct mutation mutation = mutation_finish(&builder);
		assert_ok(store_write(rig->store, &rig->arena, &mutation, 1));
	}
	assert_ok(store_flush(rig->store, &rig->arena, rig->table->id));
	fiber_sleep(SECOND);
}

static void
rig_stop(struct rig *rig)
{
	store_close(rig->store);
	table_unref(rig->table);
	arena_free(&rig->arena);
}

static void
read_next(void *arg)
{
	struct rig *rig = arg;
	struct read_command command = {
		.table = rig->table->id,
		.partition = key_of(rig, rig->next_key++),
		.ranges = &POSITION_RANGE_ALL,
		.range_count = 1,
		.row_limit = READ_NO_LIMIT,
		.partition_row_limit = READ_NO_LIMIT,
		.byte_limit = READ_NO_LIMIT,
	};
	struct read_result result;
	assert_ok(store_read(rig->store, &rig->arena, &command, &result));
	assert_int_equal(result.rows, 1);
	assert_true(result.image.len > VALUE_BYTES);
	wait_group_done(&rig->fibers);
}

FIBER_TEST(large_blocks_are_read_a_few_at_a_time)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	/* This brings the index page in. */
	wait_group_add(&rig.fibers);
	read_next(&rig);

	/* A block takes its room before it is read, and together they need more than there is. */
	uint64_t before = counters_get(core_counters(), "cache_bytes");
	assert_true(before < (uint64_t)ROWS * VALUE_BYTES);
	while (rig.next_key < ROWS) {
		wait_group_add(&rig.fibers);
		fiber_start(read_next, &rig);
	}
	assert_int_equal(counters_get(core_counters(), "cache_bytes"), before);
	wait_group_wait(&rig.fibers);
}

static void
compact(void *arg)
{
	struct rig *rig = arg;
	rig->error = store_compact(rig->store, &rig->arena, rig->table->id);
}

FIBER_TEST(a_full_compaction_can_be_stopped_and_loses_nothing)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	wait_group_spawn(&rig.fibers, FIBER_FOREGROUND, compact, &rig);
	fiber_yield();
	store_stop_compacting(rig.store);
	wait_group_wait(&rig.fibers);
	assert_error(rig.error, ERROR_SERVER, "compaction stopped");
	while (rig.next_key < ROWS) {
		wait_group_add(&rig.fibers);
		read_next(&rig);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(large_blocks_are_read_a_few_at_a_time),
		cmocka_unit_test(a_full_compaction_can_be_stopped_and_loses_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
