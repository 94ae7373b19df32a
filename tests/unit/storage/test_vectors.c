#include <float.h>

#include "row/search/execute/rescore.h"
#include "storage/compaction/strategy.h"
#include "storage/index/attachment.h"
#include "storage/index/vectors/section.h"
#include "storage/store_state.h"
#include "support/vector_rig.h"

#define RIG(similarity) SCOPED(vector_rig_free) struct vector_rig *rig = vector_rig_new(similarity)

enum {
	GRAPH_ROWS = 2500,
	TIED_ROWS = 500,
};

static void
load(struct vector_rig *rig, uint32_t rows)
{
	rig_open(&rig->store);
	vector_rig_write(rig, 0, rows);
	vector_rig_settle(rig);
}

static struct table_files *
files_of(struct vector_rig *rig)
{
	return store_find_table(rig->store.store, rig->store.table->id)->files;
}

static struct attachment *
first_file(struct vector_rig *rig)
{
	return attachment_find(files_of(rig)->runs.items[0]->files[0].sstable, 1);
}

static void
compact(struct vector_rig *rig)
{
	assert_ok(store_compact(rig->store.store, &rig->store.arena, rig->store.table->id));
}

FIBER_TEST(a_graph_finds_the_nearest_under_each_similarity_and_outlasts_a_restart)
{
	for (enum similarity similarity = 0; similarity <= SIMILARITY_EUCLIDEAN; similarity++) {
		RIG(similarity);
		vector_rig_fill(rig, 0, GRAPH_ROWS);
		load(rig, GRAPH_ROWS);
		assert_int_equal(rig_counter("vectors_linked"), GRAPH_ROWS);
		rig_restart(&rig->store);
		assert_true(vector_rig_mean_recall(rig, ANY_TAG) >= 0.97);
		assert_true(rig_counter("vectors_compared") < 30 * GRAPH_ROWS / 3);
		assert_int_equal(rig_counter("vectors_linked"), 0);
		assert_true(vector_rig_recall(rig, rig->rows[7].elements, ANY_TAG, 400, 90) >=
			    0.97);
		assert_true(vector_rig_recall(rig, rig->rows[7].elements, ANY_TAG, READ_NO_LIMIT,
					      700) == 1);
	}
}

FIBER_TEST(recall_holds_for_vectors_of_very_different_lengths)
{
	for (enum similarity similarity = 0; similarity <= SIMILARITY_EUCLIDEAN; similarity++) {
		RIG(similarity);
		vector_rig_fill(rig, 0, GRAPH_ROWS);
		for (uint32_t row = 1; row < GRAPH_ROWS; row++) {
			float length = (float)exp2((double)prng_below(&rig->prng, 1000) / 200 - 3);
			for (size_t i = 0; i < RIG_DIMENSION; i++)
				rig->rows[row].elements[i] *= length;
		}
		load(rig, GRAPH_ROWS);
		assert_true(vector_rig_mean_recall(rig, ANY_TAG) >= 0.99);
	}
}

FIBER_TEST(recall_holds_under_filters_overwrites_deletions_and_compactions)
{
	RIG(SIMILARITY_COSINE);
	vector_rig_fill(rig, 0, 4000);
	/* One tag is common, but only far from the queries' usual place. */
	float far[RIG_DIMENSION];
	for (uint32_t row = 0; row < 4000; row++)
		if (rig->rows[row].elements[0] < 0 && row % 2 == 1)
			rig->rows[row].tag = RIG_TAGS;
	for (size_t i = 0; i < RIG_DIMENSION; i++)
		far[i] = i == 0;
	load(rig, 4000);
	assert_true(vector_rig_mean_recall(rig, 4) == 1);
	assert_true(vector_rig_mean_recall(rig, RIG_TAGS) >= 0.97);
	assert_true(vector_rig_recall(rig, far, RIG_TAGS, 10, 10) == 1);

	vector_rig_fill(rig, 3900, 4300);
	vector_rig_write(rig, 3900, 4300);
	assert_true(vector_rig_mean_recall(rig, ANY_TAG) >= 0.97);
	vector_rig_settle(rig);
	uint64_t linked = rig_counter("vectors_linked");
	compact(rig);
	linked = rig_counter("vectors_linked") - linked;
	assert_in_range(linked, 400, 800);
	assert_int_equal(rig_counter("vectors_carried"), 4300 - linked);
	assert_true(vector_rig_mean_recall(rig, ANY_TAG) >= 0.97);

	for (uint32_t row = 0; row < 4300; row++)
		rig->rows[row].is_live = row % 4 < 2;
	vector_rig_write(rig, 0, 4300);
	assert_true(vector_rig_mean_recall(rig, ANY_TAG) >= 0.97);
	assert_true(vector_rig_mean_recall(rig, 4) == 1);
	rig_flush(&rig->store);
	compact(rig);
	assert_int_equal(first_file(rig)->segment->rows, 2150);
	assert_true(vector_rig_mean_recall(rig, ANY_TAG) >= 0.97);
}

