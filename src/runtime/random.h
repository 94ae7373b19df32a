/* random.h: this core's random numbers. The simulator derives them from its seed. */
#pragma once
#include "base/uuid.h"

/** Fast and predictable from its output: for jitter, sampling and choices. */
uint64_t random_u64(void);
/** In [0, @bound). */
uint64_t random_below(uint64_t bound);
/** Fit for secrets and identifiers. Buffered, so small requests are cheap. */
void random_bytes(void *out, size_t count);
/** Version 4. */
struct uuid random_uuid(void);
