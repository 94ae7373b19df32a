/* Searches that run out of time or of room, or outlive their index. */
#include "row/search/bm25.h"
#include "schema/draft.h"
#include "storage/index/search.h"
#include "support/store_rig.h"

enum {
	CODE_COLUMN = 2, /* Two digits. Indexed, like the next two. */
	GROUP_COLUMN = 3,
	WORDS_COLUMN = 4,
	RARE_COLUMN = 5, /* "1" in the last row of every third partition. */
	PARTITIONS = 30,
	ROWS_EACH = 50,
	ALL_ROWS = PARTITIONS * ROWS_EACH,
	RARE_ROWS = PARTITIONS / 3,
};

static void
define_table(struct store_rig *rig, bool has_indexes)
{
	struct table_draft draft = table_draft_describe(
		&rig->arena, "test", "rows",
		"k blob key, c blob asc, code text, grp text static, words text, rare text");
	for (uint32_t id = 1; has_indexes && id <= 3; id++) {
		uint32_t column = CODE_COLUMN + id - 1;
		vec_push(&rig->arena, &draft.indexes,
			 (struct table_index){arena_printf(&rig->arena, "by_%u", id), id, column,
					      PART_WHOLE, DIALECT_SAI,
					      .analysis = {column == WORDS_COLUMN
								   ? TOKENIZER_WORDS
								   : TOKENIZER_NONE}});
	}
	draft.last_index_id = 3;
	draft.generation = 1;
	draft.options = rig->table->options;
	struct table *table = table_build(&draft);
	table_unref(rig->table);
	rig->table = table;
}

static struct cell
text_cell(uint32_t column, int64_t timestamp, const char *text)
{
	return (struct cell){column, CELL_VALUE, timestamp, .value = slice_of_string(text)};
}

/* Each partition has every code from 00 to 49 once. */
static void
write_partition(struct store_rig *rig, uint32_t partition, uint32_t version)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct mutation_builder builder =
		mutation_begin(&arena, rig->table, numbered_partition(&arena, partition));
	struct cell group =
		text_cell(GROUP_COLUMN, version, (partition + version) % 2 ? "odd" : "even");
	mutation_add_row(&builder, POSITION_OF_STATIC_ROW, &ROW_HEADER_EMPTY, &group, 1);
	for (uint32_t row = 0; row < ROWS_EACH; row++) {
		bool is_rare = partition % 3 == 0 && row == ROWS_EACH - 1;
		struct cell cells[] = {
			text_cell(CODE_COLUMN, version,
				  arena_printf(&arena, "%02u",
					       (row + partition + version) % ROWS_EACH)),
			text_cell(WORDS_COLUMN, version,
				  arena_printf(&arena, "%s%*s",
					       row % 5	 ? "plain"
					       : row % 2 ? "fig fig"
							 : "fig tree",
					       60, "")),
			text_cell(RARE_COLUMN, version, is_rare ? "1" : "0"),
		};
		mutation_add_row(&builder, numbered_position(&arena, row, POSITION_ROW),
				 &ROW_HEADER_EMPTY, cells, ARRAY_SIZE(cells));
	}
	struct mutation mutation = mutation_finish(&builder);
	assert_ok(store_write(rig->store, &arena, &mutation, 1));
}

/* Two files, of which the first has some stale entries. */
static void
open_filled(struct store_rig *rig)
{
	rig_init(rig, "enabled=false");
	rig->config.log_segment_bytes = 64 * KIB;
	define_table(rig, true);
	rig_open(rig);
	for (uint32_t version = 1; version <= 2; version++) {
		for (uint32_t partition = 0; partition < PARTITIONS;
		     partition += version == 1 ? 4 : 1)
			write_partition(rig, partition, version);
		rig_flush(rig);
	}
}

static struct term_source
source_of(const struct store_rig *rig, uint32_t column)
{
	return term_source_choose(rig->table, table_column_by_id(rig->table, column), PART_WHOLE,
				  true);
}

static const struct predicate *
test_of(struct store_rig *rig, uint32_t column, enum comparison comparison, const char *text)
{
	return predicate_compare(&rig->arena, source_of(rig, column), SLICE_NULL, comparison,
				 slice_of_string(text));
}

static struct search
search_for(struct store_rig *rig, const struct predicate *predicate)
{
	struct position_range *rows = arena_new(&rig->arena, struct position_range);
	struct key_range *keys = arena_new(&rig->arena, struct key_range);
	*rows = POSITION_RANGE_ALL;
	*keys = KEY_RANGE_ALL;
	return (struct search){rig->table,
			       .read = {rig->table->id, .now = 1, .ranges = rows, .range_count = 1,
					.with_static_row = true, .row_limit = READ_NO_LIMIT,
					.byte_limit = MIB},
			       .keys = keys, .key_count = 1,
			       .predicate = predicate ?: predicate_all(&rig->arena, NULL, 0)};
}