FIBER_TEST(equal_vectors_are_all_found_and_hide_no_others)
{
	RIG(SIMILARITY_EUCLIDEAN);
	vector_rig_fill(rig, 0, 4000);
	for (uint32_t row = 100; row < 4000; row += 4)
		rig->rows[row] = rig->rows[row % 400 == 0 ? 0 : 1 + row % 3];
	load(rig, 4000);
	assert_true(vector_rig_mean_recall(rig, ANY_TAG) >= 0.95);
	assert_true(vector_rig_recall(rig, rig->rows[0].elements, ANY_TAG, 10, 4) == 1);
	assert_true(vector_rig_recall(rig, rig->rows[1].elements, ANY_TAG, 300, 300) == 1);
}

/** Proposes rows that all have one bound, and finds each of them deleted, slowly. */
struct ties {
	struct search_source source;
	struct candidates candidates;
	struct buffer place;
	uint32_t next;
	uint32_t fetched;
};

static struct error *
next_tie(struct candidates *candidates, struct slice *place)
{
	struct ties *ties = container_of(candidates, struct ties, candidates);
	*place = ties->next == TIED_ROWS
			 ? SLICE_NULL
			 : place_set(&ties->place, SLICE_LITERAL("8 bytes."),
				     numbered_partition(ties->place.arena, ties->next++),
				     POSITION_OF_ONLY_ROW);
	return NULL;
}

static struct error *
fetch_ties(struct search_source *source, __attribute__((unused)) struct arena *arena,
	   __attribute__((unused)) const struct read_command *command,
	   const struct row_fetch *fetches, size_t count, row_judge_fn *judge, void *context)
{
	for (size_t i = 0; i < count; i++)
		judge(context, &fetches[i], NULL);
	container_of(source, struct ties, source)->fetched += (uint32_t)count;
	fiber_sleep(count * 20 * MILLISECOND);
	return NULL;
}

FIBER_TEST(ties_that_take_many_seconds_to_read_are_read_only_a_few_times)
{
	RIG(SIMILARITY_EUCLIDEAN);
	rig_open(&rig->store);
	struct arena *arena = &rig->store.arena;
	struct search search = vector_rig_search(rig, arena, rig->rows[0].elements, ANY_TAG, 3);
	struct ties ties = {{&(struct search_source_ops){.fetch = fetch_ties}, 1},
			    {next_tie},
			    buffer_in(arena)};
	size_t passes = 0;
	do {
		struct search_result result;
		ties.next = 0;
		assert_ok(search_rescore(arena, &ties.source, &search, &search.read,
					 &ties.candidates, true, &result));
		search.after = result.last;
		passes++;
	} while (!slice_is_null(search.after));
	assert_true(passes > 1);
	assert_in_range(ties.fetched, TIED_ROWS, 3 * TIED_ROWS);
}

FIBER_TEST(a_few_searches_that_read_many_old_versions_have_the_memtable_flushed)
{
	RIG(SIMILARITY_COSINE);
	vector_rig_fill(rig, 0, 256);
	rig->store.config.memory_bytes = 256 * MIB;
	rig_open(&rig->store);
	for (int version = 0; version < 128; version++)
		vector_rig_write(rig, 0, 256);
	for (int search = 0; search < 3; search++) {
		assert_int_equal(files_of(rig)->runs.count, 0);
		assert_true(vector_rig_recall(rig, rig->rows[0].elements, ANY_TAG, 200, 200) == 1);
		fiber_sleep(SECOND);
	}
	assert_int_equal(first_file(rig)->segment->rows, 256);
}

FIBER_TEST(searches_that_wade_through_deleted_rows_have_their_file_rewritten)
{
	RIG(SIMILARITY_COSINE);
	rig->store.table->storage.compaction_enabled = true;
	rig->store.table->storage.gc_grace_seconds = 86400;
	vector_rig_fill(rig, 0, 1000);
	load(rig, 1000);
	for (uint32_t row = 20; row < 1000; row++)
		rig->rows[row].is_live = false;
	vector_rig_write(rig, 20, 1000);
	vector_rig_settle(rig);
	assert_int_equal(rig_counter("compactions"), 0);
	assert_true(vector_rig_mean_recall(rig, ANY_TAG) == 1);
	fiber_sleep(60 * SECOND);
	uint64_t compared = rig_counter("vectors_compared");
	assert_true(vector_rig_recall(rig, rig->rows[0].elements, ANY_TAG, 10, 10) == 1);
	assert_int_equal(rig_counter("vectors_compared") - compared, 20);
}

