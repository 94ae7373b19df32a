#include "cluster/token_allocation.h"

#include "base/vec.h"

enum {
	USUAL_REPLICAS = 3,
	GAPS_TRIED_MAX = 48,
	/* Points visited in all. Large rings try fewer gaps, and even out by their numbers. */
	WORK_MAX = 8 << 20,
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

struct allocation {
	struct arena *arena;
	const struct ring *ring;
	node_id newcomer;
	struct circle datacenter;
	struct circle rack;
	double *shares;	 /* Scratch, by node. */
	double progress; /* The part of its tokens that the newcomer has with the one being tried.
			  */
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

static size_t
circle_insert(struct arena *arena, struct circle *circle, struct point point)
{
	vec_push(arena, &circle->points, point);
	struct point *points = circle->points.items;
	size_t index = circle->points.count - 1;
	for (; index > 0 && points[index - 1].at > point.at; index--)
		points[index] = points[index - 1];
	points[index] = point;
	return index;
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

/* The sum of the squared, relative errors of the nodes' shares. */
static double
unevenness(struct allocation *allocation, const struct circle *circle, size_t replicas)
{
	if (circle->node_count <= replicas)
		return 0;
	memset(allocation->shares, 0, (allocation->newcomer + 1U) * sizeof(double));
	size_t count = circle->points.count;
	for (size_t i = 0; i < count; i++) {
		node_id owners[USUAL_REPLICAS];
		double length = (double)gap_before(circle, i) * 0x1p-64;
		for (size_t found = 0, at = i; found < replicas; at = at + 1 < count ? at + 1 : 0) {
			node_id node = circle->points.items[at].node;
			if ((found > 0 && owners[0] == node) || (found > 1 && owners[1] == node))
				continue;
			owners[found++] = node;
			allocation->shares[node] += length;
		}
	}
	double fair = (double)replicas / ((double)circle->node_count - 1 + allocation->progress);
	double sum = 0;
	for (size_t node = 0; node <= allocation->newcomer; node++) {
		double due = node == allocation->newcomer ? allocation->progress : 1;
		double error = allocation->shares[node] / fair - due;
		sum += allocation->shares[node] > 0 ? error * error : 0;
	}
	return sum;
}

static double
try_point(struct allocation *allocation, uint64_t at)
{
	struct point point = {at, allocation->newcomer};
	size_t in_datacenter = circle_insert(allocation->arena, &allocation->datacenter, point);
	size_t in_rack = circle_insert(allocation->arena, &allocation->rack, point);
	double score = unevenness(allocation, &allocation->datacenter, 1) +
		       unevenness(allocation, &allocation->datacenter, USUAL_REPLICAS);
	if (allocation->rack.node_count < allocation->datacenter.node_count)
		score += unevenness(allocation, &allocation->rack, 1);
	vec_remove(&allocation->datacenter.points, in_datacenter);
	vec_remove(&allocation->rack.points, in_rack);
	return score;
}

/* The widest gap that comes after gap @last in the order of width and index. */
static size_t
next_widest_gap(const struct circle *circle, size_t last)
{
	uint64_t limit = last == SIZE_MAX ? 0 : gap_before(circle, last);
	size_t best = SIZE_MAX;
	uint64_t widest = 0;
	for (size_t i = 0; i < circle->points.count; i++) {
		uint64_t gap = gap_before(circle, i);
		bool is_later = last == SIZE_MAX || gap < limit || (gap == limit && i > last);
		if (is_later && (best == SIZE_MAX || gap > widest)) {
			best = i;
			widest = gap;
		}
	}
	return best;
}

static uint64_t
best_point(struct allocation *allocation, size_t gaps_tried)
{
	const struct circle *circle = &allocation->datacenter;
	uint64_t best = 0;
	double lowest = -1;
	size_t index = SIZE_MAX;
	for (size_t i = 0; i < MIN(gaps_tried, circle->points.count); i++) {
		index = next_widest_gap(circle, index);
		uint64_t end = circle->points.items[index].at, gap = gap_before(circle, index);
		for (uint64_t sixths = 2; sixths <= 4; sixths++) {
			uint64_t at = end - gap / 6 * sixths;
			double score = try_point(allocation, at);
			if (lowest < 0 || score < lowest) {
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
	allocation.shares = arena_array(arena, double, ring->member_count + 1);
	gather_neighbours(&allocation, member);
	size_t affordable = WORK_MAX / (count * (allocation.datacenter.points.count + count) * 12);
	size_t gaps_tried = MIN(affordable + 1, (size_t)GAPS_TRIED_MAX);
	for (size_t i = 0; i < count; i++) {
		allocation.progress = (double)(i + 1) / (double)count;
		uint64_t at = allocation.datacenter.node_count == 1
				      ? seed + UINT64_MAX / count * i
				      : best_point(&allocation, gaps_tried);
		struct point point = {unused_point(&allocation, at), allocation.newcomer};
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
