#include <math.h>

#include "base/prng.h"
#include "cluster/placement.h"
#include "cluster/snitch.h"
#include "cluster/token_allocation.h"
#include "schema/schema.h"
#include "support/check.h"

/* Each member is "<data centre><rack>", with one token: 10, 20, 30 ... */
static const struct ring *
ring_of(const char *const *places, size_t count)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct member *members = arena_array(&arena, struct member, count);
	for (size_t i = 0; i < count; i++) {
		struct slice *token = arena_new(&arena, struct slice);
		*token = arena_copy(&arena, slice_of(&(uint8_t){(uint8_t)(10 * (i + 1))}, 1));
		members[i] = (struct member){.state = MEMBER_NORMAL,
					     .datacenter = arena_printf(&arena, "%c", places[i][0]),
					     .rack = places[i] + 1,
					     .tokens = token,
					     .token_count = 1};
	}
	return ring_new(PARTITIONER_BYTE_ORDERED, members, count);
}

static struct option_map
simple(struct arena *arena, const char *factor)
{
	struct option_map map = {0};
	option_map_set(arena, &map, "class", SIMPLE_STRATEGY);
	option_map_set(arena, &map, "replication_factor", factor);
	return map;
}

static struct option_map
by_datacenter(struct arena *arena, const char *in_e, const char *in_w)
{
	struct option_map map = {0};
	option_map_set(arena, &map, "class", NETWORK_TOPOLOGY_STRATEGY);
	option_map_set(arena, &map, "e", in_e);
	option_map_set(arena, &map, "w", in_w);
	return map;
}

/* The replicas' numbers, then a plus sign before each pending one. */
static void
assert_replicas(const struct placement *placement, uint8_t key, const char *expected)
{
	const struct replica_set *set = placement_replicas(placement, slice_of(&key, 1));
	SCOPED(buffer_free) struct buffer text = {0};
	for (size_t i = 0; i < set->count + set->pending_count; i++)
		buffer_printf(&text, "%s%d", i < set->count ? "" : "+", set->nodes[i]);
	assert_string_equal(buffer_string(&text), expected);
}

static void
assert_placed(const struct ring *ring, struct option_map replication, uint8_t key,
	      const char *expected)
{
	const struct placement *placement = placement_new(ring, replication, ring, replication);
	assert_replicas(placement, key, expected);
	assert_false(placement->is_changing);
	placement_unref(placement);
}

TEST(strategies_walk_the_ring)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(ring_release)
	const struct ring *ring = ring_of((const char *[]){"e1", "e1", "w1", "e1", "e2", "w1"}, 6);
	assert_placed(ring, simple(&arena, "2"), 10, "01");
	assert_placed(ring, simple(&arena, "2"), 11, "12");
	assert_placed(ring, simple(&arena, "3"), 55, "501");
	assert_placed(ring, simple(&arena, "1"), 61, "0");
	assert_placed(ring, simple(&arena, "9"), 25, "234501");
	assert_placed(ring, by_datacenter(&arena, "2", NULL), 5, "04");
	assert_placed(ring, by_datacenter(&arena, "3", "1"), 5, "0124");
	assert_placed(ring, by_datacenter(&arena, "0", "3"), 35, "52");
	assert_placed(ring, by_datacenter(&arena, NULL, NULL), 35, "");
}

TEST(future_replicas_are_pending_and_ranges_cover_the_ring)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(ring_release) const struct ring *ring = ring_of((const char *[]){"e1", "e1"}, 2);
	SCOPED(ring_release)
	const struct ring *next = ring_of((const char *[]){"e1", "e1", "e1"}, 3);
	const struct placement *placement =
		placement_new(ring, simple(&arena, "1"), next, simple(&arena, "1"));
	assert_true(placement->is_changing);
	assert_replicas(placement, 30, "0+2");
	assert_replicas(placement, 31, "0");
	struct slice key = SLICE_EMPTY;
	const node_id owners[] = {0, 1, 0, 0};
	for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
		assert_int_equal(placement_range(placement, &arena, key, &key)->nodes[0],
				 owners[i]);
	assert_true(slice_is_null(key));
	placement_unref(placement);
	assert_true(placement_would_change(ring, simple(&arena, "2"), ring, simple(&arena, "1")));
	assert_false(placement_would_change(ring, simple(&arena, "2"), ring, simple(&arena, "3")));
}

