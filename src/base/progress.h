/* progress.h: how far a long job has come. Any core may advance it while another looks. */
#pragma once
#include <stdatomic.h>

#include "base/base.h"

/** Zeroed, nothing is known. The functions ignore NULL. */
struct progress {
	_Atomic uint64_t done;
	_Atomic uint64_t total;
};

static inline void
progress_expect(struct progress *progress, uint64_t more)
{
	if (progress != NULL)
		atomic_fetch_add_explicit(&progress->total, more, memory_order_relaxed);
}

static inline void
progress_advance(struct progress *progress, uint64_t done)
{
	if (progress != NULL)
		atomic_fetch_add_explicit(&progress->done, done, memory_order_relaxed);
}
