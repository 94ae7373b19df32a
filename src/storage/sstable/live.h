/* live.h: finding what may be live in a file, without opening what is dead. */
#pragma once
#include "storage/sstable/sstable.h"

#define NOTHING_LIVE UINT32_MAX

/** Whether the index shows that entry @at holds only what is dead. */
bool index_entry_is_dead(const struct index *index, uint32_t at, struct dead_rule rule);
/** Whether it may hold dead things that the reader wants. */
bool index_entry_is_spared(const struct index *index, uint32_t at, struct dead_rule rule);

/** The first fragment of @piece from @fragment on that may be live at @now, or NOTHING_LIVE. */
uint32_t block_find_live(struct block *block, uint32_t piece, uint32_t fragment, bool reversed,
			 int64_t now);

struct block_search {
	struct dead_rule rule;
	bool reversed;
	struct index_key stop; /* The search ends with the block for this key, which is ahead. */
	/* Where it begins. Then what it found; the page is NOTHING_LIVE if all is dead. */
	uint32_t page;
	int64_t block; /* May be just outside the page. */
};

/** Opens pages, but no block. Yields. */
MUST_USE struct error *sstable_find_live_block(struct sstable *sstable, struct arena *arena,
					       enum cache_admission admission,
					       struct block_search *search);
