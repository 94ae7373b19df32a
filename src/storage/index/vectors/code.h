/*
 * code.h: a vector in a byte for each element, and what two such codes tell of their distance.
 *
 * A code is what is left of a vector, of length 1 under cosine, once a centre is taken from it:
 * the largest element becomes 127. So what all vectors have in common costs no precision.
 */
#pragma once
#include <math.h>

#include "row/kernels/kernels.h"
#include "row/search/nearest.h"

enum {
	NODE_BITS = 20,
	NODES_MAX = 1 << NODE_BITS,
	LINK_BYTES = 3,
};

#define NO_NODE UINT32_MAX

/** Follows its code, in memory as in files. */
struct node {
	float scale;   /* What 1 in the code stands for. */
	uint32_t norm; /* The code's dot target with itself. */
	float weight;  /* Under dot target, 1 / the vector's length; else 1. */
	uint32_t hash; /* Of the vector. */
	uint32_t twin; /* The next node with this code, which no link need lead to; or NO_NODE. */
	uint32_t link_count;
	uint8_t links[];
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files hold nodes as memory does");

static inline uint32_t
node_link(const struct node *node, size_t at)
{
	return load_le32(node->links + at * LINK_BYTES - 1) >> 8;
}

static inline void
node_set_link(struct node *node, size_t at, uint32_t to)
{
	memcpy(node->links + at * LINK_BYTES, &to, LINK_BYTES);
}

static inline size_t
code_bytes_of(size_t dimension)
{
	return align_up(dimension, CODE_BLOCK);
}

/*
 * A "point" is a vector as code_bytes_of() floats, each halved so that no difference overflows.
 * Centres are points.
 */

/** @vector is one that nearest_admits(). */
void point_of_vector(enum similarity similarity, struct slice vector, float *point);
/** The weight of a node for @vector. */
float weight_of_vector(enum similarity similarity, struct slice vector);
/** Make @code, and set the scale and norm of @node. A NULL @centre is the origin. */
void code_of_point(const float *point, const float *centre, size_t code_bytes, int8_t *code,
		   struct node *node);

/**
 * A mark is a node with its distance from a probe, as one number that orders by the distance:
 * the first 42 bits of a nearest_rank(), the node, and two flags.
 */
enum {
	MARK_EXPANDED = 1,
	MARK_GIVEN = 2, /* Also set on what lies before the probe's floor. */
	MARK_FLAG_BITS = 2,
};

#define NO_MARK UINT64_MAX

typedef VEC(uint64_t) mark_vec;

static inline uint64_t
mark_rank(uint64_t mark)
{
	return mark >> (NODE_BITS + MARK_FLAG_BITS) << (NODE_BITS + MARK_FLAG_BITS);
}

static inline uint32_t
mark_node(uint64_t mark)
{
	return (uint32_t)(mark >> MARK_FLAG_BITS) & (NODES_MAX - 1);
}

static inline uint64_t
mark_of(double distance, uint32_t node)
{
	return mark_rank(nearest_rank(distance)) | (uint64_t)node << MARK_FLAG_BITS;
}

void marks_sort(uint64_t *marks, size_t count);

/** What distances are measured from. Those from a query are lower bounds. */
struct probe {
	const int8_t *code;
	double scale;
	double norm; /* The squared length of what the code stands for. */
	double weight;

	bool is_query;
	bool is_product;
	double offset;	 /* The centre's part of a dot target's distance. */
	double rounding; /* What floats may have lost: of that, or else of each element. */
	double caution;	 /* How many times the codes' steps an error may be. */
	double dimension;
	uint64_t floor; /* A rank. */
};

static inline struct probe
probe_of_node(const int8_t *code, const struct node *node)
{
	double scale = node->scale;
	return (struct probe){code, scale, scale * scale * node->norm, node->weight};
}

/** For the nodes around @centre. @point is that of the search's vector. */
struct probe probe_of_search(struct arena *arena, const struct search *search, const float *point,
			     const float *centre);

/** About the distance that @node would have if it pointed just as the probe does. */
static inline double
probe_least_distance(const struct probe *probe, const struct node *node)
{
	return probe->is_product ? -2 * sqrt(probe->norm) / node->weight : 0;
}

/** The squared distance between what the two codes stand for, given their dot target. */
static inline double
probe_estimate(const struct probe *probe, const struct node *node, int32_t dot)
{
	double scale = node->scale;
	return probe->norm + scale * (scale * node->norm - 2 * probe->scale * dot);
}

/**
 * The distance by which nodes are linked. Under dot target the longest vectors are found most, yet
 * lie far from all others. So this is the distance after each x is moved to x / |x|², which brings
 * them together (Zhou, Tan, Xu and Li's Möbius graph).
 */
static inline double
probe_link_distance(const struct probe *probe, const struct node *node, int32_t dot)
{
	double weight = probe->weight * node->weight;
	return probe_estimate(probe, node, dot) * (weight * weight);
}

static inline uint64_t
probe_mark(const struct probe *probe, const struct node *node, int32_t dot, uint32_t id)
{
	if (!probe->is_query)
		return mark_of(probe_link_distance(probe, node, dot), id);
	double estimate, slack;
	if (probe->is_product) {
		double both = probe->scale * node->scale;
		estimate = probe->offset - 2 * both * dot;
		slack = 2 * probe->caution *
				(sqrt(probe->norm) * node->scale + sqrt(node->norm) * both) +
			probe->dimension * both / 2 + probe->rounding;
	} else {
		double steps = probe->scale + node->scale + probe->rounding;
		estimate = fabs(probe_estimate(probe, node, dot));
		slack = steps *
			(2 * probe->caution * sqrt(estimate) + probe->dimension * steps / 4);
	}
	return mark_of(estimate - slack, id) |
	       (nearest_rank(estimate + slack) < probe->floor ? MARK_GIVEN : 0);
}
