/* neon.c: the kernels for AArch64. */
#include "row/kernels/kernels.h"

#if defined(__aarch64__)
#include <arm_neon.h>

/* Two products fit in 16 bits, as no number is -128. */
static inline int32x4_t
add_block(int32x4_t sum, const int8_t *query, const int8_t *code)
{
	int8x16_t x = vld1q_s8(query), y = vld1q_s8(code);
	return vpadalq_s16(sum, vmlal_high_s8(vmull_s8(vget_low_s8(x), vget_low_s8(y)), x, y));
}

static void
dots(const int8_t *query, const int8_t *const *codes, size_t count, size_t bytes, int32_t *out)
{
	for (size_t i = 0; i < count; i++) {
		int32x4_t a = vdupq_n_s32(0), b = a;
		for (size_t at = 0; at < bytes; at += 32) {
			a = add_block(a, query + at, codes[i] + at);
			b = add_block(b, query + at + 16, codes[i] + at + 16);
		}
		out[i] = vaddvq_s32(vaddq_s32(a, b));
	}
}

static inline float64x2_t
load_two(const uint8_t *floats)
{
	return vcvt_f64_f32(vreinterpret_f32_u8(vrev32_u8(vld1_u8(floats))));
}

static void
add(const uint8_t *a, const uint8_t *b, size_t count, struct lane_sums *sums)
{
	for (size_t lane = 0; lane < SUM_LANES; lane += 2) {
		float64x2_t ab = vld1q_f64(sums->ab + lane), aa = vld1q_f64(sums->aa + lane);
		float64x2_t bb = vld1q_f64(sums->bb + lane), apart = vld1q_f64(sums->apart + lane);
		for (size_t at = lane; at < count; at += SUM_LANES) {
			float64x2_t x = load_two(a + at * sizeof(float));
			float64x2_t y = load_two(b + at * sizeof(float)), gap = vsubq_f64(x, y);
			ab = vfmaq_f64(ab, x, y);
			aa = vfmaq_f64(aa, x, x);
			bb = vfmaq_f64(bb, y, y);
			apart = vfmaq_f64(apart, gap, gap);
		}
		vst1q_f64(sums->ab + lane, ab);
		vst1q_f64(sums->aa + lane, aa);
		vst1q_f64(sums->bb + lane, bb);
		vst1q_f64(sums->apart + lane, apart);
	}
}

const struct kernels kernels_neon = {"NEON", dots, add};
#endif
