#include "storage/index/vectors/code.h"

#include <float.h>

enum {
	CODE_MAX = 127,
	LANES = 16, /* Loops of a fixed length are vectorised. */
	INSERTION_SORT_MAX = 48,
};

/* Anything smaller is rounded away, so that a scale's inverse is finite. */
#define LARGEST_MIN 1e-30F

void
point_of_vector(enum similarity similarity, struct slice vector, float *point)
{
	size_t dimension = vector.len / sizeof(float);
	double factor = 0.5;
	if (similarity == SIMILARITY_COSINE)
		factor /= sqrt(vector_sums_of(kernels_fastest(), vector, vector).aa);
	for (size_t i = 0; i < dimension; i++)
		point[i] = (float)(factor * vector_element(vector.ptr, i));
	memset(point + dimension, 0, (code_bytes_of(dimension) - dimension) * sizeof(float));
}

float
weight_of_vector(enum similarity similarity, struct slice vector)
{
	if (similarity != SIMILARITY_DOT_PRODUCT)
		return 1;
	double length = sqrt(vector_sums_of(kernels_fastest(), vector, vector).aa);
	return (float)(1 / MAX(length, FLT_MIN));
}

static inline void
subtract(const float *point, const float *centre, size_t at, float *restrict rest)
{
	static const float origin[LANES];
	const float *from = centre != NULL ? centre + at : origin;
	for (size_t i = 0; i < LANES; i++)
		rest[i] = point[at + i] - from[i];
}

void
code_of_point(const float *point, const float *centre, size_t code_bytes, int8_t *code,
	      struct node *node)
{
	float rest[LANES], most[LANES] = {0}, largest = LARGEST_MIN;
	for (size_t at = 0; at < code_bytes; at += LANES) {
		subtract(point, centre, at, rest);
		for (size_t i = 0; i < LANES; i++)
			most[i] = fabsf(rest[i]) > most[i] ? fabsf(rest[i]) : most[i];
	}
	for (size_t i = 0; i < LANES; i++)
		largest = MAX(largest, most[i]);
	float factor = CODE_MAX / largest;
	for (size_t at = 0; at < code_bytes; at += LANES) {
		subtract(point, centre, at, rest);
		for (size_t i = 0; i < LANES; i++)
			code[at + i] = (int8_t)((int32_t)(rest[i] * factor + 128.5F) - 128);
	}
	int32_t norm;
	kernels_fastest()->dots(code, &(const int8_t *){code}, 1, code_bytes, &norm);
	node->scale = 2 / factor;
	node->norm = (uint32_t)norm;
}

/*
 * Rounding moves each element by up to half a step. That shifts a target with a vector of length
 * 1 by at most half the root of the dimension, and evenly spread errors shift it by 0.29 steps on
 * average. So a caution of 1 is certain up to four dimensions, and beyond that all but certain.
 */
struct probe
probe_of_search(struct arena *arena, const struct search *search, const float *point,
		const float *centre)
{
	const struct ordering *ordering = &search->ordering;
	enum similarity similarity = ordering->source.index->vectors.similarity;
	size_t dimension = ordering->source.column->type->dimension;
	bool is_product = similarity == SIMILARITY_DOT_PRODUCT;
	int8_t *code = arena_alloc(arena, code_bytes_of(dimension));
	struct node node = {0};
	code_of_point(point, is_product ? NULL : centre, code_bytes_of(dimension), code, &node);

	struct probe probe = probe_of_node(code, &node);
	probe.is_query = true;
	probe.is_product = is_product;
	probe.dimension = (double)dimension;
	probe.caution = 1.001 * (ordering->depth == READ_NO_LIMIT ? sqrt(probe.dimension) / 2 : 1);
	probe.rounding = similarity == SIMILARITY_COSINE ? 2 * FLT_EPSILON : 0;
	for (size_t i = 0; is_product && i < dimension; i++) {
		double part = 8.0 * point[i] * centre[i];
		probe.offset -= part;
		probe.rounding += fabs(part) * (4 * VECTOR_DIMENSION_MAX * DBL_EPSILON);
	}
	struct reader term = reader_of(entry_parse(search->after).term);
	probe.floor = reader_be64(&term);
	return probe;
}

static int
compare_marks(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void
marks_sort(uint64_t *marks, size_t count)
{
	if (count > INSERTION_SORT_MAX) {
		qsort(marks, count, sizeof(*marks), compare_marks);
		return;
	}
	for (size_t i = 1; i < count; i++) {
		uint64_t mark = marks[i];
		size_t at = i;
		for (; at > 0 && mark < marks[at - 1]; at--)
			marks[at] = marks[at - 1];
		marks[at] = mark;
	}
}