TEST(acceptors_are_odd_in_number_and_spread_out)
{
	const char *places[] = {"e1", "e1", "e1", "e2", "e1", "w1", "w1"};
	const size_t counts[] = {1, 1, 3, 3, 5, 5, 5};
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		SCOPED(ring_release) const struct ring *ring = ring_of(places, i + 1);
		assert_int_equal(ring->acceptor_count, counts[i]);
	}
	SCOPED(ring_release) const struct ring *ring = ring_of(places, ARRAY_SIZE(places));
	assert_memory_equal(ring->acceptors, ((node_id[]){0, 5, 3, 6, 1}), sizeof(ring->acceptors));
}

/* How far any member's share of the ring is from the mean, as a part of that. */
static double
unevenness(const struct ring *ring, struct option_map replication)
{
	const struct placement *placement = placement_new(ring, replication, ring, replication);
	double shares[64] = {0}, total = 0, worst = 0;
	for (size_t i = 0; i < ring->token_count; i++) {
		const struct ring_token *end = &ring->tokens[i];
		uint64_t width = end->prefix - ring->tokens[(i ? i : ring->token_count) - 1].prefix;
		if (ring->partitioner == PARTITIONER_RANDOM)
			width <<= 1;
		assert_true(width > 0);
		const struct replica_set *set = placement_replicas(placement, end->token);
		for (size_t j = 0; j < set->count; j++) {
			shares[set->nodes[j]] += (double)width;
			total += (double)width;
		}
	}
	placement_unref(placement);
	for (size_t node = 0; node < ring->member_count; node++)
		worst = fmax(worst, fabs(shares[node] / total * (double)ring->member_count - 1));
	return worst;
}

TEST(allocated_tokens_give_even_shares)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct prng prng = {1};
	for (int partitioner = 0; partitioner <= PARTITIONER_BYTE_ORDERED; partitioner++) {
		const struct ring *ring = ring_new(partitioner, NULL, 0);
		unsigned racks = partitioner == PARTITIONER_RANDOM ? 3 : 1;
		for (size_t node = 0; node < (partitioner ? 12U : 48U); node++) {
			struct member member = {.state = MEMBER_NORMAL,
						.datacenter = "e",
						.rack = arena_printf(&arena, "%zu", node % racks)};
			tokens_allocate(&arena, ring, &member, 16, prng_next(&prng));
			const struct ring *next = ring_with(ring, node, &member);
			ring_unref(ring);
			ring = next;
			double alone = unevenness(ring, simple(&arena, "1"));
			double three = unevenness(ring, by_datacenter(&arena, "3", NULL));
			if (node + 1 == 6 || node + 1 == 12 || node + 1 == 48)
				print_message("%zu nodes, %u racks: %.1f%% from even at RF 1, "
					      "%.1f%% at RF 3\n",
					      node + 1, racks, 100 * alone, 100 * three);
			assert_true(alone < 0.1 && ((node + 1) % racks != 0 || three < 0.1));
		}
		ring_unref(ring);
	}
}

TEST(snitches_locate_the_node)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct slice file = SLICE_LITERAL("# dc=old\r\ndc_suffix=x\n dc = us-east \r\nrack:b");
	struct cluster_config config = {0};
	assert_ok(snitch_locate(&arena, NULL, file, &config));
	assert_string_equal(config.datacenter, "us-east");
	assert_string_equal(config.rack, "b");

	config = (struct cluster_config){.rack = "given"};
	assert_ok(
		snitch_locate(&arena, "org.apache.cassandra.locator.SimpleSnitch", file, &config));
	assert_string_equal(config.datacenter, "datacenter1");
	assert_string_equal(config.rack, "given");

	config = (struct cluster_config){.listen = {{10, 20, 30, 40}, 4}};
	assert_ok(snitch_locate(&arena, "RackInferringSnitch", SLICE_NULL, &config));
	assert_string_equal(config.datacenter, "20");
	assert_string_equal(config.rack, "30");

	config = (struct cluster_config){0};
	assert_error(snitch_locate(&arena, "Ec2Snitch", file, &config), ERROR_CONFIG, "--dc");
	assert_error(snitch_locate(&arena, NULL, SLICE_LITERAL("dc=a"), &config), ERROR_CONFIG,
		     "rack=NAME");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strategies_walk_the_ring),
		cmocka_unit_test(future_replicas_are_pending_and_ranges_cover_the_ring),
		cmocka_unit_test(acceptors_are_odd_in_number_and_spread_out),
		cmocka_unit_test(allocated_tokens_give_even_shares),
		cmocka_unit_test(snitches_locate_the_node),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
