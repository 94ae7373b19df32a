/* A store's term indexes amid many files, stale entries, full disks, damage and power cuts. */
#include "schema/draft.h"
#include "storage/index/attachment.h"
#include "storage/index/search.h"
#include "storage/index/status.h"
#include "storage/index/terms/segment.h"
#include "storage/store_state.h"
#include "support/store_rig.h"

enum {
	CLUSTERING_COLUMN = 1,
	VALUE_COLUMN = 2,
	PADDING_COLUMN = 3,
	VALUES = 10,
	ROWS_EACH = 30,
};

static void
add_index(struct store_rig *rig, uint32_t column)
{
	struct table_draft draft = table_draft_of(&rig->arena, rig->table);
	if (draft.last_index_id++ == 0)
		table_draft_add_column(&draft, "padding", type_native(TYPE_BLOB), COLUMN_REGULAR);
	vec_push(&rig->arena, &draft.indexes,
		 (struct table_index){arena_printf(&rig->arena, "by_%u", column),
				      draft.last_index_id, column, PART_WHOLE, DIALECT_SAI});
	struct table *table = table_build(&draft);
	table_unref(rig->table);
	rig->table = table;
	if (rig->store != NULL)
		store_set_tables(rig->store, (const struct table *[]){table, rig->other}, 2);
}

static void
open_indexed(struct store_rig *rig, const char *options, uint64_t file_bytes)
{
	rig_init(rig, options);
	rig->config.file_bytes = file_bytes;
	add_index(rig, VALUE_COLUMN);
	rig_open(rig);
}

static struct slice
value_of(struct arena *arena, uint32_t number)
{
	return slice_of_string(arena_printf(arena, "%05u", number));
}

/* Partition n has one row, whose value is @base + n % @values. */
static void
put_rows(struct store_rig *rig, uint32_t first, uint32_t end, uint32_t base, uint32_t values,
	 size_t padding_bytes)
{
	fiber_sleep(MILLISECOND);
	SCOPED(arena_free) struct arena arena = {0};
	struct slice padding = slice_of(arena_calloc(&arena, padding_bytes, 1), padding_bytes);
	for (int64_t now = clock_wall_us(); first < end;) {
		struct mutation mutations[100];
		size_t count = 0;
		for (; first < end && count < (padding_bytes > KIB ? 1 : 100); first++) {
			struct mutation_builder builder = mutation_begin(
				&arena, rig->table, numbered_partition(&arena, first));
			struct cell cells[] = {{VALUE_COLUMN, CELL_VALUE, now,
						.value = value_of(&arena, base + first % values)},
					       {PADDING_COLUMN, CELL_VALUE, now, .value = padding}};
			mutation_add_row(&builder, numbered_position(&arena, 0, POSITION_ROW),
					 &ROW_HEADER_EMPTY, cells, 1 + (padding_bytes > 0));
			mutations[count++] = mutation_finish(&builder);
		}
		assert_ok(store_write(rig->store, &arena, mutations, count));
	}
}

static struct search
search_for(struct store_rig *rig, enum comparison comparison, uint32_t value)
{
	struct arena *arena = &rig->arena;
	struct position_range *rows = arena_new(arena, struct position_range);
	struct key_range *keys = arena_new(arena, struct key_range);
	*rows = POSITION_RANGE_ALL;
	*keys = KEY_RANGE_ALL;
	return (struct search){
		rig->table,
		.read = {rig->table->id, .now = clock_wall_us() / 1000000, .ranges = rows,
			 .range_count = 1, .row_limit = READ_NO_LIMIT, .byte_limit = MIB},
		.keys = keys, .key_count = 1,
		.predicate =
			predicate_compare(arena, term_source_of(rig->table, rig->table->indexes),
					  SLICE_NULL, comparison, value_of(arena, value))};
}

static uint32_t
count_hits(struct store_rig *rig, struct search search)
{
	SCOPED(arena_free) struct arena arena = {0};
	uint32_t count = 0;
	do {
		struct search_result result;
		assert_ok(store_search(rig->store, &arena, SEARCH_FOR_HITS, &search, &result));
		count += result.count;
		search.after = result.last;
	} while (!slice_is_null(search.after));
	return count;
}

static uint32_t
count_equal(struct store_rig *rig, uint32_t value)
{
	return count_hits(rig, search_for(rig, COMPARE_EQ, value));
}

static uint64_t
count_entries(struct store_rig *rig, enum comparison comparison, uint32_t value)
{
	return store_estimate(rig->store, rig->table, search_for(rig, comparison, value).predicate);
}

