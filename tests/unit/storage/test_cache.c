#include "storage/cache/cache.h"
#include "support/simulate.h"

enum {
	SLOTS = 3000,
	BLOCK = 4000
};

struct item {
	struct cache_entry cached;
	size_t size;
	uint8_t bytes[];
};

struct fixture {
	struct cache cache;
	struct cache_slot slots[SLOTS];
};

static struct fixture *
fixture_new(size_t budget)
{
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));
	fixture->cache.budget = budget;
	return fixture;
}

static void
fixture_free(struct fixture *fixture)
{
	for (size_t i = 0; i < SLOTS; i++)
		cache_clear(&fixture->slots[i]);
	cache_free(&fixture->cache);
	free(fixture);
}

/* Pinned, and filled with the low byte of its number. */
static struct item *
get(struct fixture *fixture, size_t number, size_t size, enum cache_admission admission)
{
	struct cache_slot *slot = &fixture->slots[number];
	struct item *item = (struct item *)cache_get(slot);
	if (item == NULL) {
		item = (struct item *)cache_insert(&fixture->cache, slot, sizeof(*item) + size,
						   admission);
		item->size = size;
		memset(item->bytes, (uint8_t)number, size);
		cache_publish(&item->cached);
	}
	return item;
}

static void
fill(struct fixture *fixture, size_t first, size_t end, enum cache_admission admission)
{
	for (size_t i = first; i < end; i++)
		cache_unpin(&get(fixture, i, BLOCK, admission)->cached);
}

static size_t
count_cached(const struct fixture *fixture, size_t first, size_t end)
{
	size_t count = 0;
	for (size_t i = first; i < end; i++)
		count += fixture->slots[i].entry != NULL;
	return count;
}

FIBER_TEST(grows_as_needed_up_to_its_budget)
{
	struct fixture *fixture = fixture_new(6 * MIB);
	assert_int_equal(fixture->cache.bytes, 0);
	fill(fixture, 0, 100, CACHE_ALWAYS);
	assert_int_equal(fixture->cache.bytes, 2 * MIB);
	fill(fixture, 0, SLOTS, CACHE_ALWAYS);
	assert_int_equal(fixture->cache.bytes, 6 * MIB);
	assert_in_range(count_cached(fixture, 0, SLOTS), 1500, 1536);
	fixture_free(fixture);
}

FIBER_TEST(reuses_freed_room_before_it_grows)
{
	struct fixture *fixture = fixture_new(64 * MIB);
	for (size_t round = 0; round < 10; round++) {
		fill(fixture, 0, 900, CACHE_ALWAYS);
		for (size_t i = 0; i < 900; i++)
			cache_clear(&fixture->slots[i]);
	}
	assert_in_range(fixture->cache.bytes, 4 * MIB, 6 * MIB);
	fixture_free(fixture);
}

FIBER_TEST(keeps_what_is_used)
{
	struct fixture *fixture = fixture_new(2 * MIB);
	fill(fixture, 0, 100, CACHE_ALWAYS);
	for (size_t cold = 100; cold < SLOTS; cold += 100) {
		assert_int_equal(count_cached(fixture, 0, 100), 100);
		for (size_t i = 0; i < 100; i++)
			cache_touch(fixture->slots[i].entry);
		fill(fixture, cold, cold + 100, CACHE_ALWAYS);
	}
	assert_true(fixture->cache.evictions > 2000);
	fixture_free(fixture);
}

FIBER_TEST(scans_and_compaction_evict_nothing)
{
	struct fixture *fixture = fixture_new(2 * MIB);
	fill(fixture, 0, 100, CACHE_ALWAYS);
	fill(fixture, 100, 1000, CACHE_NEVER);
	assert_int_equal(count_cached(fixture, 100, 1000), 0);
	fill(fixture, 100, SLOTS, CACHE_IF_ROOM);
	assert_in_range(count_cached(fixture, 100, SLOTS), 400, 412);
	assert_int_equal(count_cached(fixture, 0, 100), 100);
	fixture_free(fixture);
}

