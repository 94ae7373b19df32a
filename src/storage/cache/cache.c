/*
 * cache.c: entries of any size lie end to end in segments. To make room, the hand joins
 * neighbouring free and cold entries until they are large enough. Nothing ever moves.
 */
#include "storage/cache/cache.h"

#include "runtime/memory.h"

enum {
	GRAIN = 128,
	SEGMENT_BYTES = HUGE_PAGE_BYTES,
	KEPT_MAX_BYTES = SEGMENT_BYTES / 2,
	SPARSE_BYTES = SEGMENT_BYTES / 4,
	/* Entries that one insert passes before it stops sparing used blocks, and gives up. */
	PATIENT_STEPS = 128,
	STEPS_MAX = 16384,
};

struct cache_segment {
	uint32_t live_bytes;
};

_Static_assert(sizeof(struct cache_entry) <= GRAIN, "a gap must have room for a header");

static struct cache_entry *
entry_at(struct cache_segment *segment, uint32_t offset)
{
	return (struct cache_entry *)((uint8_t *)segment + offset);
}

static struct cache_segment *
segment_of(struct cache_entry *entry)
{
	return (struct cache_segment *)((uint8_t *)entry - entry->offset);
}

static struct cache_entry *
mark_free(struct cache_segment *segment, uint32_t start, uint32_t end)
{
	struct cache_entry *entry = entry_at(segment, start);
	*entry = (struct cache_entry){.size = end - start, .offset = start};
	return entry;
}

static void
clear_slots(struct cache_entry *entry)
{
	for (uint32_t i = 0; i < entry->slot_count; i++)
		cache_clear(&entry->slots[i]);
}

void
cache_clear(struct cache_slot *slot)
{
	struct cache_entry *entry = slot->entry;
	if (entry == NULL)
		return;
	clear_slots(entry);
	slot->entry = NULL;
	entry->owner = NULL;
	if (!entry->on_heap)
		segment_of(entry)->live_bytes -= entry->size;
}

void
cache_free_heap_entry(struct cache_entry *entry)
{
	if (entry->owner != NULL)
		entry->owner->entry = NULL;
	clear_slots(entry);
	free(entry);
}

static void
free_segment(struct cache *cache, struct cache_segment *segment)
{
	ASSERT(segment->live_bytes == 0);
	big_memory_free(segment, SEGMENT_BYTES);
	cache->bytes -= SEGMENT_BYTES;
	budget_add(MEMORY_CACHE, -(ptrdiff_t)SEGMENT_BYTES);
}

void
cache_free(struct cache *cache)
{
	if (cache->segments.count > 0)
		list_remove(&cache->lender.link);
	vec_for_each(segment, &cache->segments)
		free_segment(cache, *segment);
	vec_free(&cache->segments);
}

static void
place_hand(struct cache *cache, size_t segment, bool sweeping)
{
	cache->hand_segment = segment;
	cache->hand = GRAIN;
	cache->sweeping = sweeping;
}

static bool
may_grow(const struct cache *cache)
{
	if (cache->segments.count == 0)
		return cache->budget > 0;
	return cache->bytes + SEGMENT_BYTES <= cache->budget && budget_can_lend(SEGMENT_BYTES);
}

/* False, with nothing evicted, if an entry is pinned. */
static bool
evacuate(struct cache *cache, struct cache_segment *segment)
{
	for (uint32_t at = GRAIN; at < SEGMENT_BYTES; at += entry_at(segment, at)->size)
		if (entry_at(segment, at)->pins > 0)
			return false;
	for (uint32_t at = GRAIN; at < SEGMENT_BYTES; at += entry_at(segment, at)->size) {
		struct cache_slot *owner = entry_at(segment, at)->owner;
		if (owner != NULL) {
			cache_clear(owner);
			cache->evictions++;
		}
	}
	return true;
}

/* Of the segments that hold at most @live_max, free the one that the hand would reach first. */
static bool
free_next_segment(struct cache *cache, uint32_t live_max)
{
	size_t count = cache->segments.count;
	for (size_t step = 1; step < count; step++) {
		size_t at = (cache->hand_segment + step) % count;
		struct cache_segment *segment = cache->segments.items[at];
		if (segment->live_bytes > live_max || !evacuate(cache, segment))
			continue;
		free_segment(cache, segment);
		vec_remove(&cache->segments, at);
		cache->hand_segment -= at < cache->hand_segment;
		return true;
	}
	return false;
}

static size_t
give_back(struct budget_lender *lender)
{
	struct cache *cache = container_of(lender, struct cache, lender);
	bool freed =
		free_next_segment(cache, SPARSE_BYTES) || free_next_segment(cache, SEGMENT_BYTES);
	return freed ? SEGMENT_BYTES : 0;
}

