/*
 * probe.h: finding one row of a file, in steps that each start a fetch for the next. Between steps
 * it pins nothing, so the cache may have lost what the last one saw.
 */
#pragma once
#include "storage/lookup/found_row.h"
#include "storage/sstable/run.h"

/** A row, with what every file needs to look it up. */
struct row_address {
	struct index_key key;
	uint64_t prefix;
	uint64_t hash;
};

struct file_probe {
	struct sstable *sstable;
	uint32_t page_at;
	uint32_t block_at;
	uint32_t piece;
};

static inline int64_t
sstable_max_timestamp(const struct sstable *sstable)
{
	return sstable->facts.summary.max_timestamp;
}

/**
 * Take a reference to the file of @run that spans the row. False if there is none, or it has no
 * timestamp after @hidden.
 */
static inline bool
file_probe_begin(struct file_probe *probe, const struct run *run, const struct row_address *row,
		 int64_t hidden)
{
	size_t file_at = run_find(run, row->prefix, row->key.partition);
	if (file_at == run->count || run_hides(run, row->key.partition))
		return false;
	struct sstable *sstable = run->files[file_at].sstable;
	if (row->prefix < sstable->first_prefix || sstable_max_timestamp(sstable) <= hidden)
		return false;
	probe->sstable = sstable_ref(sstable);
	probe->page_at = index_find(sstable->root, row->prefix, &row->key);
	return true;
}

/** NULL unless it is cached. */
static inline struct index *
file_probe_page(const struct file_probe *probe)
{
	return (struct index *)cache_peek(&probe->sstable->root->cached.slots[probe->page_at]);
}

/** NULL unless it is cached. */
static inline struct block *
file_probe_block(const struct file_probe *probe)
{
	const struct index *page = file_probe_page(probe);
	return page ? (struct block *)cache_peek(&page->cached.slots[probe->block_at]) : NULL;
}

static inline void
file_probe_prefetch_filter(const struct file_probe *probe, const struct row_address *row)
{
	const struct index *page = file_probe_page(probe);
	if (likely(page != NULL))
		index_prefetch(page, row->prefix, row->hash);
}

/** Asks the filter of its @page, unless the partition may begin in an earlier one. */
static inline bool
file_probe_may_find(const struct file_probe *probe, const struct index *page,
		    const struct row_address *row)
{
	const struct cache_slot *pages = probe->sstable->root->cached.slots;
	return filter_may_hold(&page->filter, row->hash) ||
	       (probe->page_at > 0 && pages[probe->page_at - 1].prefix == row->prefix);
}

/** Its @block is known, and its piece guessed. The body lies in the block. */
struct found_row file_probe_row(const struct file_probe *probe, const struct block *block,
				const struct row_address *row);

/**
 * All steps after the first at once, from the disk if need be. *@block is pinned, or NULL if the
 * filter rules the row out. Yields.
 */
MUST_USE struct error *file_probe_load(struct file_probe *probe, struct arena *arena,
				       const struct row_address *row, struct block **block);
