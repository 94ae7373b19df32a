/*
 * sampling.h: the store's hooks for activity.h. A table's first thousand reads and writes are all
 * measured, and after that one in 64, so that the others cost a decrement.
 */
#pragma once
#include "base/list.h"
#include "row/mutation.h"
#include "row/read.h"

struct store;
struct store_write;
struct table_store;

/** Zeroed, the next is due. */
struct sampler {
	uint32_t left;
	uint32_t gap;	 /* What left was set to. */
	uint64_t passed; /* By then. */
};

static inline bool
sampler_is_due(struct sampler *sampler)
{
	return unlikely(sampler->left-- == 0);
}

/** Part of a table_store. Zeroed, it is ready. */
struct sampling {
	struct sampler reads;
	struct sampler writes;
	size_t runs_opened; /* By the latest stream. */
	struct measurements *measurements;
};

void sampling_free(struct sampling *sampling);

/** A read or write that is being measured. Zeroed, it is none. */
struct sample {
	uint32_t weight;
	uint64_t started_at;
};

/* Call these when the sampler is due. */
struct sample sampling_begin_read(struct table_store *table, struct slice partition);
void sampling_begin_write(struct table_store *table, const struct mutation *mutation,
			  struct store_write *write);

/** For a read that is a sample, or met dead rows. */
void sampling_end_read(struct store *store, struct uuid table, struct sample sample, size_t runs,
		       uint32_t dead_rows);
/** For a write that is a sample. */
void sampling_end_write(struct store *store, const struct store_write *write);