static void
grow(struct cache *cache)
{
	struct cache_segment *segment = big_memory_alloc(SEGMENT_BYTES);
	mark_free(segment, GRAIN, SEGMENT_BYTES);
	cache->bytes += SEGMENT_BYTES;
	budget_add(MEMORY_CACHE, SEGMENT_BYTES);
	if (cache->segments.count == 0) {
		cache->lender.give_back = give_back;
		budget_add_lender(&cache->lender);
	}
	/* Just after the hand, so that the other segments keep their turn. */
	size_t at = MIN(cache->hand_segment + 1, cache->segments.count);
	vec_push(NULL, &cache->segments, segment);
	for (size_t i = cache->segments.count - 1; i > at; i--)
		cache->segments.items[i] = cache->segments.items[i - 1];
	cache->segments.items[at] = segment;
	place_hand(cache, at, false);
}

/*
 * Deleted files leave segments nearly empty. Those are refilled before the cache grows or evicts.
 */
static bool
move_to_sparse_segment(struct cache *cache)
{
	size_t count = cache->segments.count;
	for (size_t step = 1; step < count && step <= STEPS_MAX; step++) {
		size_t at = (cache->hand_segment + step) % count;
		if (cache->segments.items[at]->live_bytes < SPARSE_BYTES) {
			place_hand(cache, at, false);
			return true;
		}
	}
	return false;
}

/* Whether @entry's space can be had, evicting it if need be. */
static bool
reclaim(struct cache *cache, struct cache_entry *entry, bool may_evict, unsigned steps)
{
	if (entry->pins > 0)
		return false;
	if (entry->owner == NULL)
		return true;
	if (!may_evict)
		return false;
	if (entry->credit > 0 && (steps < PATIENT_STEPS || entry->slot_count > 0)) {
		entry->credit--;
		return false;
	}
	cache_clear(entry->owner);
	cache->evictions++;
	return true;
}

/* Room between the hand and the end of its segment, or NULL. */
static struct cache_entry *
take_from_segment(struct cache *cache, uint32_t size, bool may_evict, unsigned *steps)
{
	struct cache_segment *segment = cache->segments.items[cache->hand_segment];
	uint32_t start = cache->hand;
	while (cache->hand < SEGMENT_BYTES) {
		struct cache_entry *entry = entry_at(segment, cache->hand);
		cache->hand += entry->size;
		if (!reclaim(cache, entry, may_evict, (*steps)++)) {
			start = cache->hand;
		} else if (cache->hand - start >= size) {
			if (start + size < cache->hand)
				mark_free(segment, start + size, cache->hand);
			cache->hand = start + size;
			segment->live_bytes += size;
			return mark_free(segment, start, start + size);
		}
	}
	return NULL;
}

static struct cache_entry *
take(struct cache *cache, uint32_t size, bool may_evict)
{
	if (cache->segments.count == 0) {
		if (!may_grow(cache))
			return NULL;
		grow(cache);
	}
	/* The rest of this segment is the next to be evicted: a scan must not pass over it. */
	if (cache->sweeping && !may_evict)
		return NULL;
	bool tried_sparse = false;
	for (unsigned steps = 0; steps < STEPS_MAX; steps++) {
		struct cache_entry *entry = take_from_segment(cache, size, cache->sweeping, &steps);
		if (entry != NULL)
			return entry;
		if (!tried_sparse && move_to_sparse_segment(cache)) {
			tried_sparse = true;
		} else if (may_grow(cache)) {
			grow(cache);
		} else {
			place_hand(cache, (cache->hand_segment + 1) % cache->segments.count, true);
			if (!may_evict)
				break;
		}
	}
	return NULL;
}

struct cache_entry *
cache_insert(struct cache *cache, struct cache_slot *slot, size_t size,
	     enum cache_admission admission)
{
	ASSERT(slot->entry == NULL);
	struct cache_entry *entry = NULL;
	if (admission != CACHE_NEVER && size <= KEPT_MAX_BYTES)
		entry = take(cache, (uint32_t)align_up(size, GRAIN), admission == CACHE_ALWAYS);
	if (entry == NULL) {
		entry = xmalloc(size);
		*entry = (struct cache_entry){.on_heap = true};
	}
	entry->pins = 1;
	entry->owner = slot;
	slot->entry = entry;
	return entry;
}

void
cache_publish(struct cache_entry *entry)
{
	entry->loaded = true;
	wait_queue_wake_all(&entry->waiters);
}

void
cache_abandon(struct cache_entry *entry)
{
	entry->slot_count = 0;
	if (entry->owner != NULL)
		cache_clear(entry->owner);
	wait_queue_wake_all(&entry->waiters);
	cache_unpin(entry);
}

struct cache_entry *
cache_get(struct cache_slot *slot)
{
	struct cache_entry *entry;
	while ((entry = slot->entry) != NULL) {
		entry->pins++;
		while (!entry->loaded && entry->owner != NULL)
			wait_queue_wait(&entry->waiters);
		if (entry->loaded)
			return entry;
		cache_unpin(entry);
	}
	return NULL;
}