FIBER_TEST(sstables_grow_with_the_memory_for_a_graph)
{
	RIG(SIMILARITY_COSINE);
	rig_open(&rig->store);
	const uint64_t limits[] = {GIB, 4 * GIB, 64 * GIB}, sizes[] = {128 * MIB, 512 * MIB, GIB};
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		budget_set_limit(limits[i]);
		assert_int_equal(strategy_file_bytes(files_of(rig), 0), sizes[i]);
	}
}

FIBER_TEST(with_little_memory_a_file_has_several_graphs_and_none_stays_in_the_cache)
{
	budget_set_limit(5 * MIB);
	RIG(SIMILARITY_COSINE);
	vector_rig_fill(rig, 0, 4000);
	load(rig, 4000);
	const struct vector_segment *segment = vector_segment_of(first_file(rig)->segment);
	assert_true(segment->sections.count > 1 && segment->sections.items[0]->height > 1);
	assert_true(rig_counter("memory_index_bytes") < 64 * KIB);
	store_close(rig->store.store);
	rig->store.config.memory_bytes = 0;
	rig_open(&rig->store);
	for (uint32_t row = 0; row < 4000; row += 999)
		assert_true(vector_rig_recall(rig, rig->rows[row].elements, ANY_TAG, 10, 10) >=
			    0.9);
	assert_int_equal(rig_counter("cache_bytes"), 0);
}

FIBER_TEST(vectors_of_any_size_or_with_much_in_common_are_ordered_exactly)
{
	const float scales[] = {1e37F, 1e-37F, 1e-43F, 1e-3F}, offsets[] = {0, 0, 0, 1000};
	for (size_t round = 0; round < 3 * ARRAY_SIZE(scales); round++) {
		RIG(round % 3);
		vector_rig_fill(rig, 0, 200);
		for (size_t at = 0; at < 200 * RIG_DIMENSION; at++) {
			float *element =
				&rig->rows[at / RIG_DIMENSION].elements[at % RIG_DIMENSION];
			*element = *element * scales[round / 3] + offsets[round / 3];
		}
		rig->rows[0].elements[0] = rig->rows[150].elements[1] = -FLT_MAX;
		rig->rows[1].elements[0] = FLT_MAX;
		load(rig, 100);
		vector_rig_write(rig, 100, 200);
		for (uint32_t row = 0; row < 200; row += 66) {
			assert_true(vector_rig_recall(rig, rig->rows[row].elements, ANY_TAG, 10,
						      3) == 1);
			assert_true(vector_rig_recall(rig, rig->rows[row].elements, ANY_TAG,
						      READ_NO_LIMIT, 50) == 1);
		}
	}
}

FIBER_TEST(a_compaction_links_anew_what_a_damaged_graph_cannot_hand_on)
{
	RIG(SIMILARITY_EUCLIDEAN);
	vector_rig_fill(rig, 0, 1100);
	load(rig, 1100);
	const struct index_file *file = &first_file(rig)->file;
	assert_true(sim_disk_damage(sim_running_host(), file_path(file->file), file->bytes / 2,
				    SIM_DAMAGE_FLIP_BIT));
	compact(rig);
	assert_int_equal(rig_counter("vectors_linked"), 2 * 1100);
	assert_true(vector_rig_mean_recall(rig, ANY_TAG) >= 0.97);
}

FIBER_TEST(a_graph_that_a_stop_cuts_short_is_built_after_the_next_start)
{
	RIG(SIMILARITY_EUCLIDEAN);
	vector_rig_fill(rig, 0, 1100);
	rig_open(&rig->store);
	vector_rig_write(rig, 0, 1100);
	rig_flush(&rig->store);
	while (rig_counter("vectors_linked") == 0)
		fiber_sleep(10 * MICROSECOND);
	store_stop_compacting(rig->store.store);
	fiber_sleep(SECOND);
	assert_true(rig_counter("vectors_linked") < 1100 && first_file(rig)->segment->is_rough);
	assert_true(vector_rig_recall(rig, rig->rows[7].elements, ANY_TAG, 10, 10) == 1);
	rig_restart(&rig->store);
	fiber_sleep(60 * SECOND);
	assert_int_equal(rig_counter("vectors_linked"), 1100);
	assert_false(first_file(rig)->segment->is_rough);
}

