#include "row/kernels/kernels.h"

#include <math.h>

static void
dots(const int8_t *query, const int8_t *const *codes, size_t count, size_t bytes, int32_t *out)
{
	for (size_t i = 0; i < count; i++) {
		int32_t sum = 0;
		for (size_t at = 0; at < bytes; at++)
			sum += query[at] * codes[i][at];
		out[i] = sum;
	}
}

static void
add(const uint8_t *a, const uint8_t *b, size_t count, struct lane_sums *sums)
{
	for (size_t at = 0; at < count; at++) {
		double x = vector_element(a, at), y = vector_element(b, at);
		size_t lane = at % SUM_LANES;
		sums->ab[lane] = fma(x, y, sums->ab[lane]);
		sums->aa[lane] = fma(x, x, sums->aa[lane]);
		sums->bb[lane] = fma(y, y, sums->bb[lane]);
		sums->apart[lane] = fma(x - y, x - y, sums->apart[lane]);
	}
}

const struct kernels kernels_scalar = {"scalar", dots, add};

size_t
kernels_supported(const struct kernels *sets[KERNEL_SETS_MAX])
{
	size_t count = 0;
	sets[count++] = &kernels_scalar;
#if defined(__x86_64__)
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
		sets[count++] = &kernels_avx2;
	if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni"))
		sets[count++] = &kernels_avx512;
#else
	sets[count++] = &kernels_neon; /* Every AArch64 processor that runs Linux has it. */
#endif
	return count;
}

const struct kernels *
kernels_fastest(void)
{
	const struct kernels *sets[KERNEL_SETS_MAX];
	return sets[kernels_supported(sets) - 1];
}

static double
total(const double *lanes)
{
	return ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
	       ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
}

struct vector_sums
vector_sums_of(const struct kernels *kernels, struct slice a, struct slice b)
{
	const size_t step = SUM_LANES * sizeof(float), whole = a.len - a.len % step;
	struct lane_sums sums = {0};
	kernels->add(a.ptr, b.ptr, whole / sizeof(float), &sums);
	if (whole < a.len) {
		uint8_t rest[2][SUM_LANES * sizeof(float)] = {0};
		memcpy(rest[0], a.ptr + whole, a.len - whole);
		memcpy(rest[1], b.ptr + whole, a.len - whole);
		kernels->add(rest[0], rest[1], SUM_LANES, &sums);
	}
	return (struct vector_sums){total(sums.ab), total(sums.aa), total(sums.bb),
				    total(sums.apart)};
}
