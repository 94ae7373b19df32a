#include "storage/memtable/entry.h"
#include "storage/memtable/memtable.h"
#include "support/check.h"
#include "support/stream_suite.h"

struct fixture {
	struct memtable *memtable;
	size_t bytes;
	struct row_scratch scratch;
};

static void
load(void *context, const struct stream_data *data)
{
	struct fixture *fixture = context;
	fixture->memtable = memtable_new(1, &fixture->bytes);
	for (size_t first = 0; first < data->count; first += TREE_PREFETCH_MAX) {
		const struct mutation *mutations = data->mutations + first;
		size_t count = MIN(data->count - first, (size_t)TREE_PREFETCH_MAX);
		struct tree_key *hints[TREE_PREFETCH_MAX];
		memtable_prefetch(fixture->memtable, mutations, count, true, hints);
		/* A hint may be wrong, as keys can share a prefix. */
		hints[0] = hints[count - 1];
		for (size_t i = 0; i < count; i++)
			memtable_apply(fixture->memtable, &fixture->scratch, &mutations[i],
				       hints[i]);
	}
}

static struct row_stream *
open_stream(void *context, struct arena *arena, struct stream_scope scope)
{
	return memtable_stream(((struct fixture *)context)->memtable, arena, scope);
}

static void
unload(void *context)
{
	struct fixture *fixture = context;
	memtable_unref(fixture->memtable);
	row_scratch_free(&fixture->scratch);
	assert_int_equal(fixture->bytes, 0);
}

TEST(a_memtable_is_a_row_stream)
{
	struct fixture fixture = {0};
	for (uint64_t seed = 0; seed < 4; seed++)
		stream_suite_run(&(struct stream_source){&fixture, load, open_stream, unload},
				 seed);
}

TEST(a_stream_sees_no_later_write)
{
	struct table *table = random_rows_table();
	for (uint64_t seed = 0; seed < 30; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct random_rows random = {{seed}, &arena, table, 3, 6, seed % 3 ? 8 : 2000};
		struct fixture fixture = {0};
		struct mutation mutations[150];
		struct row_stream *streams[2] = {0};
		size_t seen[2] = {0};
		load(&fixture, &(struct stream_data){0});
		for (size_t i = 0; i <= ARRAY_SIZE(mutations); i++) {
			bool is_end = i == ARRAY_SIZE(mutations);
			for (size_t slot = 0; slot < 2; slot++) {
				if (streams[slot] != NULL &&
				    (is_end || prng_one_in(&random.prng, 12))) {
					assert_stream_holds(streams[slot],
							    image_of_mutations(&arena, table,
									       mutations,
									       seen[slot]));
					stream_close(&streams[slot]);
					streams[slot] = NULL;
				} else if (streams[slot] == NULL && !is_end &&
					   prng_one_in(&random.prng, 12)) {
					streams[slot] = open_stream(&fixture, &arena,
								    (struct stream_scope){0});
					seen[slot] = i;
				}
			}
			if (!is_end) {
				mutations[i] = random_mutation(&random);
				memtable_apply(fixture.memtable, &fixture.scratch, &mutations[i],
					       NULL);
			}
		}
		unload(&fixture);
	}
	table_unref(table);
}

/* A queue: each deletion covers the one before, while some reader is always under way. */
TEST(replaced_bounds_go_once_no_stream_sees_them)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct table *table = random_rows_table();
	struct fixture fixture = {0};
	load(&fixture, &(struct stream_data){0});
	struct slice partition = SLICE_LITERAL("the queue");
	struct row_stream *streams[2] = {0};
	for (uint8_t i = 0; i < 100; i++) {
		struct mutation_builder builder = mutation_begin(&arena, table, partition);
		uint8_t end[] = {0x40, i, POSITION_AFTER};
		mutation_delete_range(
			&builder,
			(struct position_range){POSITION_FIRST, slice_of(end, sizeof(end))},
			(struct tombstone){i, 1});
		struct mutation mutation = mutation_finish(&builder);
		memtable_apply(fixture.memtable, &fixture.scratch, &mutation, NULL);
		stream_close(&streams[i % 2]);
		streams[i % 2] = open_stream(&fixture, &arena, (struct stream_scope){0});
	}
	const struct tree *bounds =
		&partition_entry_of(tree_find(&fixture.memtable->partitions, partition))->bounds;
	size_t count = 0;
	for (struct tree_cursor at = tree_seek(bounds, POSITION_FIRST, false, false);
	     at.key != NULL; tree_step(bounds, &at, false, false))
		count++;
	assert_in_range(count, 2, 5);
	stream_close(&streams[0]);
	stream_close(&streams[1]);
	unload(&fixture);
	table_unref(table);
}

TEST(the_tree_matches_an_array)
{
	enum {
		KEYS = 4000
	};
	struct entry {
		struct tree_key key;
		uint8_t bytes[12];
	} *entries = xcalloc(KEYS, sizeof(*entries));
	bool present[KEYS] = {0};
	struct pool pool = {0};
	struct tree tree = {0};
	struct prng prng = {3};
	for (unsigned i = 0; i < KEYS; i++) {
		entries[i].key.len = sizeof(entries[i].bytes);
		store_be64(entries[i].bytes, i / 50);
		store_be32(entries[i].bytes + 8, i);
	}
	for (unsigned step = 0; step < 60000; step++) {
		unsigned i = step / 10000 == 4 ? step % KEYS : prng_below(&prng, KEYS);
		struct slice key = tree_key_bytes(&entries[i].key);
		bool down = step & 1, exclusive = step & 2, wanted = step / 10000 % 2 == 0;
		unsigned next = exclusive ? (down ? i - 1 : i + 1) : i;
		while (next < KEYS && !present[next])
			next += down ? -1 : 1;
		assert_ptr_equal(tree_seek(&tree, key, down, exclusive).key,
				 next < KEYS ? &entries[next].key : NULL);
		assert_int_equal(tree_find(&tree, key) != NULL, present[i]);
		uint64_t prefix = key_prefix(key);
		struct tree_key *match;
		tree_prefetch(&tree, &prefix, 1, &match);
		assert_true(match == NULL || key_prefix(tree_key_bytes(match)) == prefix);
		tree_prefetch_each(&(const struct tree *){&tree}, &prefix, 1);
		if (wanted)
			*tree_claim(&tree, &pool, key) = &entries[i].key;
		else if (present[i])
			tree_remove(&tree, key);
		present[i] = wanted;
	}
	pool_free(&pool);
	free(entries);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_memtable_is_a_row_stream),
		cmocka_unit_test(a_stream_sees_no_later_write),
		cmocka_unit_test(replaced_bounds_go_once_no_stream_sees_them),
		cmocka_unit_test(the_tree_matches_an_array),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