/* False if the file was refused, at its opening or by the search. */
static bool
search_copy(struct vector_rig *rig, struct slice contents, bool *passes_check)
{
	SCOPED(arena_free) struct arena arena = {0};
	const struct index_file *sound = &first_file(rig)->file;
	assert_ok(disk_replace_file(&arena, "/copy", contents));
	SCOPED(index_file_close) struct index_file file = {sound->context, .salt = sound->salt};
	struct slice root;
	struct index_segment *segment = index_file_open(&file, &arena, "/copy", &root) == NULL
						? vector_index_kind.open(&file, root)
						: NULL;
	*passes_check = segment != NULL && vector_index_kind.check(segment, &arena) == NULL;
	if (segment == NULL)
		return false;
	struct search search = vector_rig_search(rig, &arena, rig->rows[3].elements, ANY_TAG, 1);
	struct index_view view = {search.table, search.table->indexes, .in_files = {&segment, 1},
				  &first_file(rig)->shard->indexing};
	struct candidates *candidates = NULL;
	struct error *error = vector_index_kind.rank(&arena, &view, &search, NULL, &candidates);
	for (struct slice place = SLICE_EMPTY; error == NULL && !slice_is_null(place);) {
		error = candidates->next(candidates, &place);
		assert_true(error != NULL || slice_is_null(place) || entry_is_valid(place));
	}
	candidates_close(&candidates);
	vector_index_kind.close(segment);
	assert_true(error == NULL || file.is_damaged);
	return error == NULL;
}

static struct chunk_address
any_chunk(struct vector_rig *rig, struct slice contents)
{
	const uint8_t *footer = contents.ptr + contents.len - 24;
	if (prng_one_in(&rig->prng, 3))
		return (struct chunk_address){load_le64(footer), load_le32(footer + 8)};
	const struct vector_section *section =
		vector_segment_of(first_file(rig)->segment)->sections.items[0];
	const struct layer *layer = &section->layers[prng_below(&rig->prng, section->height)];
	const struct cache_slot *slot =
		&layer->slots[prng_below(&rig->prng, layer_page_count(layer))];
	return (struct chunk_address){slot->prefix,
				      (uint32_t)(slot[1].prefix - slot->prefix - CHECKSUM_BYTES)};
}

FIBER_TEST(damage_is_found_and_nonsense_with_a_right_checksum_is_harmless)
{
	RIG(SIMILARITY_DOT_PRODUCT);
	vector_rig_fill(rig, 0, 1100);
	load(rig, 1100);
	struct slice sound;
	assert_ok(disk_read_file(&rig->store.arena, file_path(first_file(rig)->file.file), &sound));
	size_t refused = 0, rounds = 150;
	for (size_t round = 0; round < rounds; round++) {
		SCOPED(buffer_free) struct buffer copy = {0};
		buffer_put(&copy, sound);
		struct chunk_address chunk = any_chunk(rig, sound);
		uint8_t *bytes = copy.data + chunk.offset;
		for (uint64_t left = 1 + prng_below(&rig->prng, 6); left > 0; left--)
			bytes[prng_below(&rig->prng, chunk.bytes)] +=
				1 + prng_below(&rig->prng, 255);
		bool is_sealed = round % 10 > 0, passes_check;
		if (is_sealed)
			store_le64(bytes + chunk.bytes,
				   chunk_checksum(first_file(rig)->file.salt, chunk.offset,
						  slice_of(bytes, chunk.bytes)));
		refused += !search_copy(rig, buffer_slice(&copy), &passes_check);
		assert_true(is_sealed || !passes_check);
	}
	assert_in_range(refused, rounds / 4, rounds - rounds / 10);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_graph_finds_the_nearest_under_each_similarity_and_outlasts_a_restart),
		cmocka_unit_test(recall_holds_for_vectors_of_very_different_lengths),
		cmocka_unit_test(recall_holds_under_filters_overwrites_deletions_and_compactions),
		cmocka_unit_test(equal_vectors_are_all_found_and_hide_no_others),
		cmocka_unit_test(ties_that_take_many_seconds_to_read_are_read_only_a_few_times),
		cmocka_unit_test(
			a_few_searches_that_read_many_old_versions_have_the_memtable_flushed),
		cmocka_unit_test(searches_that_wade_through_deleted_rows_have_their_file_rewritten),
		cmocka_unit_test(sstables_grow_with_the_memory_for_a_graph),
		cmocka_unit_test(
			with_little_memory_a_file_has_several_graphs_and_none_stays_in_the_cache),
		cmocka_unit_test(vectors_of_any_size_or_with_much_in_common_are_ordered_exactly),
		cmocka_unit_test(a_compaction_links_anew_what_a_damaged_graph_cannot_hand_on),
		cmocka_unit_test(a_graph_that_a_stop_cuts_short_is_built_after_the_next_start),
		cmocka_unit_test(damage_is_found_and_nonsense_with_a_right_checksum_is_harmless),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
