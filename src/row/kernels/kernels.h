/* kernels.h: the inner loops of vector search, for each instruction set. All give the same bits. */
#pragma once
#include "base/slice.h"

enum {
	CODE_BLOCK = 64,
	SUM_LANES = 8,
	KERNEL_SETS_MAX = 3,
};

/** Element i goes to lane i % SUM_LANES, by a fused multiply-add, so the rounding is fixed. */
struct lane_sums {
	double ab[SUM_LANES];
	double aa[SUM_LANES];
	double bb[SUM_LANES];
	double apart[SUM_LANES];
};

struct kernels {
	const char *name;
	/*
	 * The dot product of @query with each of @count codes. Each has @bytes, a multiple of
	 * CODE_BLOCK up to 65,536, of numbers from -127 to 127.
	 */
	void (*dots)(const int8_t *query, const int8_t *const *codes, size_t count, size_t bytes,
		     int32_t *dots);
	/* Add @count big-endian floats of each, a multiple of SUM_LANES. */
	void (*add)(const uint8_t *a, const uint8_t *b, size_t count, struct lane_sums *sums);
};

extern const struct kernels kernels_scalar, kernels_avx2, kernels_avx512, kernels_neon;

/** List those that this processor can run, from the scalar to the fastest. Returns how many. */
size_t kernels_supported(const struct kernels *sets[KERNEL_SETS_MAX]);
const struct kernels *kernels_fastest(void);

struct vector_sums {
	double ab;
	double aa;
	double bb;
	double apart; /* |a - b|² */
};

/** Of two vectors in wire form, of one length. Finite if their elements are. */
struct vector_sums vector_sums_of(const struct kernels *kernels, struct slice a, struct slice b);

static inline float
vector_element(const uint8_t *vector, size_t at)
{
	uint32_t bits;
	memcpy(&bits, vector + at * sizeof(float), sizeof(bits));
	bits = __builtin_bswap32(bits);
	float element;
	memcpy(&element, &bits, sizeof(element));
	return element;
}
