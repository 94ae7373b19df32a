/* A row that grows past what one block may hold. */
#include "runtime/budget.h"
#include "storage/compaction/compaction.h"
#include "support/store_rig.h"

enum {
	FILE_BYTES = 2 << 10, /* A row may fill four. */
	ELEMENT_BYTES = 500,
	ELEMENTS_PER_FLUSH = 24,
	FLUSHES = 6,
	GROWING = 5,
	NEIGHBOURS = 10,
};

static void
add_element(struct store_rig *rig, uint32_t number)
{
	SCOPED(arena_free) struct arena arena = {0};
	uint8_t *bytes = arena_calloc(&arena, ELEMENT_BYTES, 1);
	store_be32(bytes, number);
	struct cell cell = {2, CELL_VALUE, clock_wall_us(), .path = slice_of(bytes, 4),
			    .value = slice_of(bytes, ELEMENT_BYTES)};
	struct mutation_builder builder =
		mutation_begin(&arena, rig->table, numbered_partition(&arena, GROWING));
	mutation_add_row(&builder, numbered_position(&arena, 1, POSITION_ROW), &ROW_HEADER_EMPTY,
			 &cell, 1);
	struct mutation mutation = mutation_finish(&builder);
	assert_ok(store_write(rig->store, &arena, &mutation, 1));
}

static void
assert_elements(struct store_rig *rig, uint32_t count)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct image_reader image = image_reader_of(rig_read(rig, &arena, GROWING, true).image);
	struct fragment fragment;
	assert_true(image_next_partition(&image) && image_next_fragment(&image, &fragment));
	struct row_reader row;
	row_reader_open(&row, fragment.body);
	uint32_t found = 0;
	for (struct cell cell; row_reader_next(&row, &cell); found++)
		assert_int_equal(load_be32(cell.value.ptr), found);
	assert_int_equal(found, count);
	assert_int_equal(rig_count(rig, ALL_PARTITIONS), NEIGHBOURS + 1);
}

static void
assert_no_file_holds_it_all(struct store_rig *rig)
{
	disk_listing listing;
	assert_ok(disk_list(&rig->arena, rig->config.directory, &listing));
	vec_for_each(entry, &listing) {
		if (strstr(entry->name, ".sst") == NULL)
			continue;
		struct slice bytes;
		const char *path =
			arena_printf(&rig->arena, "%s/%s", rig->config.directory, entry->name);
		assert_ok(disk_read_file(&rig->arena, path, &bytes));
		assert_in_range(bytes.len, 1, 6 * FILE_BYTES);
	}
}

static void
grow_and_delete(const char *options)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, options);
	rig.config.file_bytes = FILE_BYTES;
	rig_open(&rig);
	uint32_t count = 0;
	for (unsigned flush = 0; flush < FLUSHES; flush++) {
		for (uint32_t i = 0; i < NEIGHBOURS; i++)
			rig_put(&rig, ROWS(i, 0, 1), 0, 0, 10);
		for (unsigned i = 0; i < ELEMENTS_PER_FLUSH; i++)
			add_element(&rig, count++);
		rig_flush(&rig);
		fiber_sleep(SECOND);
		assert_elements(&rig, count);
	}
	assert_no_file_holds_it_all(&rig);

	rig_restart(&rig);
	fiber_sleep(10 * SECOND);
	assert_int_equal(rig_counter("compactions"), 0);
	assert_int_equal(rig_shape(&rig).pending_compactions, 0);
	assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
	assert_ok(store_garbage_collect(rig.store, &rig.arena, rig.table->id));
	assert_no_file_holds_it_all(&rig);
	assert_elements(&rig, count);

	rig_delete_each(&rig, ROWS(GROWING, 1, 1), 0);
	rig_flush(&rig);
	fiber_sleep(10 * SECOND);
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), NEIGHBOURS);
	assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), NEIGHBOURS);
	assert_in_range(rig_shape(&rig).data_bytes, 1, FILE_BYTES);
}

FIBER_TEST(it_is_kept_in_pieces_under_every_strategy)
{
	grow_and_delete("class=SizeTiered");
	grow_and_delete("class=Leveled fanout_size=3 min_threshold=2");
	grow_and_delete("class=Unified");
	grow_and_delete("class=TimeWindow");
}

FIBER_TEST(a_compaction_in_stages_ends)
{
	budget_set_limit(16 * MIB);
	assert_true(compaction_inputs_max() < FLUSHES);
	grow_and_delete("class=SizeTiered");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_is_kept_in_pieces_under_every_strategy),
		cmocka_unit_test(a_compaction_in_stages_ends),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