static struct search
ordered_by(struct store_rig *rig, uint32_t column, bool descending,
	   const struct predicate *predicate)
{
	struct search search = search_for(rig, predicate);
	search.ordering =
		(struct ordering){ORDER_BY_TERM, source_of(rig, column), descending, SLICE_EMPTY};
	return search;
}

/* The hits of all pages, of which there are *@pages. */
static struct search_result
run_to_the_end(struct store_rig *rig, struct search search, unsigned *pages)
{
	struct buffer hits = buffer_in(&rig->arena);
	uint32_t count = 0;
	for (*pages = 0; *pages == 0 || !slice_is_null(search.after); ++*pages) {
		SCOPED(arena_free) struct arena arena = {0};
		struct search_result page;
		assert_ok(store_search(rig->store, &arena, SEARCH_FOR_HITS, &search, &page));
		assert_true(*pages < ALL_ROWS);
		buffer_put(&hits, page.hits);
		count += page.count;
		search.after = arena_copy(&rig->arena, page.last);
	}
	return (struct search_result){buffer_slice(&hits), count};
}

static void
stall_often(void *is_done)
{
	while (!event_wait_until(is_done, deadline_after(20 * MICROSECOND)))
		sim_pause(sim_running_host(), 2 * SECOND);
}

/* With an empty cache, and reads of the disk that take seconds. */
static void
check_in_slow_motion(struct store_rig *rig, struct search search, uint32_t rows)
{
	rig_restart(rig);
	fiber_sleep(SECOND);
	struct event is_done = {0};
	struct wait_group staller = {0};
	wait_group_spawn(&staller, FIBER_FOREGROUND, stall_often, &is_done);
	unsigned slow_pages, pages;
	struct search_result slow = run_to_the_end(rig, search, &slow_pages);
	event_set(&is_done);
	wait_group_wait(&staller);

	struct search_result whole = run_to_the_end(rig, search, &pages);
	assert_int_equal(whole.count, rows);
	assert_slice_equal(slow.hits, whole.hits);
	assert_true(slow_pages > pages);
}

FIBER_TEST(a_search_that_runs_out_of_time_goes_on_where_it_stopped)
{
	SCOPED(rig_free) struct store_rig rig;
	open_filled(&rig);
	const struct predicate *rare = test_of(&rig, RARE_COLUMN, COMPARE_EQ, "1");
	const struct predicate *like =
		predicate_like(&rig.arena, source_of(&rig, CODE_COLUMN), SLICE_LITERAL("%7"));
	check_in_slow_motion(&rig, search_for(&rig, rare), RARE_ROWS);
	check_in_slow_motion(&rig, search_for(&rig, test_of(&rig, CODE_COLUMN, COMPARE_EQ, "07")),
			     PARTITIONS);
	check_in_slow_motion(&rig, search_for(&rig, like), 5 * PARTITIONS);
	check_in_slow_motion(&rig, search_for(&rig, test_of(&rig, GROUP_COLUMN, COMPARE_EQ, "odd")),
			     ALL_ROWS / 2);
	for (int descending = 0; descending < 2; descending++) {
		check_in_slow_motion(&rig, ordered_by(&rig, CODE_COLUMN, descending, rare),
				     RARE_ROWS);
		check_in_slow_motion(&rig, ordered_by(&rig, CODE_COLUMN, descending, like),
				     5 * PARTITIONS);
		check_in_slow_motion(&rig, ordered_by(&rig, GROUP_COLUMN, descending, rare),
				     RARE_ROWS);
	}

	struct search search = search_for(&rig, NULL);
	search.ordering = (struct ordering){ORDER_BY_BM25, source_of(&rig, WORDS_COLUMN)};
	struct slice words;
	assert_ok(bm25_argument(&rig.arena, &search.ordering.source, SLICE_LITERAL("fig fig"),
				&words));
	search.ordering.argument =
		bm25_weigh(&rig.arena, words, (uint64_t[]){ALL_ROWS, ALL_ROWS, ALL_ROWS / 5});
	check_in_slow_motion(&rig, search, ALL_ROWS / 5);
}

FIBER_TEST(a_range_of_terms_with_more_rows_than_one_window_holds_misses_none)
{
	SCOPED(rig_free) struct store_rig rig;
	open_filled(&rig);
	const struct predicate *rare = test_of(&rig, RARE_COLUMN, COMPARE_EQ, "1");
	const struct predicate *both[] = {test_of(&rig, CODE_COLUMN, COMPARE_GE, "00"), rare};
	struct search search = search_for(&rig, predicate_all(&rig.arena, both, 2));
	search.read.row_limit = RARE_ROWS;
	unsigned pages;
	assert_slice_equal(run_to_the_end(&rig, search, &pages).hits,
			   run_to_the_end(&rig, search_for(&rig, rare), &pages).hits);
	assert_true(sim_count(sim_of(sim_running_host()), "index: another window of a range") > 0);
}