static struct index_status
status_of(struct store_rig *rig, uint32_t id)
{
	struct index_status status = {0};
	store_add_index_status(rig->store, rig->table->id, id, &status);
	return status;
}

static size_t
count_files(struct store_rig *rig, const char *part_of_name)
{
	return rig_paths(rig, rig->config.directory, part_of_name).count;
}

FIBER_TEST(many_files_are_searched_together_and_a_named_partition_needs_only_its_own)
{
	SCOPED(rig_free) struct store_rig rig;
	open_indexed(&rig, "enabled=false", 16 * KIB);
	put_rows(&rig, 0, 20000, 0, 1000, 0);
	rig_flush(&rig);
	assert_true(rig_statistics(&rig).file_count > 32);
	for (uint32_t value = 0; value < 1000; value += 37) {
		assert_int_equal(count_equal(&rig, value), 20);
		assert_int_equal(count_entries(&rig, COMPARE_EQ, value), 20);
		assert_int_equal(count_entries(&rig, COMPARE_LT, value), 20 * value);
	}

	rig_restart(&rig);
	fiber_sleep(SECOND);
	uint64_t reads = rig_counter("sstable_reads");
	struct search search = search_for(&rig, COMPARE_EQ, 500);
	struct slice partition = numbered_partition(&rig.arena, 9500);
	search_name_partitions(&rig.arena, &search, &partition, 1);
	assert_int_equal(count_hits(&rig, search), 1);
	assert_in_range(rig_counter("sstable_reads") - reads, 1, 5);
}

FIBER_TEST(searches_that_wade_through_stale_entries_have_them_removed)
{
	SCOPED(rig_free) struct store_rig rig;
	open_indexed(&rig, "class=SizeTiered", 0);
	put_rows(&rig, 0, 5000, 0, 1, 0);
	rig_flush(&rig);
	for (int i = 0; i < 4; i++)
		assert_int_equal(count_equal(&rig, 0), 5000);
	put_rows(&rig, 1, 5000, 1, 1, 0);
	fiber_sleep(10 * SECOND);
	assert_int_equal(count_entries(&rig, COMPARE_EQ, 0), 5000);
	for (int i = 0; i < 12; i++) {
		assert_int_equal(count_equal(&rig, 0), 1);
		fiber_sleep(SECOND);
	}
	assert_int_equal(count_entries(&rig, COMPARE_EQ, 0), 1);
	assert_in_range(rig_counter("compactions_for_reads"), 1, 3);
}

FIBER_TEST(rows_that_only_fail_another_test_bring_on_no_flush)
{
	SCOPED(rig_free) struct store_rig rig;
	open_indexed(&rig, "class=SizeTiered", 0);
	put_rows(&rig, 0, 3000, 0, 1, 0);
	struct search search = search_for(&rig, COMPARE_EQ, 0);
	struct term_source padding = {table_column_by_id(rig.table, PADDING_COLUMN)};
	const struct predicate *tests[] = {
		search.predicate,
		predicate_compare(&rig.arena, padding, SLICE_NULL, COMPARE_EQ, SLICE_LITERAL("x"))};
	search.predicate = predicate_all(&rig.arena, tests, 2);
	for (int i = 0; i < 12; i++) {
		assert_int_equal(count_hits(&rig, search), 0);
		fiber_sleep(SECOND);
	}
	assert_int_equal(rig_statistics(&rig).file_count, 0);
}

FIBER_TEST(the_tombstone_of_a_row_has_no_entry_for_its_clustering_value)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	add_index(&rig, CLUSTERING_COLUMN);
	rig_open(&rig);
	struct arena *arena = &rig.arena;
	struct mutation_builder builder =
		mutation_begin(arena, rig.table, numbered_partition(arena, 1));
	for (uint32_t row = 1; row <= 20; row++) {
		struct row_header header = ROW_HEADER_EMPTY;
		if (row <= 3)
			header.liveness.timestamp = 1;
		else
			header.deletion = (struct tombstone){1, clock_wall_us() / 1000000};
		struct slice value = value_of(arena, row);
		mutation_add_row(&builder,
				 position_encode(arena, rig.table, &value, 1, POSITION_ROW),
				 &header, NULL, 0);
	}
	struct mutation mutation = mutation_finish(&builder);
	assert_ok(store_write(rig.store, arena, &mutation, 1));
	assert_int_equal(rig_count(&rig, 1), 3);
	assert_int_equal(count_entries(&rig, COMPARE_NE, 0), 3);
	rig_flush(&rig);
	assert_int_equal(count_entries(&rig, COMPARE_NE, 0), 3);
}

