/*
 * cache.h: one shard's decoded blocks and index pages, replaced by CLOCK.
 *
 * There is no lookup table: an index holds a slot for each thing that it lists, and the slot
 * points at the entry. An entry may hold slots itself, whose entries go when it does.
 */
#pragma once
#include "base/vec.h"
#include "runtime/budget.h"
#include "runtime/sync.h"

struct cache_slot {
	uint64_t prefix; /* The index's own; here so that a search ends on the pointer's line. */
	struct cache_entry *entry;
};

/** The start of whatever is cached. */
struct cache_entry {
	uint32_t pins;
	uint8_t credit; /* How many passes of the hand it survives. */
	bool loaded;
	bool on_heap; /* Not kept: it goes with its last pin. */
	uint32_t size;
	uint32_t offset; /* Within its segment. */
	struct cache_slot *owner;
	struct wait_queue waiters;
	struct cache_slot *slots;
	uint32_t slot_count;
};

/**
 * Zero it and set the budget. It takes memory 2 MiB at a time, as needed and as far as the core can
 * spare it, and gives it back between fibers.
 */
struct cache {
	size_t budget;
	VEC(struct cache_segment *) segments;
	struct budget_lender lender; /* Known to the core once there is a segment. */
	size_t hand_segment;
	uint32_t hand;
	bool sweeping; /* Whether the hand evicts in this segment, or only takes free space. */

	uint64_t bytes;
	uint64_t evictions;
};

enum cache_admission {
	CACHE_ALWAYS,
	CACHE_IF_ROOM, /* Evicts nothing. */
	CACHE_NEVER,
};

/** Every slot must have been cleared. */
void cache_free(struct cache *cache);

/**
 * The entry in @slot, pinned, or NULL. Yields while another fiber loads it. Whatever holds @slot
 * must be pinned.
 */
struct cache_entry *cache_get(struct cache_slot *slot);
/**
 * Put a pinned entry of @size bytes, header included, in the empty @slot. Fill it, which may
 * yield, and call cache_publish() or cache_abandon().
 */
struct cache_entry *cache_insert(struct cache *cache, struct cache_slot *slot, size_t size,
				 enum cache_admission admission);
void cache_publish(struct cache_entry *entry);
/** Also unpins it. */
void cache_abandon(struct cache_entry *entry);
/** Empty @slot. A pinned entry stays readable. */
void cache_clear(struct cache_slot *slot);
void cache_free_heap_entry(struct cache_entry *entry);

/** The entry in @slot if it is ready, unpinned and so valid only until a yield or an insert. */
static inline struct cache_entry *
cache_peek(const struct cache_slot *slot)
{
	struct cache_entry *entry = slot->entry;
	return likely(entry != NULL && entry->loaded) ? entry : NULL;
}

static inline void
cache_unpin(struct cache_entry *entry)
{
	if (--entry->pins == 0 && unlikely(entry->on_heap))
		cache_free_heap_entry(entry);
}

/** Note a use. Losing an entry with slots loses theirs too, so it lasts longer. */
static inline void
cache_touch(struct cache_entry *entry)
{
	entry->credit = entry->slot_count > 0 ? 3 : 1;
}
