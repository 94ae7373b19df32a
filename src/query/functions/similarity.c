/* similarity.c: how alike two float vectors are, scaled so that 1 is the same. */
#include <math.h>

#include "query/functions/family.h"

enum measure {
	COSINE,
	EUCLIDEAN,
	DOT_PRODUCT
};

static float
element(struct slice vector, size_t index)
{
	return (float)value_as_double(slice_of(vector.ptr + index * sizeof(float), sizeof(float)));
}

static struct error *
similarity(const struct call *call, struct slice *result)
{
	float product = 0;
	float distance = 0;
	float norms[2] = {0, 0};
	bool is_zero[2] = {true, true};
	for (size_t i = 0; i < call->function->parameters[0]->dimension; i++) {
		float pair[2] = {element(call->arguments[0], i), element(call->arguments[1], i)};
		product += pair[0] * pair[1];
		distance += (pair[0] - pair[1]) * (pair[0] - pair[1]);
		for (size_t side = 0; side < 2; side++) {
			norms[side] += pair[side] * pair[side];
			is_zero[side] &= pair[side] == 0;
		}
	}
	enum measure measure = call->function->variant;
	if (measure == COSINE && (is_zero[0] || is_zero[1]))
		return error_invalid(
			call->arena,
			"Function similarity_cosine doesn't support all-zero vectors.");
	if (measure == COSINE)
		product = (float)(product / sqrt((double)norms[0] * norms[1]));
	*result = value_of_float(call->arena,
				 measure == EUCLIDEAN ? 1 / (1 + distance) : (1 + product) / 2);
	return NULL;
}

static struct error *
check_dimensions(struct function *function, const struct type *receiver)
{
	(void)receiver;
	if (function->parameters[0]->dimension != function->parameters[1]->dimension)
		return error_invalid(function->site->arena,
				     "All arguments must have the same vector dimensions");
	return NULL;
}

#define SIMILARITY(name, measure)                                                                  \
	{                                                                                          \
		name, 0, measure, similarity, type_native(TYPE_FLOAT),                             \
			RULES(PARAMETER_FLOAT_VECTOR, PARAMETER_FLOAT_VECTOR),                     \
			.specialize = check_dimensions                                             \
	}

static const struct function functions[] = {
	SIMILARITY("similarity_cosine", COSINE),
	SIMILARITY("similarity_euclidean", EUCLIDEAN),
	SIMILARITY("similarity_dot_product", DOT_PRODUCT),
};

void
offer_similarities(struct overloads *overloads)
{
	overloads_offer(overloads, functions, ARRAY_SIZE(functions));
}
