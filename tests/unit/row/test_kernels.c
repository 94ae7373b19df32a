#include <float.h>
#include <math.h>

#include "base/buffer.h"
#include "base/prng.h"
#include "row/kernels/kernels.h"
#include "support/check.h"

enum {
	CODES_MAX = 11,
	UNTOUCHED = 0x5eed,
};

static void
check_dots(const struct kernels *kernels, struct prng *prng, size_t bytes, size_t count)
{
	SCOPED(arena_free) struct arena arena = {0};
	const int8_t *codes[CODES_MAX + 1];
	for (size_t i = 0; i <= count; i++) {
		int8_t *code = (int8_t *)arena_alloc(&arena, bytes + i) + i;
		int extreme = (int)prng_below(prng, 3) - 1;
		for (size_t at = 0; at < bytes; at++)
			code[at] = (int8_t)(extreme ? 127 * extreme
						    : (int)prng_below(prng, 255) - 127);
		codes[i] = code;
	}
	int32_t found[CODES_MAX + 1], expected[CODES_MAX];
	found[count] = UNTOUCHED;
	kernels->dots(codes[count], codes, count, bytes, found);
	kernels_scalar.dots(codes[count], codes, count, bytes, expected);
	assert_memory_equal(found, expected, count * sizeof(*found));
	assert_int_equal(found[count], UNTOUCHED);
}

TEST(each_set_gives_the_scalar_dot_products_of_codes)
{
	const struct kernels *sets[KERNEL_SETS_MAX];
	struct prng prng = {1};
	for (size_t set = kernels_supported(sets); set-- > 1;) {
		print_message("%s\n", sets[set]->name);
		for (size_t round = 0; round < 200; round++)
			check_dots(sets[set], &prng, CODE_BLOCK * (1 + prng_below(&prng, 7)),
				   1 + round % CODES_MAX);
		check_dots(sets[set], &prng, 1 << 16, CODES_MAX);
	}
}

static struct slice
vector_of(struct arena *arena, const float *elements, size_t count)
{
	struct buffer vector = buffer_in(arena);
	buffer_put_u8(&vector, 0); /* Values in rows are not aligned. */
	for (size_t i = 0; i < count; i++) {
		uint32_t bits;
		memcpy(&bits, &elements[i], sizeof(bits));
		buffer_put_be32(&vector, bits);
	}
	return slice_skip(buffer_slice(&vector), 1);
}

static struct slice
random_vector(struct arena *arena, struct prng *prng, size_t count, int exponents)
{
	float *elements = arena_array(arena, float, count);
	for (size_t i = 0; i < count; i++)
		elements[i] = ldexpf((float)(int32_t)prng_next(prng),
				     96 - (int)prng_below(prng, (uint64_t)exponents));
	return vector_of(arena, elements, count);
}

TEST(each_set_gives_the_scalar_sums_to_the_bit)
{
	const struct kernels *sets[KERNEL_SETS_MAX];
	struct prng prng = {2};
	for (size_t count = 1; count < 400; count++) {
		SCOPED(arena_free) struct arena arena = {0};
		int exponents = count % 3 ? 12 : 280;
		struct slice a = random_vector(&arena, &prng, count, exponents);
		struct slice b = random_vector(&arena, &prng, count, exponents);
		struct vector_sums expected = vector_sums_of(&kernels_scalar, a, b);
		assert_true(isfinite(expected.apart) && isfinite(expected.aa * expected.bb));
		for (size_t set = kernels_supported(sets); set-- > 1;) {
			struct vector_sums found = vector_sums_of(sets[set], a, b);
			assert_memory_equal(&found, &expected, sizeof(found));
		}
	}
}

TEST(the_sums_are_right_and_show_any_element_that_is_not_finite)
{
	SCOPED(arena_free) struct arena arena = {0};
	float up[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11},
	      ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1};
	const struct kernels *sets[KERNEL_SETS_MAX];
	for (size_t set = kernels_supported(sets); set-- > 0;) {
		struct slice b = vector_of(&arena, ones, 11);
		struct vector_sums sums = vector_sums_of(sets[set], vector_of(&arena, up, 11), b);
		assert_true(sums.ab == 44 && sums.aa == 506 && sums.bb == 11 && sums.apart == 429);
		for (size_t at = 0; at < 11; at++) {
			float odd[11] = {0};
			odd[at] = at % 2 ? NAN : -INFINITY;
			assert_false(isfinite(
				vector_sums_of(sets[set], vector_of(&arena, odd, 11), b).aa));
			odd[at] = FLT_TRUE_MIN;
			assert_true(vector_sums_of(sets[set], vector_of(&arena, odd, 11), b).aa >
				    0);
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_set_gives_the_scalar_dot_products_of_codes),
		cmocka_unit_test(each_set_gives_the_scalar_sums_to_the_bit),
		cmocka_unit_test(the_sums_are_right_and_show_any_element_that_is_not_finite),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
