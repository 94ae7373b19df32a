#include "storage/index/vectors/page_reader.h"

#include "base/prefetch.h"
#include "row/partitioner.h"

struct page_reader
page_reader_of(struct arena *arena)
{
	return (struct page_reader){arena, kernels_fastest(), .admission = CACHE_ALWAYS};
}

static void
unpin(struct page_reader *reader)
{
	if (reader->pinned != NULL)
		cache_unpin(&reader->pinned->cached);
	reader->pinned = NULL;
}

void
page_reader_close(struct page_reader *reader)
{
	unpin(reader);
	index_window_free(&reader->window);
}

static bool
node_is_valid(const struct layer *layer, const struct node *node)
{
	bool is_valid = isfinite(node->scale) && node->link_count <= layer->layout.degree &&
			(node->twin == NO_NODE || node->twin < layer->count);
	for (size_t i = 0; is_valid && i < node->link_count; i++)
		is_valid = node_link(node, i) < layer->count;
	return is_valid;
}

static bool
key_is_valid(struct slice key)
{
	size_t at = row_key_position_at(key);
	return at > 2 && (position_kind(slice_skip(key, at)) == POSITION_ROW ||
			  slice_equal(slice_skip(key, at), POSITION_OF_STATIC_ROW));
}

static bool
parse_page(const struct layer *layer, struct page *page, uint32_t nodes, struct slice stored)
{
	uint8_t *bytes = memcpy((uint8_t *)page + PAGE_HEADER_BYTES, stored.ptr, stored.len);
	page->keys = layer->has_keys ? (struct slice *)(bytes + align_up(stored.len, 8)) : NULL;
	page->prefixes = layer->has_keys ? (uint64_t *)(page->keys + nodes) : NULL;
	struct reader in = reader_of(slice_of(bytes, stored.len));
	reader_bytes(&in, (size_t)nodes * layer->layout.stride);
	for (uint32_t i = 0; i < nodes; i++) {
		if (in.failed ||
		    !node_is_valid(layer, node_after(layer, page_code(layer, page, i))))
			return false;
		if (!layer->has_keys)
			continue;
		page->keys[i] = reader_sized(&in);
		page->last_prefix = page->prefixes[i] = key_prefix(page->keys[i]);
		if (!key_is_valid(page->keys[i]))
			return false;
	}
	return reader_finished(&in);
}

static struct error *
read_page(struct page_reader *reader, const struct layer *layer, uint32_t at,
	  struct cache_entry **loaded)
{
	struct cache_slot *slot = &layer->slots[at];
	struct chunk_address address = {slot->prefix,
					(uint32_t)(slot[1].prefix - slot->prefix - CHECKSUM_BYTES)};
	uint32_t nodes = layer_page_nodes(layer, at);
	size_t size = PAGE_HEADER_BYTES + align_up(address.bytes, 8) +
		      (layer->has_keys ? nodes * (sizeof(struct slice) + sizeof(uint64_t)) : 0);
	struct cache_entry *cached =
		cache_insert(&layer->file->context->cache, slot, size, reader->admission);
	struct slice stored;
	reader->window.held.length = 0; /* It may be of another file. */
	struct error *error =
		index_file_read(layer->file, reader->arena, &reader->window, address, &stored);
	if (error == NULL && !parse_page(layer, (struct page *)cached, nodes, stored))
		error = index_file_damaged(layer->file, reader->arena, "a malformed page",
					   address.offset);
	if (error != NULL) {
		cache_abandon(cached);
		return error;
	}
	cache_publish(cached);
	*loaded = cached;
	return NULL;
}

struct error *
page_reader_load(struct page_reader *reader, const struct layer *layer, uint32_t id,
		 struct page **page)
{
	unpin(reader);
	uint32_t at = id >> layer->layout.page_shift;
	struct cache_entry *cached = cache_get(&layer->slots[at]);
	if (cached == NULL)
		TRY(read_page(reader, layer, at, &cached));
	*page = reader->pinned = (struct page *)cached;
	return NULL;
}

static NOINLINE struct error *
measure_absent(struct page_reader *reader, const struct layer *layer, const struct probe *probe,
	       const uint32_t *ids, size_t count, uint64_t *marks)
{
	for (size_t i = 0; i < count; i++) {
		struct page *page;
		TRY(layer_page(reader, layer, ids[i], &page));
		const int8_t *code = page_code(layer, page, ids[i]);
		int32_t dot;
		reader->kernels->dots(probe->code, &code, 1, layer->layout.code_bytes, &dot);
		marks[i] = probe_mark(probe, node_after(layer, code), dot, ids[i]);
	}
	return NULL;
}

void
layer_prefetch(const struct layer *layer, const uint32_t *ids, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct cache_entry *cached = layer->slots[ids[i] >> layer->layout.page_shift].entry;
		if (unlikely(cached == NULL))
			continue;
		const int8_t *code = page_code(layer, (struct page *)cached, ids[i]);
		prefetch(cached);
		for (size_t at = 0; at <= layer->layout.code_bytes; at += CODE_BLOCK)
			prefetch(code + at);
	}
}

struct error *
layer_measure(struct page_reader *reader, const struct layer *layer, const struct probe *probe,
	      const uint32_t *ids, size_t count, uint64_t *marks)
{
	const int8_t *codes[MEASURE_MAX];
	uint32_t present[MEASURE_MAX], absent[MEASURE_MAX];
	size_t found = 0, code_bytes = layer->layout.code_bytes;
	for (size_t i = 0; i < count; i++) {
		struct page *page = layer_peek(layer, ids[i]);
		if (unlikely(page == NULL)) {
			absent[i - found] = ids[i];
			continue;
		}
		codes[found] = page_code(layer, page, ids[i]);
		present[found++] = ids[i];
	}
	int32_t dots[MEASURE_MAX];
	if (found > 0)
		reader->kernels->dots(probe->code, codes, found, code_bytes, dots);
	const struct probe own = *probe;
	for (size_t i = 0; i < found; i++)
		marks[i] = probe_mark(&own, (const struct node *)(codes[i] + code_bytes), dots[i],
				      present[i]);
	reader->measured += count;
	return likely(found == count)
		       ? NULL
		       : measure_absent(reader, layer, probe, absent, count - found, marks + found);
}

static inline bool
is_below(const struct page *page, uint32_t at, uint64_t its_prefix, struct slice key,
	 uint64_t prefix)
{
	return its_prefix != prefix ? its_prefix < prefix : slice_compare(page->keys[at], key) < 0;
}

/* Over pages by growing steps, as the key is usually near, and then within one. */
struct error *
layer_seek(struct page_reader *reader, const struct layer *layer, struct slice key, uint32_t *id)
{
	uint64_t prefix = key_prefix(key);
	uint32_t shift = layer->layout.page_shift, low = *id >> shift,
		 high = layer_page_count(layer);
	struct page *page;
	for (uint32_t step = 1; low < high; step = MIN(2 * step, NODES_MAX)) {
		uint32_t middle = low + MIN(step / 4, (high - low) / 2);
		TRY(layer_page(reader, layer, middle << shift, &page));
		if (is_below(page, layer_page_nodes(layer, middle) - 1, page->last_prefix, key,
			     prefix))
			low = middle + 1;
		else
			high = middle;
	}
	uint32_t first = low << shift, at = 0;
	if (first < layer->count) {
		TRY(layer_page(reader, layer, first, &page));
		for (uint32_t last = layer_page_nodes(layer, low) - 1;
		     at < last && is_below(page, at, page->prefixes[at], key, prefix);)
			at++;
	}
	*id = MAX(*id, MIN(first + at, layer->count));
	return NULL;
}