FIBER_TEST(a_new_index_has_the_memtable_flushed_and_adds_nothing_to_it)
{
	SCOPED(rig_free) struct store_rig rig;
	open_indexed(&rig, "enabled=false", 0);
	put_rows(&rig, 0, VALUES * ROWS_EACH, 0, VALUES, 1);
	sim_disk_fail_randomly(sim_running_host(), SIM_DISK_WRITE, 1);
	size_t bytes = rig_statistics(&rig).memtable_bytes;
	add_index(&rig, PADDING_COLUMN);
	struct search search = search_for(&rig, COMPARE_EQ, 0);
	search.predicate =
		predicate_compare(&rig.arena, term_source_of(rig.table, &rig.table->indexes[1]),
				  SLICE_NULL, COMPARE_EQ, SLICE_LITERAL("\0"));
	struct search_result result;
	struct error *error =
		store_search(rig.store, &rig.arena, SEARCH_FOR_HITS, &search, &result);
	assert_true(error != NULL && error->os_error == EINPROGRESS);
	assert_int_equal(rig_statistics(&rig).memtable_bytes, bytes);
	assert_int_equal(index_status_percent((struct index_status[]){status_of(&rig, 2)}), 0);
	assert_int_equal(count_equal(&rig, 3), ROWS_EACH);

	sim_disk_fail_randomly(sim_running_host(), 0, 0);
	uint64_t before = clock_monotonic_ns();
	assert_int_equal(count_hits(&rig, search), VALUES * ROWS_EACH);
	assert_true(clock_monotonic_ns() - before < 2 * SECOND);
	assert_int_equal(status_of(&rig, 2).indexed_sstables, 1);
}

FIBER_TEST(a_page_of_large_rows_reads_no_more_of_them_than_it_gives)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig.config.log_segment_bytes = 4 * MIB;
	add_index(&rig, VALUE_COLUMN);
	rig_open(&rig);
	put_rows(&rig, 0, 12, 0, 1, 300 * KIB);
	rig_flush(&rig);
	uint64_t misses = rig_counter("cache_misses");
	struct search search = search_for(&rig, COMPARE_EQ, 0);
	search.read.byte_limit = 512 * KIB;
	struct search_result result;
	assert_ok(store_search(rig.store, &rig.arena, SEARCH_FOR_HITS, &search, &result));
	assert_int_equal(result.count, 2);
	assert_int_equal(rig_counter("cache_misses") - misses, 2);
	assert_int_equal(count_hits(&rig, search), 12);
}

FIBER_TEST(searches_go_on_wherever_in_a_flush_the_disk_fills)
{
	for (uint64_t skip = 0, failures = 0;; skip++, failures++) {
		SCOPED(rig_free) struct store_rig rig;
		open_indexed(&rig, "enabled=false", 0);
		put_rows(&rig, 0, VALUES * ROWS_EACH, 0, VALUES, 0);
		sim_disk_fill_after(sim_running_host(), skip);
		struct error *error = store_flush(rig.store, &rig.arena, rig.table->id);
		assert_int_equal(count_equal(&rig, 3), ROWS_EACH);
		sim_disk_fill_after(sim_running_host(), UINT64_MAX / 2);
		sim_disk_set_capacity(sim_running_host(), UINT64_MAX);
		rig_flush(&rig);
		fiber_sleep(SECOND);
		assert_int_equal(count_files(&rig, ".sst"), 1);
		assert_int_equal(count_files(&rig, ".idx"), 1);
		if (error == NULL) {
			assert_true(failures > 10);
			return;
		}
	}
}

FIBER_TEST(no_damage_to_an_index_file_changes_an_answer)
{
	SCOPED(rig_free) struct store_rig rig;
	open_indexed(&rig, "enabled=false", 0);
	put_rows(&rig, 0, 600, 0, 200, 0);
	rig_flush(&rig);
	const char *path = rig_paths(&rig, rig.config.directory, ".idx").items->name;
	uint64_t offset = 0;
	for (; sim_disk_damage(sim_running_host(), path, offset, offset % 3); offset += 509) {
		rig_restart(&rig);
		struct search search = search_for(&rig, COMPARE_GE, 0);
		search.ordering = (struct ordering){ORDER_BY_TERM, search.predicate->source,
						    offset % 2, SLICE_EMPTY};
		assert_int_equal(count_hits(&rig, search), 600);
		assert_int_equal(count_equal(&rig, (uint32_t)offset % 200), 3);
	}
	assert_true(offset > 8 * KIB);
}

