/* page_reader.h: getting at the nodes of any layer. These yield unless its pages are at hand. */
#pragma once
#include "storage/index/vectors/section.h"

/** What it gives is valid until it is next used, or the fiber yields. */
struct page_reader {
	struct arena *arena;
	const struct kernels *kernels;
	struct page *pinned; /* The last that it had to load. */
	enum cache_admission admission;
	struct index_window window;
	uint64_t measured;
};

struct page_reader page_reader_of(struct arena *arena);
void page_reader_close(struct page_reader *reader);

MUST_USE struct error *page_reader_load(struct page_reader *reader, const struct layer *layer,
					uint32_t id, struct page **page);

/** NULL unless it is at hand. Does not yield. */
static inline struct page *
layer_peek(const struct layer *layer, uint32_t id)
{
	struct cache_entry *cached = cache_peek(&layer->slots[id >> layer->layout.page_shift]);
	if (likely(cached != NULL))
		cached->credit = 1;
	return (struct page *)cached;
}

static inline MUST_USE struct error *
layer_page(struct page_reader *reader, const struct layer *layer, uint32_t id, struct page **page)
{
	*page = layer_peek(layer, id);
	return likely(*page != NULL) ? NULL : page_reader_load(reader, layer, id, page);
}

static inline MUST_USE struct error *
layer_node(struct page_reader *reader, const struct layer *layer, uint32_t id,
	   const struct node **node)
{
	struct page *page;
	TRY(layer_page(reader, layer, id, &page));
	*node = node_after(layer, page_code(layer, page, id));
	return NULL;
}

static inline MUST_USE struct error *
layer_key(struct page_reader *reader, const struct layer *layer, uint32_t id, struct slice *key)
{
	struct page *page;
	TRY(layer_page(reader, layer, id, &page));
	*key = page->keys[place_in_page(layer, id)];
	return NULL;
}

/** Have nodes on their way from memory, all at once, ahead of layer_measure(). Does not yield. */
void layer_prefetch(const struct layer *layer, const uint32_t *ids, size_t count);
/** The marks, in any order, of up to MEASURE_MAX nodes. */
MUST_USE struct error *layer_measure(struct page_reader *reader, const struct layer *layer,
				     const struct probe *probe, const uint32_t *ids, size_t count,
				     uint64_t *marks);
/** Advance @id to the first node whose key is at least @key, or the end. It lies in a file. */
MUST_USE struct error *layer_seek(struct page_reader *reader, const struct layer *layer,
				  struct slice key, uint32_t *id);
