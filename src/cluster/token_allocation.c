#include "cluster/token_allocation.h"

#include <math.h>

#include "base/vec.h"

enum {
	USUAL_REPLICAS = 3,
	CUTS_PER_GAP = 8,
	/* For all of a node's tokens. Large rings try fewer, and even out by their numbers. */
	GAPS_TRIED_MAX = 1 << 14,
};

/* A token as a fraction of 2^64 of the way round. */
struct point {
	uint64_t at;
	node_id node;
};

/* The members that share a load, and the points of theirs. */
struct circle {
	VEC(struct point) points; /* Ascending. */
	size_t node_count;	  /* With the newcomer. */
};

/* How a circle is shared out under some number of replicas. */
struct load {
	const struct circle *circle;
	size_t replicas;
	double *shares; /* By node. */
};

struct allocation {
	struct arena *arena;
	const struct ring *ring;
	node_id newcomer;
	struct circle datacenter;
	struct circle rack;
	VEC(struct load) loads;
	double progress; /* The part of its tokens that the newcomer has, with the one in hand. */
};

/* Random's tokens have 127 bits. */
static unsigned
unused_bits(enum partitioner partitioner)
{
	return partitioner == PARTITIONER_RANDOM;
}

static struct slice
token_at(struct arena *arena, enum partitioner partitioner, uint64_t at)
{
	size_t width = MAX(partitioner_prefix_size(partitioner), sizeof(at));
	uint8_t *bytes = arena_calloc(arena, width, 1);
	store_be64(bytes, at >> unused_bits(partitioner));
	return slice_of(bytes, width);
}

static void
circle_insert(struct arena *arena, struct circle *circle, struct point point)
{
	vec_push(arena, &circle->points, point);
	struct point *points = circle->points.items;
	size_t index = circle->points.count - 1;
	for (; index > 0 && points[index - 1].at > point.at; index--)
		points[index] = points[index - 1];
	points[index] = point;
}

/* The length of the range that ends at point @index. */
static uint64_t
gap_before(const struct circle *circle, size_t index)
{
	size_t count = circle->points.count;
	uint64_t gap = circle->points.items[index].at -
		       circle->points.items[(index + count - 1) % count].at;
	return count > 1 ? gap : UINT64_MAX;
}

/* The first point at or after @at, going round. */
static size_t
circle_search(const struct circle *circle, uint64_t at)
{
	size_t low = 0, high = circle->points.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (circle->points.items[middle].at < at)
			low = middle + 1;
		else
			high = middle;
	}
	return low < circle->points.count ? low : 0;
}

struct owners {
	node_id nodes[USUAL_REPLICAS];
	size_t count;
};

static bool
owners_have(const struct owners *owners, node_id node)
{
	for (size_t i = 0; i < owners->count; i++)
		if (owners->nodes[i] == node)
			return true;
	return false;
}

static void
owners_add(struct owners *owners, node_id node)
{
	if (!owners_have(owners, node))
		owners->nodes[owners->count++] = node;
}

/* Of the range that ends at point @index. */
static struct owners
owners_of(const struct load *load, size_t index)
{
	const struct circle *circle = load->circle;
	struct owners owners = {0};
	for (; owners.count < load->replicas; index = (index + 1) % circle->points.count)
		owners_add(&owners, circle->points.items[index].node);
	return owners;
}

static void
add_load(struct allocation *allocation, const struct circle *circle, size_t replicas)
{
	if (circle->node_count <= replicas)
		return;
	struct load load = {circle, replicas,
			    arena_array(allocation->arena, double, allocation->newcomer + 1U)};
	for (size_t i = 0; i < circle->points.count; i++) {
		struct owners owners = owners_of(&load, i);
		for (size_t j = 0; j < replicas; j++)
			load.shares[owners.nodes[j]] += (double)gap_before(circle, i) * 0x1p-64;
	}
	vec_push(allocation->arena, &allocation->loads, load);
}

/* Returns how much that adds to the sum of the squared, relative errors of the shares. */
static double
change_share(const struct allocation *allocation, struct load *load, node_id node, double change)
{
	double fair = (double)load->replicas /
		      ((double)load->circle->node_count - 1 + allocation->progress);
	double before = load->shares[node] / fair -
			(node == allocation->newcomer ? allocation->progress : 1);
	double after = before + change / fair;
	load->shares[node] += change;
	return after * after - before * before;
}

/*
 * Give the newcomer what a point at @at would, or with a @sign of -1 give it back. It displaces the
 * last owner of the part of the gap before it, and of each earlier range whose walk gets that far.
 */
