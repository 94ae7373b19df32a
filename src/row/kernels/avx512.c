/* avx512.c: the kernels for AVX-512 with VNNI. */
#include "row/kernels/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vnni")))

/* The instruction wants one side unsigned, so each code is raised by 128. */
TARGET static inline __m512i
add_block(__m512i sum, __m512i query, const int8_t *code)
{
	__m512i raised = _mm512_xor_si512(_mm512_loadu_si512(code), _mm512_set1_epi8(INT8_MIN));
	return _mm512_dpbusd_epi32(sum, raised, query);
}

TARGET static inline __m128i
totals(__m512i a, __m512i b, __m512i c, __m512i d)
{
	__m512i ab = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
	__m512i cd = _mm512_add_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
	__m512i all =
		_mm512_add_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
	__m256i half =
		_mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64(all, 1));
	return _mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
}

TARGET static void
dots(const int8_t *query, const int8_t *const *codes, size_t count, size_t bytes, int32_t *out)
{
	__m512i raise = _mm512_setzero_si512();
	for (size_t at = 0; at < bytes; at += CODE_BLOCK)
		raise = _mm512_dpbusd_epi32(raise, _mm512_set1_epi8(INT8_MIN),
					    _mm512_loadu_si512(query + at));
	__m512i start = _mm512_sub_epi32(_mm512_setzero_si512(), raise);
	for (size_t i = 0, last = count - 1; i < count; i += 4) {
		const int8_t *four[] = {codes[i], codes[MIN(i + 1, last)], codes[MIN(i + 2, last)],
					codes[MIN(i + 3, last)]};
		__m512i a = start, b = start, c = start, d = start;
		for (size_t at = 0; at < bytes; at += CODE_BLOCK) {
			__m512i block = _mm512_loadu_si512(query + at);
			a = add_block(a, block, four[0] + at);
			b = add_block(b, block, four[1] + at);
			c = add_block(c, block, four[2] + at);
			d = add_block(d, block, four[3] + at);
		}
		if (count - i >= 4)
			_mm_storeu_si128((void *)(out + i), totals(a, b, c, d));
		else
			_mm512_mask_storeu_epi32(out + i, (__mmask16)((1U << (count - i)) - 1),
						 _mm512_zextsi128_si512(totals(a, b, c, d)));
	}
}

TARGET static inline __m512d
load_eight(const uint8_t *floats)
{
	__m256i swap = _mm256_broadcastsi128_si256(
		_mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12));
	__m256i bits = _mm256_shuffle_epi8(_mm256_loadu_si256((const void *)floats), swap);
	return _mm512_cvtps_pd(_mm256_castsi256_ps(bits));
}

TARGET static void
add(const uint8_t *a, const uint8_t *b, size_t count, struct lane_sums *sums)
{
	__m512d ab = _mm512_loadu_pd(sums->ab), aa = _mm512_loadu_pd(sums->aa);
	__m512d bb = _mm512_loadu_pd(sums->bb), apart = _mm512_loadu_pd(sums->apart);
	for (size_t at = 0; at < count * sizeof(float); at += SUM_LANES * sizeof(float)) {
		__m512d x = load_eight(a + at), y = load_eight(b + at), gap = _mm512_sub_pd(x, y);
		ab = _mm512_fmadd_pd(x, y, ab);
		aa = _mm512_fmadd_pd(x, x, aa);
		bb = _mm512_fmadd_pd(y, y, bb);
		apart = _mm512_fmadd_pd(gap, gap, apart);
	}
	_mm512_storeu_pd(sums->ab, ab);
	_mm512_storeu_pd(sums->aa, aa);
	_mm512_storeu_pd(sums->bb, bb);
	_mm512_storeu_pd(sums->apart, apart);
}

const struct kernels kernels_avx512 = {"AVX-512", dots, add};
#endif
