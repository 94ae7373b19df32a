/* sstable.h: an open, immutable file. Only its root stays in memory; the rest is cached. */
#pragma once
#include "storage/sstable/block.h"
#include "storage/sstable/codec.h"
#include "storage/sstable/index.h"
#include "storage/sstable/window.h"

/** What the files of one shard share. It outlives them. */
struct sstable_context {
	struct cache cache;
	struct codecs codecs;
	size_t loading_bytes; /* Of the large blocks that are being read. */
	struct wait_queue load_ended;
	uint64_t block_hits; /* In the cache. */
	uint64_t block_misses;
	uint64_t reads;
	uint64_t read_bytes;
	uint64_t written_bytes;
};

/** What the manifest knows a file by. */
struct sstable_id {
	uint64_t number;
	uint64_t salt;
	uint64_t bytes;
};

struct sstable {
	struct index *root;
	uint64_t first_prefix;
	struct slice last_partition;
	struct sstable_facts facts;
	struct sstable_id id;
	struct sstable_context *context;
	struct file *file;
	size_t references;
	size_t listings;		/* In its table's current runs. */
	struct attachment *attachments; /* Its indexes: see index/attachment.h. */
	bool has_failed;		/* Its first failure is logged. */

	/* Notes for compaction/triggers.c, which a restart forgets. */
	bool wants_sifting;
	uint64_t sifted_through; /* It has nothing that arrivals up to this sequence shadow. */
	int64_t rests_until; /* If a purge left it as due as before: the time of the next try. */
};

/** With one reference. Yields. */
MUST_USE struct error *sstable_open(struct sstable_context *context, struct arena *arena,
				    const char *path, struct sstable_id id,
				    struct sstable **sstable);
/** The same with a @root from elsewhere; null for the file's own. */
MUST_USE struct error *sstable_open_with_root(struct sstable_context *context, struct arena *arena,
					      const char *path, struct sstable_id id,
					      struct slice root, struct sstable **sstable);
void sstable_unref(struct sstable *sstable);

static inline struct sstable *
sstable_ref(struct sstable *sstable)
{
	sstable->references++;
	return sstable;
}

/** How to get what is not cached. */
struct load {
	struct arena *arena;
	struct read_window *window;
	enum cache_admission admission;
	size_t ahead_bytes; /* To read beyond it. */
	bool backwards;
};

/** The page that the root lists @at, pinned. Yields unless it is cached. */
MUST_USE struct error *sstable_page(struct sstable *sstable, uint32_t at, const struct load *load,
				    struct index **page);
/** The block that the pinned @page, number @page_at, lists @at, pinned. Yields likewise. */
MUST_USE struct error *sstable_block(struct sstable *sstable, uint32_t page_at, struct index *page,
				     uint32_t at, const struct load *load, struct block **block);

/**
 * No more than the earliest timestamp that the file has in @partition; INT64_MAX if the index
 * shows that it lacks it. Yields.
 */
MUST_USE struct error *sstable_min_timestamp(struct sstable *sstable, struct arena *arena,
					     struct slice partition, int64_t *timestamp);

MAKES_ERROR struct error *sstable_damaged(struct sstable *sstable, struct arena *arena,
					  const char *what, uint64_t offset);
