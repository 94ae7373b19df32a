/* contents.h: the bytes of a simulated file, as read back and as they lie on the disk. */
#pragma once
#include "base/prng.h"
#include "runtime/sim/sim.h"

/** Zeroed, it is empty. */
struct contents {
	VEC(struct page *) pages; /* NULL for zeros. */
	uint64_t size;
	uint64_t durable_size;
};

/** How much unsynced work gets through a power cut. */
enum survival {
	SURVIVAL_NONE,
	SURVIVAL_HALF,
	SURVIVAL_MOST,
	SURVIVAL_ALL,
};

enum survival survival_choose(struct prng *prng);
bool survival_spares(enum survival survival, struct prng *prng);

struct power_cut_losses {
	bool lost_writes;
	bool torn_writes; /* A file kept some unsynced sectors and lost others. */
	bool lost_names;
};

void contents_free(struct contents *contents);
/** The count of bytes read, or -EIO. */
int64_t contents_read(const struct contents *contents, uint64_t offset, uint8_t *out,
		      size_t length);
void contents_write(struct contents *contents, struct prng *prng, uint64_t offset,
		    struct slice bytes);
void contents_resize(struct contents *contents, struct prng *prng, uint64_t size);
/** Make the bytes from @start to @end durable. */
void contents_sync(struct contents *contents, uint64_t start, uint64_t end);
/** As on Linux: those bytes still read back, but no later sync writes them. */
void contents_fail_sync(struct contents *contents, uint64_t start, uint64_t end);
void contents_cut_power(struct contents *contents, struct prng *prng,
			struct power_cut_losses *losses);
void contents_damage(struct contents *contents, struct prng *prng, uint64_t offset,
		     enum sim_damage damage);
