#include "cli/bench/pattern.h"

#include "base/bytes.h"
#include "base/prng.h"

static struct prng
generator_for(uint64_t key, uint64_t stamp, size_t size)
{
	struct prng prng = {key};
	prng.state = prng_next(&prng) ^ stamp;
	prng.state = prng_next(&prng) ^ size;
	return prng;
}

void
pattern_fill(uint8_t *out, size_t size, uint64_t key, uint64_t stamp)
{
	ASSERT(size >= PATTERN_BYTES_MIN);
	struct prng prng = generator_for(key, stamp, size);
	store_le64(out, stamp);
	size_t at = 8;
	for (; at + 8 <= size; at += 8)
		store_le64(out + at, prng_next(&prng));
	for (; at < size; at++)
		out[at] = (uint8_t)prng_next(&prng);
}

bool
pattern_check(struct slice value, uint64_t key, uint64_t *stamp)
{
	if (value.len < PATTERN_BYTES_MIN)
		return false;
	*stamp = load_le64(value.ptr);
	struct prng prng = generator_for(key, *stamp, value.len);
	uint64_t differences = 0;
	size_t at = 8;
	for (; at + 8 <= value.len; at += 8)
		differences |= load_le64(value.ptr + at) ^ prng_next(&prng);
	for (; at < value.len; at++)
		differences |= value.ptr[at] ^ (uint8_t)prng_next(&prng);
	return differences == 0;
}
