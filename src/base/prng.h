/* prng.h: repeatable pseudo-random numbers. Not for secrets. */
#pragma once
#include "base/base.h"

/** SplitMix64: any state is a seed. */
struct prng {
	uint64_t state;
};

static inline uint64_t
prng_next(struct prng *prng)
{
	uint64_t mixed = prng->state += 0x9e3779b97f4a7c15;
	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

/** In [0, @bound). */
static inline uint64_t
prng_below(struct prng *prng, uint64_t bound)
{
	return (uint64_t)((unsigned __int128)prng_next(prng) * bound >> 64);
}

static inline bool
prng_one_in(struct prng *prng, uint64_t times)
{
	return prng_below(prng, times) == 0;
}