FIBER_TEST(named_partitions_with_too_many_rows_to_sort_follow_the_index)
{
	SCOPED(rig_free) struct store_rig rig;
	open_filled(&rig);
	struct search search = ordered_by(&rig, CODE_COLUMN, true, NULL);
	search.read.row_limit = 10;
	struct search_result walked, named;
	assert_ok(store_search(rig.store, &rig.arena, SEARCH_FOR_HITS, &search, &walked));

	struct slice partitions[PARTITIONS];
	for (uint32_t i = 0; i < PARTITIONS; i++)
		partitions[i] = numbered_partition(&rig.arena, i);
	search_name_partitions(&rig.arena, &search, partitions, PARTITIONS);
	assert_ok(store_search(rig.store, &rig.arena, SEARCH_FOR_HITS, &search, &named));
	assert_int_equal(named.count, 10);
	assert_slice_equal(named.hits, walked.hits);
	assert_int_equal(sim_count(sim_of(sim_running_host()), "search: scan"), 1);
	assert_int_equal(sim_count(sim_of(sim_running_host()), "search: matches sorted"), 0);
}

FIBER_TEST(a_search_that_outlives_its_index_or_its_table_says_so)
{
	SCOPED(rig_free) struct store_rig rig;
	open_filled(&rig);
	SCOPED(table_release) const struct table *planned = table_ref(rig.table);
	struct search search = search_for(&rig, test_of(&rig, CODE_COLUMN, COMPARE_EQ, "07"));
	struct buffer message = buffer_in(&rig.arena);
	search_write(&message, &search);

	define_table(&rig, false);
	store_set_tables(rig.store, (const struct table *[]){rig.table}, 1);
	struct search_result result;
	assert_error(store_search(rig.store, &rig.arena, SEARCH_FOR_HITS, &search, &result),
		     ERROR_INVALID, "was dropped while the statement ran");
	struct reader in = reader_of(buffer_slice(&message));
	assert_error(search_read(&in, &rig.arena, &(struct search){rig.table}), ERROR_INVALID,
		     "was dropped while the statement ran");

	store_set_tables(rig.store, NULL, 0);
	assert_error(store_search(rig.store, &rig.arena, SEARCH_FOR_HITS, &search, &result),
		     ERROR_INVALID, "does not exist");
	assert_int_equal(store_estimate(rig.store, planned, search.predicate), 0);
}

static bool
is_accepted(struct store_rig *rig, struct search search)
{
	struct buffer message = buffer_in(&rig->arena);
	search_write(&message, &search);
	struct reader in = reader_of(buffer_slice(&message));
	assert_ok(search_read(&in, &rig->arena, &(struct search){rig->table}));
	return reader_finished(&in);
}

FIBER_TEST(a_malformed_search_or_result_in_a_message_is_refused)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	define_table(&rig, true);
	rig_open(&rig);
	struct search search = search_for(&rig, test_of(&rig, CODE_COLUMN, COMPARE_EQ, "07"));
	search.read.partition_row_limit = READ_NO_LIMIT;
	assert_true(is_accepted(&rig, search));

	const struct predicate sound = *search.predicate;
	struct predicate broken[] = {sound, sound, sound, {PREDICATE_NOT}};
	broken[0].pattern = PATTERN_WITHOUT + 1;
	broken[1].source.part = PART_KEYS;
	broken[2].source.index = source_of(&rig, GROUP_COLUMN).index;
	for (size_t i = 0; i < ARRAY_SIZE(broken); i++) {
		search.predicate = &broken[i];
		assert_false(is_accepted(&rig, search));
	}
	search.predicate = &sound;
	for (int depth = 0; depth < PREDICATE_DEPTH_MAX; depth++)
		search.predicate = predicate_not(&rig.arena, search.predicate);
	assert_true(is_accepted(&rig, search));
	search.predicate = predicate_not(&rig.arena, search.predicate);
	assert_false(is_accepted(&rig, search));
	search.predicate = &sound;
	search.after = SLICE_LITERAL("no place");
	assert_false(is_accepted(&rig, search));

	struct buffer hits = buffer_in(&rig.arena), message = buffer_in(&rig.arena);
	hit_write(&hits, (struct hit){search.after});
	struct search_result result = {buffer_slice(&hits)};
	search_result_write(&message, &result);
	struct reader in = reader_of(buffer_slice(&message));
	search_result_read(&in, &result);
	assert_true(in.failed);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_search_that_runs_out_of_time_goes_on_where_it_stopped),
		cmocka_unit_test(a_range_of_terms_with_more_rows_than_one_window_holds_misses_none),
		cmocka_unit_test(named_partitions_with_too_many_rows_to_sort_follow_the_index),
		cmocka_unit_test(a_search_that_outlives_its_index_or_its_table_says_so),
		cmocka_unit_test(a_malformed_search_or_result_in_a_message_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