FIBER_TEST(nonsense_with_a_right_checksum_in_a_tree_is_found_or_harmless)
{
	SCOPED(rig_free) struct store_rig rig;
	open_indexed(&rig, "enabled=false", 0);
	put_rows(&rig, 0, 20, 0, 20, 0);
	rig_flush(&rig);
	const struct table_files *files = store_find_table(rig.store, rig.table->id)->files;
	struct attachment *part = attachment_find(files->runs.items[0]->files[0].sstable, 1);
	const char *path = file_path(part->file.file);
	struct slice sound;
	assert_ok(disk_read_file(&rig.arena, path, &sound));
	const uint8_t *footer = sound.ptr + sound.len - 24;
	struct chunk_address chunks[] = {term_segment_of(part->segment)->file.top.address,
					 {load_le64(footer), load_le32(footer + 8)}};
	for (struct chunk_address *chunk = chunks; chunk < chunks + ARRAY_SIZE(chunks); chunk++) {
		size_t refused = 0;
		for (uint32_t at = 0; at < MIN(chunk->bytes, 40U); at++) {
			struct slice copy = arena_copy(&rig.arena, sound);
			uint8_t *bytes = (uint8_t *)copy.ptr + chunk->offset;
			bytes[at] ^= 0xf0;
			store_le64(bytes + chunk->bytes,
				   chunk_checksum(part->file.salt, chunk->offset,
						  slice_of(bytes, chunk->bytes)));
			assert_ok(disk_replace_file(&rig.arena, path, copy));
			struct error *error = attachment_check(part, &rig.arena);
			assert_true(error == NULL || strstr(error->message, path) != NULL);
			refused += error != NULL;
		}
		assert_true(refused >= 3);
	}
}

static void
fill_two_sources(void *rig)
{
	open_indexed(rig, "enabled=false", 0);
	put_rows(rig, 0, VALUES * ROWS_EACH, 1, VALUES, 0);
	rig_flush(rig);
	put_rows(rig, 0, VALUES * ROWS_EACH / 2, 100, VALUES, 0);
}

static void
flush_and_compact(void *arg)
{
	struct store_rig *rig = arg;
	rig_flush(rig);
	assert_ok(store_compact(rig->store, &rig->arena, rig->table->id));
	store_close(rig->store);
}

static void
reopen_and_check(void *arg)
{
	SCOPED(rig_free) struct store_rig rig = *(struct store_rig *)arg;
	rig_open(&rig);
	assert_int_equal(count_equal(&rig, 3), ROWS_EACH / 2);
	assert_int_equal(count_equal(&rig, 103), ROWS_EACH / 2);
	fiber_sleep(SECOND);
	assert_int_equal(count_files(&rig, ".idx"), count_files(&rig, ".sst"));
}

TEST(a_power_cut_in_a_flush_or_a_compaction_leaves_each_sstable_just_its_index)
{
	uint64_t skip = 0;
	for (bool is_done = false; !is_done; skip++) {
		struct sim *sim = simulation_begin(skip);
		struct sim_host *host = sim_add_host(sim, 1);
		struct store_rig rig;
		assert_true(sim_call(host, fill_two_sources, &rig));
		sim_disk_cut_power_after(host, skip);
		is_done = sim_call(host, flush_and_compact, &rig);
		sim_disk_cut_power_after(host, UINT64_MAX / 2);
		assert_true(sim_call(host, reopen_and_check, &rig));
		simulation_end(sim);
	}
	assert_true(skip > 30);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			many_files_are_searched_together_and_a_named_partition_needs_only_its_own),
		cmocka_unit_test(searches_that_wade_through_stale_entries_have_them_removed),
		cmocka_unit_test(rows_that_only_fail_another_test_bring_on_no_flush),
		cmocka_unit_test(the_tombstone_of_a_row_has_no_entry_for_its_clustering_value),
		cmocka_unit_test(a_new_index_has_the_memtable_flushed_and_adds_nothing_to_it),
		cmocka_unit_test(a_page_of_large_rows_reads_no_more_of_them_than_it_gives),
		cmocka_unit_test(searches_go_on_wherever_in_a_flush_the_disk_fills),
		cmocka_unit_test(no_damage_to_an_index_file_changes_an_answer),
		cmocka_unit_test(nonsense_with_a_right_checksum_in_a_tree_is_found_or_harmless),
		cmocka_unit_test(
			a_power_cut_in_a_flush_or_a_compaction_leaves_each_sstable_just_its_index),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