static double
shift_load(const struct allocation *allocation, struct load *load, uint64_t at, double sign)
{
	const struct circle *circle = load->circle;
	size_t count = circle->points.count, index = circle_search(circle, at);
	uint64_t length = at - circle->points.items[(index + count - 1) % count].at;
	double score = 0;
	for (struct owners passed = {0};
	     passed.count < load->replicas && !owners_have(&passed, allocation->newcomer);) {
		struct owners owners = owners_of(load, index);
		double share = sign * (double)length * 0x1p-64;
		if (!owners_have(&owners, allocation->newcomer))
			score += change_share(allocation, load, owners.nodes[owners.count - 1],
					      -share) +
				 change_share(allocation, load, allocation->newcomer, share);
		index = (index + count - 1) % count;
		length = gap_before(circle, index);
		owners_add(&passed, circle->points.items[index].node);
	}
	return score;
}

static double
shift_loads(const struct allocation *allocation, uint64_t at, double sign)
{
	double score = 0;
	vec_for_each(load, &allocation->loads)
		score += shift_load(allocation, load, at, sign);
	return score;
}

/* Among every @stride'th gap from @first. */
static uint64_t
best_point(const struct allocation *allocation, size_t first, size_t stride)
{
	const struct circle *circle = &allocation->datacenter;
	uint64_t best = 0;
	double lowest = INFINITY;
	for (size_t index = first; index < circle->points.count; index += stride) {
		uint64_t end = circle->points.items[index].at, gap = gap_before(circle, index);
		for (uint64_t cut = 1; cut < CUTS_PER_GAP && gap >= CUTS_PER_GAP; cut++) {
			uint64_t at = end - gap / CUTS_PER_GAP * cut;
			double score = shift_loads(allocation, at, 1);
			shift_loads(allocation, at, -1);
			if (score < lowest) {
				best = at;
				lowest = score;
			}
		}
	}
	return best;
}

/* Step past the lowest token, which Murmur3 reserves, and those of other data centres. */
static uint64_t
unused_point(const struct allocation *allocation, uint64_t at)
{
	const struct ring *ring = allocation->ring;
	for (;; at += 2) {
		struct slice token = token_at(allocation->arena, ring->partitioner, at);
		size_t index = ring_search(ring, token);
		if (at > 1 &&
		    (index == ring->token_count || !slice_equal(ring->tokens[index].token, token)))
			return at;
	}
}

static void
gather_neighbours(struct allocation *allocation, const struct member *member)
{
	const struct ring *ring = allocation->ring;
	bool *counted = arena_array(allocation->arena, bool, ring->member_count);
	for (size_t i = 0; i < ring->token_count; i++) {
		struct point point = {ring->tokens[i].prefix << unused_bits(ring->partitioner),
				      ring->tokens[i].node};
		const struct member *owner = &ring->members[point.node];
		if (strcmp(owner->datacenter, member->datacenter) != 0)
			continue;
		circle_insert(allocation->arena, &allocation->datacenter, point);
		allocation->datacenter.node_count += !counted[point.node];
		if (strcmp(owner->rack, member->rack) == 0) {
			circle_insert(allocation->arena, &allocation->rack, point);
			allocation->rack.node_count += !counted[point.node];
		}
		counted[point.node] = true;
	}
}

void
tokens_allocate(struct arena *arena, const struct ring *ring, struct member *member, size_t count,
		uint64_t seed)
{
	ASSERT(count > 0);
	struct allocation allocation = {arena, ring, (node_id)ring->member_count,
					.datacenter.node_count = 1, .rack.node_count = 1};
	gather_neighbours(&allocation, member);
	add_load(&allocation, &allocation.datacenter, 1);
	add_load(&allocation, &allocation.datacenter, USUAL_REPLICAS);
	if (allocation.rack.node_count < allocation.datacenter.node_count)
		add_load(&allocation, &allocation.rack, 1);
	size_t stride = 1 + allocation.datacenter.points.count * count / GAPS_TRIED_MAX;
	for (size_t i = 0; i < count; i++) {
		allocation.progress = (double)(i + 1) / (double)count;
		uint64_t at = allocation.datacenter.node_count == 1
				      ? seed + UINT64_MAX / count * i
				      : best_point(&allocation, i % stride, stride);
		struct point point = {unused_point(&allocation, at), allocation.newcomer};
		shift_loads(&allocation, point.at, 1);
		circle_insert(arena, &allocation.datacenter, point);
		circle_insert(arena, &allocation.rack, point);
	}
	struct slice *tokens = arena_array(arena, struct slice, count);
	member->tokens = tokens;
	member->token_count = count;
	vec_for_each(point, &allocation.rack.points)
		if (point->node == allocation.newcomer)
			*tokens++ = token_at(arena, ring->partitioner, point->at);
}
