/* avx2.c: the kernels for AVX2 with FMA. */
#include "row/kernels/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))

/* The instruction wants one side unsigned, so the code takes the query's signs. */
TARGET static inline __m256i
add_block(__m256i sum, __m256i query, const int8_t *code)
{
	__m256i with_signs = _mm256_sign_epi8(_mm256_loadu_si256((const void *)code), query);
	__m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(query), with_signs);
	return _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

TARGET static void
dots(const int8_t *query, const int8_t *const *codes, size_t count, size_t bytes, int32_t *out)
{
	for (size_t i = 0; i < count; i += 2) {
		size_t other = MIN(i + 1, count - 1);
		__m256i a = _mm256_setzero_si256(), b = a;
		for (size_t at = 0; at < bytes; at += sizeof(__m256i)) {
			__m256i block = _mm256_loadu_si256((const void *)(query + at));
			a = add_block(a, block, codes[i] + at);
			b = add_block(b, block, codes[other] + at);
		}
		__m256i both = _mm256_hadd_epi32(a, b);
		__m128i half = _mm_add_epi32(_mm256_castsi256_si128(both),
					     _mm256_extracti128_si256(both, 1));
		half = _mm_hadd_epi32(half, half);
		out[i] = _mm_cvtsi128_si32(half);
		out[other] = _mm_extract_epi32(half, 1);
	}
}

TARGET static inline __m256d
load_four(const uint8_t *floats)
{
	__m128i swap = _mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
	__m128i bits = _mm_shuffle_epi8(_mm_loadu_si128((const void *)floats), swap);
	return _mm256_cvtps_pd(_mm_castsi128_ps(bits));
}

TARGET static void
add(const uint8_t *a, const uint8_t *b, size_t count, struct lane_sums *sums)
{
	for (size_t lane = 0; lane < SUM_LANES; lane += 4) {
		__m256d ab = _mm256_loadu_pd(sums->ab + lane),
			aa = _mm256_loadu_pd(sums->aa + lane);
		__m256d bb = _mm256_loadu_pd(sums->bb + lane);
		__m256d apart = _mm256_loadu_pd(sums->apart + lane);
		for (size_t at = lane; at < count; at += SUM_LANES) {
			__m256d x = load_four(a + at * sizeof(float));
			__m256d y = load_four(b + at * sizeof(float)), gap = _mm256_sub_pd(x, y);
			ab = _mm256_fmadd_pd(x, y, ab);
			aa = _mm256_fmadd_pd(x, x, aa);
			bb = _mm256_fmadd_pd(y, y, bb);
			apart = _mm256_fmadd_pd(gap, gap, apart);
		}
		_mm256_storeu_pd(sums->ab + lane, ab);
		_mm256_storeu_pd(sums->aa + lane, aa);
		_mm256_storeu_pd(sums->bb + lane, bb);
		_mm256_storeu_pd(sums->apart + lane, apart);
	}
}

const struct kernels kernels_avx2 = {"AVX2", dots, add};
#endif
