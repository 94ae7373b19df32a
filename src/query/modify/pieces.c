#include "query/modify/pieces.h"

#include "base/sort.h"

enum {
	BUCKETS = UINT8_MAX + 1,
	DEALT_PIECES_MIN = 16,
};

static int
compare_partitions(const struct piece *a, const struct piece *b)
{
	const struct table *left = a->change->modify->table, *right = b->change->modify->table;
	int order =
		left == right ? 0 : slice_compare(uuid_slice(&left->id), uuid_slice(&right->id));
	return order ? order : slice_compare(a->partition, b->partition);
}

/* The changes lie in one array, in the order of their statements. */
static int
compare_pieces(const void *a, const void *b)
{
	const struct piece *left = a, *right = b;
	int order = compare_partitions(left, right);
	return order ? order : COMPARE(left->change, right->change);
}

static void
sort(struct piece *items, size_t count)
{
	sort_unless_sorted(items, count, sizeof(*items), compare_pieces);
}

/* The first byte of a token is as good as random, so it leaves few pieces to be compared. */
static struct piece *
deal_and_sort(struct arena *arena, const struct piece *items, size_t count)
{
	uint32_t places[BUCKETS + 1] = {0};
	for (size_t i = 0; i < count; i++)
		places[items[i].partition.ptr[0] + 1]++;
	for (size_t bucket = 1; bucket < BUCKETS; bucket++)
		places[bucket] += places[bucket - 1];
	struct piece *dealt = arena_alloc(arena, count * sizeof(*dealt));
	for (size_t i = 0; i < count; i++)
		dealt[places[items[i].partition.ptr[0]]++] = items[i];
	for (size_t start = 0, end; start < count; start = end) {
		end = places[dealt[start].partition.ptr[0]];
		sort(dealt + start, end - start);
	}
	return dealt;
}

struct pieces
pieces_of(struct arena *arena, const struct change *changes, size_t count)
{
	size_t total = 0;
	bool has_one_table = true;
	for (size_t i = 0; i < count; i++) {
		total += changes[i].partitions.count;
		has_one_table &= changes[i].modify->table == changes->modify->table;
	}
	struct piece *items = arena_alloc(arena, total * sizeof(*items)), *next = items;
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < changes[i].partitions.count; j++)
			*next++ = (struct piece){&changes[i], changes[i].partitions.items[j]};
	if (has_one_table && total >= DEALT_PIECES_MIN)
		items = deal_and_sort(arena, items, total);
	else
		sort(items, total);
	return (struct pieces){items, total};
}

struct pieces
pieces_take_partition(struct pieces *pieces)
{
	struct pieces taken = {pieces->items, 1};
	while (taken.count < pieces->count &&
	       compare_partitions(taken.items, &taken.items[taken.count]) == 0)
		taken.count++;
	*pieces = (struct pieces){taken.items + taken.count, pieces->count - taken.count};
	return taken;
}
