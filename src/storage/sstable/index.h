/* index.h: a file's root, or one of its pages, in memory. */
#pragma once
#include "base/prefetch.h"
#include "storage/cache/cache.h"
#include "storage/sstable/filter.h"
#include "storage/sstable/format.h"

/** Has a slot for each entry, with the key_prefix() of the entry's limit. */
struct index {
	struct cache_entry cached;
	uint64_t first_prefix;
	double slots_per_prefix;
	struct filter filter; /* A page's: the partitions that begin in it. */
	int64_t *live_until;  /* Of each entry, apart from it so that a skip is quick. */
	uint32_t *entry_offsets;
	uint8_t *bytes;
	uint32_t byte_count;
};

/** The memory that an index of @count entries takes, read from @byte_count bytes. */
size_t index_size(uint32_t count, size_t byte_count);
/** Lay out that much memory, and return where its bytes go. */
uint8_t *index_prepare(struct index *index, uint32_t count, size_t byte_count);
/** Check and take in the entries, which lie in @entries within its bytes. */
bool index_parse(struct index *index, uint32_t count, struct slice entries);
/** The same for a page, which has a filter too. */
bool index_parse_page(struct index *index, uint32_t count);

struct index_key index_limit(const struct index *index, uint32_t at);
void index_entry_at(const struct index *index, uint32_t at, struct index_entry *entry);

static inline uint32_t
index_count(const struct index *index)
{
	return index->cached.slot_count;
}

/** Where @prefix would be if keys were evenly spread, as tokens are. */
static inline uint32_t
index_guess(const struct index *index, uint64_t prefix)
{
	if (prefix <= index->first_prefix)
		return 0;
	/* Halved, because signed numbers convert in one instruction. */
	double guess =
		(double)(int64_t)((prefix - index->first_prefix) / 2) * index->slots_per_prefix;
	uint32_t last = index_count(index) - 1;
	return guess < last ? (uint32_t)guess + 1 : last;
}

/** Start fetching what asking @page's filter for @hash, and finding @prefix in it, will touch. */
static inline void
index_prefetch(const struct index *page, uint64_t prefix, uint64_t hash)
{
	prefetch(&page->cached.slots[index_guess(page, prefix)]);
	prefetch(page->filter.lines + filter_line_offset(&page->filter, hash));
}

/**
 * The first entry whose limit is at or after @key, whose partition has @prefix; index_count()
 * if there is none.
 */
uint32_t index_find(const struct index *index, uint64_t prefix, const struct index_key *key);