FIBER_TEST(pinned_entries_stay_whole)
{
	struct fixture *fixture = fixture_new(4 * MIB);
	struct prng prng = {7};
	struct item *held[64] = {0};
	size_t numbers[64];
	for (size_t step = 0; step < 8000 + ARRAY_SIZE(held); step++) {
		size_t at = step % ARRAY_SIZE(held);
		if (held[at] != NULL) {
			assert_int_equal(held[at]->bytes[0], (uint8_t)numbers[at]);
			assert_int_equal(
				memcmp(held[at]->bytes, held[at]->bytes + 1, held[at]->size - 1),
				0);
			cache_unpin(&held[at]->cached);
		}
		if (step >= 8000)
			continue;
		size_t size = 1 + prng_below(&prng, prng_one_in(&prng, 200) ? 2 * MIB : 9000);
		numbers[at] = prng_below(&prng, SLOTS);
		held[at] = get(fixture, numbers[at], size, prng_below(&prng, 8) / 6);
		cache_touch(&held[at]->cached);
		cache_clear(&fixture->slots[prng_one_in(&prng, 20) ? numbers[at] : 0]);
	}
	assert_int_equal(fixture->cache.bytes, 4 * MIB);
	fixture_free(fixture);
}

static void
resize_memtables(ptrdiff_t bytes)
{
	budget_add(MEMORY_MEMTABLES, bytes);
	fiber_sleep(MILLISECOND);
}

FIBER_TEST(has_what_the_other_uses_leave)
{
	budget_set_limit(12 * MIB);
	struct fixture *fixture = fixture_new(GIB);
	fill(fixture, 0, SLOTS, CACHE_ALWAYS);
	assert_int_equal(fixture->cache.bytes, 10 * MIB);

	struct item *pinned = get(fixture, 1100, BLOCK, CACHE_ALWAYS);
	resize_memtables(6 * MIB);
	assert_int_equal(fixture->cache.bytes, 4 * MIB);
	assert_in_range(count_cached(fixture, 0, SLOTS), 900, 1024);
	assert_int_equal(pinned->bytes[BLOCK - 1], (uint8_t)1100);
	cache_unpin(&pinned->cached);
	assert_false(budget_is_exhausted());

	resize_memtables(7 * MIB);
	fill(fixture, 0, SLOTS, CACHE_ALWAYS);
	assert_int_equal(fixture->cache.bytes, 2 * MIB);
	assert_true(budget_is_exhausted());

	resize_memtables(-(ptrdiff_t)(13 * MIB));
	fill(fixture, 0, SLOTS, CACHE_ALWAYS);
	assert_int_equal(fixture->cache.bytes, 10 * MIB);
	fixture_free(fixture);
}

struct contest {
	struct fixture *fixture;
	unsigned loads;
};

static void
load_slowly(void *arg)
{
	struct contest *contest = arg;
	struct cache_slot *slot = &contest->fixture->slots[0];
	struct cache_entry *entry = cache_get(slot);
	if (entry == NULL) {
		entry = cache_insert(&contest->fixture->cache, slot, BLOCK, CACHE_ALWAYS);
		fiber_sleep(MILLISECOND);
		if (++contest->loads == 1) {
			cache_abandon(entry);
			return;
		}
		cache_publish(entry);
	}
	assert_true(entry->loaded);
	cache_unpin(entry);
}

FIBER_TEST(one_waiter_takes_over_a_failed_load)
{
	struct contest contest = {fixture_new(2 * MIB)};
	struct wait_group group = {0};
	for (size_t i = 0; i < 10; i++)
		wait_group_spawn(&group, FIBER_FOREGROUND, load_slowly, &contest);
	wait_group_wait(&group);
	assert_int_equal(contest.loads, 2);
	fixture_free(contest.fixture);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(grows_as_needed_up_to_its_budget),
		cmocka_unit_test(reuses_freed_room_before_it_grows),
		cmocka_unit_test(keeps_what_is_used),
		cmocka_unit_test(scans_and_compaction_evict_nothing),
		cmocka_unit_test(pinned_entries_stay_whole),
		cmocka_unit_test(has_what_the_other_uses_leave),
		cmocka_unit_test(one_waiter_takes_over_a_failed_load),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
