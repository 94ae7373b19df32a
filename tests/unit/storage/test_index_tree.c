#include "base/prng.h"
#include "storage/index/terms/merge.h"
#include "storage/index/terms/sorter.h"
#include "support/simulate.h"
#include "types/ordered.h"

enum {
	ENTRY_COUNT = 3000
};

typedef VEC(struct slice) entry_list;

/* Terms that repeat, and that agree for longer than a radix pass or a node. */
static struct slice
make_entry(struct arena *arena, struct prng *prng, uint32_t row)
{
	static const size_t shared_lengths[] = {0, 0, 7, 30, 300, 5000};
	struct buffer value = buffer_in(arena), term = value, place = value;
	size_t shared =
		shared_lengths[prng_below(prng, ARRAY_SIZE(shared_lengths) - (row % 16 > 0))];
	memset(buffer_extend(&value, shared), 'x', shared);
	buffer_put_be16(&value, (uint16_t)prng_below(prng, row % 2 ? 3 : 60000));
	ordered_encode(&term, type_native(TYPE_BLOB), buffer_slice(&value), false);
	uint8_t partition[4];
	store_be32(partition, row);
	return place_set(&place, buffer_slice(&term), slice_of(partition, 4), POSITION_OF_ONLY_ROW);
}

static int
compare_entries(const void *a, const void *b)
{
	return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static entry_list
write_tree(struct arena *arena, struct index_output *output, size_t memory_bytes)
{
	struct prng prng = {memory_bytes};
	entry_list entries = {0};
	SCOPED(entry_sorter_free) struct entry_sorter sorter = {output, memory_bytes};
	assert_ok(index_output_open(output, arena));
	for (uint32_t row = 0; row < ENTRY_COUNT; row++) {
		vec_push(arena, &entries, make_entry(arena, &prng, row));
		for (uint32_t copy = 0; copy <= (row % 50 == 0); copy++)
			assert_ok(entry_sorter_add(&sorter, arena, entries.items[row]));
	}
	struct buffer root = buffer_in(arena);
	assert_ok(entry_sorter_finish(&sorter, arena, &root));
	assert_ok(index_output_finish(output, arena, &root));
	qsort(entries.items, entries.count, sizeof(struct slice), compare_entries);
	return entries;
}

/* The entries from @first up to @end, which may be past the last. */
static void
check_range(struct arena *arena, const struct index_view *view, const entry_list *entries,
	    size_t first, size_t end)
{
	struct term_range range = {entries->items[first],
				   end < entries->count ? entries->items[end] : SLICE_NULL};
	uint64_t count;
	assert_ok(term_view_count(view, arena, range, &count));
	assert_int_equal(count, end - first);
	for (int descending = 0; descending < 2; descending++) {
		SCOPED(term_merge_close)
		struct term_merge merge = term_merge_of(arena, view, descending);
		assert_ok(term_merge_seek(&merge, range));
		for (size_t i = 0; i < count; i++) {
			assert_slice_equal(merge.entry,
					   entries->items[descending ? end - 1 - i : first + i]);
			assert_ok(term_merge_next(&merge));
		}
		assert_true(slice_is_null(merge.entry));
	}
}

static void
check_tree(size_t memory_bytes, size_t cache_bytes)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct sstable_context context = {.cache.budget = cache_bytes};
	assert_ok(disk_make_directory(&arena, "/indexes"));
	struct index_output output = {&context, "/indexes/tree", 7};
	entry_list entries = write_tree(&arena, &output, memory_bytes);
	assert_true(memory_bytes > MIB ? output.scratch_files == 0 : output.scratch_files > 16);

	struct index_file file = {&context, .salt = output.salt};
	struct slice root;
	assert_ok(index_file_open(&file, &arena, output.path, &root));
	index_output_discard(&output);
	struct reader in = reader_of(root);
	struct term_segment segment = {0};
	btree_open(&segment.file, &file, &in);
	assert_true(reader_finished(&in) && segment.file.height >= 3);
	struct index_view view = {0};
	vec_push(&arena, &view.in_files, &segment.base);

	check_range(&arena, &view, &entries, 0, ENTRY_COUNT);
	for (size_t first = 1; first < ENTRY_COUNT; first += 37)
		check_range(&arena, &view, &entries, first, MIN(first + first % 90, ENTRY_COUNT));
	disk_listing left = {0};
	assert_ok(disk_list(&arena, "/indexes", &left));
	assert_int_equal(left.count, 0);
	btree_close(&segment.file);
	index_file_close(&file);
	cache_free(&context.cache);
}

FIBER_TEST(a_tree_gives_any_range_either_way_and_counts_it)
{
	check_tree(16 * MIB, 4 * MIB);
}

FIBER_TEST(so_does_one_merged_from_scratch_files_and_read_without_a_cache)
{
	check_tree(16 * KIB, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tree_gives_any_range_either_way_and_counts_it),
		cmocka_unit_test(so_does_one_merged_from_scratch_files_and_read_without_a_cache),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
