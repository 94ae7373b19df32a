#include "storage/sstable/sstable.h"

#include <inttypes.h>

#include "base/log.h"
#include "runtime/budget.h"
#include "runtime/trace.h"
#include "storage/index/indexing.h"
#include "storage/sstable/encoder.h"

/* A row is never cut, so many reads of large values at once could take any amount of memory. */
enum {
	LARGE_BLOCK_BYTES = 64 << 10,
	LOADING_SHARE_DIVISOR = 16,
};

/* A retry or another replica may hide the error from the client, so the operator is told too. */
static struct error *
report(struct sstable *sstable, struct error *error)
{
	if (error != NULL && !sstable->has_failed) {
		sstable->has_failed = true;
		log_error("%s", error->message);
	}
	return error;
}

struct error *
sstable_damaged(struct sstable *sstable, struct arena *arena, const char *what, uint64_t offset)
{
	return report(sstable, error_corrupt(arena, "%s is damaged: %s at byte %" PRIu64,
					     file_path(sstable->file), what, offset));
}

static struct error *
fill_window(struct sstable *sstable, const struct load *load, struct wanted_bytes wanted)
{
	struct read_window *window = load->window;
	TRY(read_window_fill(window, load->arena, sstable->file, sstable->id.bytes, wanted));
	TRACE("Read %zu bytes of an SSTable from disk", window->length);
	sstable->context->reads++;
	sstable->context->read_bytes += window->length;
	return NULL;
}

/* The result lies in the window. */
static struct error *
read_bytes(struct sstable *sstable, const struct load *load, uint64_t offset, size_t length,
	   struct slice *bytes)
{
	const struct read_window *window = load->window;
	if (offset > sstable->id.bytes || length > sstable->id.bytes - offset)
		return sstable_damaged(sstable, load->arena, "a chunk beyond its end", offset);
	if (!read_window_has(window, sstable->file, offset, length)) {
		struct error *error = fill_window(
			sstable, load,
			(struct wanted_bytes){offset, length, load->ahead_bytes, load->backwards});
		/* A bad sector among the bytes ahead must not cost these. */
		if (error != NULL && load->ahead_bytes > 0)
			error = fill_window(sstable, load, (struct wanted_bytes){offset, length});
		TRY(report(sstable, error));
	}
	*bytes = read_window_at(window, offset, length);
	return NULL;
}

static struct error *
read_chunk(struct sstable *sstable, const struct load *load, uint64_t offset, size_t length,
	   struct slice *bytes)
{
	TRY(read_bytes(sstable, load, offset, length + CHECKSUM_BYTES, bytes));
	bytes->len = length;
	if (load_le64(bytes->ptr + length) != chunk_checksum(sstable->id.salt, offset, *bytes))
		return sstable_damaged(sstable, load->arena, "a wrong checksum", offset);
	return NULL;
}

static struct error *
read_listed(struct sstable *sstable, const struct load *load, const struct index_entry *entry,
	    uint8_t *out)
{
	struct slice stored;
	TRY(read_chunk(sstable, load, entry->offset, entry->stored_bytes, &stored));
	if (!chunk_decode(&sstable->context->codecs, entry, stored, out))
		return sstable_damaged(sstable, load->arena, "bad compressed data", entry->offset);
	return NULL;
}

static struct error *
check_header(struct sstable *sstable, const struct load *load)
{
	struct slice header;
	TRY(read_bytes(sstable, load, 0, SSTABLE_HEADER_BYTES, &header));
	if (!slice_starts_with(header, SSTABLE_MAGIC))
		return sstable_damaged(sstable, load->arena, "no SSTable header", 0);
	uint32_t version = load_le32(header.ptr + SSTABLE_MAGIC.len);
	if (version != SSTABLE_VERSION)
		return error_corrupt(load->arena,
				     "%s has format version %" PRIu32 ", and this Manto reads %d",
				     file_path(sstable->file), version, SSTABLE_VERSION);
	return NULL;
}

static size_t
root_size(const struct index *root)
{
	return index_size(index_count(root), root->byte_count);
}

static bool
parse_root(struct sstable *sstable, struct slice bytes)
{
	struct sstable_facts *facts = &sstable->facts;
	struct reader in = reader_of(bytes);
	sstable_facts_read(&in, facts);
	if (in.failed)
		return false;
	struct index *root = xcalloc(1, index_size(facts->page_count, bytes.len));
	uint8_t *copy = index_prepare(root, facts->page_count, bytes.len);
	slice_store(copy, bytes);
	if (!index_parse(root, facts->page_count,
			 slice_of(copy + (in.at - bytes.ptr), reader_left(&in)))) {
		free(root);
		return false;
	}
	sstable->root = root;
	budget_add(MEMORY_INDEXES, (ptrdiff_t)root_size(root));
	facts->first_partition.ptr = copy + (facts->first_partition.ptr - bytes.ptr);
	facts->partition_sizes.ptr = copy + (facts->partition_sizes.ptr - bytes.ptr);
	sstable->first_prefix = key_prefix(facts->first_partition);
	struct index_key last = index_limit(root, facts->page_count - 1);
	sstable->last_partition = last.partition;
	return last.position.len == 0 &&
	       slice_compare(facts->first_partition, index_limit(root, 0).partition) <= 0;
}

static struct error *
read_root(struct sstable *sstable, struct arena *arena)
{
	SCOPED(read_window_free) struct read_window window = {0};
	struct load load = {arena, &window};
	if (sstable->id.bytes == 0 || sstable->id.bytes % DISK_ALIGNMENT != 0 ||
	    sstable->id.bytes > INT64_MAX)
		return sstable_damaged(sstable, arena, "an impossible end", sstable->id.bytes);
	TRY(check_header(sstable, &load));

	uint64_t footer_at = sstable->id.bytes - SSTABLE_FOOTER_BYTES;
	struct slice footer;
	TRY(read_chunk(sstable, &load, footer_at, SSTABLE_FOOTER_BYTES - CHECKSUM_BYTES, &footer));
	uint64_t offset = load_le64(footer.ptr);
	uint64_t length = load_le64(footer.ptr + 8);
	if (length > CHUNK_MAX_BYTES || load_le64(footer.ptr + 16) != sstable->id.salt)
		return sstable_damaged(sstable, arena, "a malformed footer", footer_at);

	struct slice root;
	TRY(read_chunk(sstable, &load, offset, length, &root));
	if (!parse_root(sstable, root))
		return sstable_damaged(sstable, arena, "a malformed root", offset);
	return NULL;
}

struct error *
sstable_open_with_root(struct sstable_context *context, struct arena *arena, const char *path,
		       struct sstable_id id, struct slice root, struct sstable **opened)
{
	struct file *file;
	TRY(file_open(arena, path, FILE_READ | FILE_DIRECT, &file));
	struct sstable *sstable = xmalloc(sizeof(*sstable));
	*sstable = (struct sstable){.id = id, .context = context, .file = file, .references = 1};
	struct error *error = NULL;
	if (slice_is_null(root))
		error = read_root(sstable, arena);
	else if (!parse_root(sstable, root))
		error = sstable_damaged(sstable, arena, "a malformed root", 0);
	if (error != NULL)
		sstable_unref(sstable);
	else
		*opened = sstable;
	return error;
}

struct error *
sstable_open(struct sstable_context *context, struct arena *arena, const char *path,
	     struct sstable_id id, struct sstable **sstable)
{
	return sstable_open_with_root(context, arena, path, id, SLICE_NULL, sstable);
}

void
sstable_unref(struct sstable *sstable)
{
	if (--sstable->references > 0)
		return;
	indexing_release(sstable);
	if (sstable->root != NULL) {
		budget_add(MEMORY_INDEXES, -(ptrdiff_t)root_size(sstable->root));
		cache_free_heap_entry(&sstable->root->cached);
	}
	file_close(sstable->file);
	free(sstable);
}

static struct error *
finish_loading(struct cache_entry *cached, struct error *error)
{
	if (error != NULL)
		cache_abandon(cached);
	else
		cache_publish(cached);
	return error;
}

static struct error *
fill_page(struct sstable *sstable, uint32_t at, const struct index_entry *entry,
	  const struct load *load, struct index *page)
{
	TRY(read_listed(sstable, load, entry,
			index_prepare(page, entry->item_count, entry->bytes)));
	if (!index_parse_page(page, entry->item_count) ||
	    index_key_compare(index_limit(page, entry->item_count - 1), entry->limit) != 0 ||
	    (at > 0 &&
	     index_key_compare(index_limit(sstable->root, at - 1), index_limit(page, 0)) >= 0))
		return sstable_damaged(sstable, load->arena, "a malformed page", entry->offset);
	return NULL;
}

struct error *
sstable_page(struct sstable *sstable, uint32_t at, const struct load *load, struct index **page)
{
	struct cache_slot *slot = &sstable->root->cached.slots[at];
	struct cache_entry *cached = cache_get(slot);
	if (cached == NULL) {
		struct index_entry entry;
		index_entry_at(sstable->root, at, &entry);
		cached = cache_insert(&sstable->context->cache, slot,
				      index_size(entry.item_count, entry.bytes), load->admission);
		TRY(finish_loading(cached,
				   fill_page(sstable, at, &entry, load, (struct index *)cached)));
	}
	*page = (struct index *)cached;
	return NULL;
}

static struct error *
fill_block(struct sstable *sstable, const struct index_entry *entry, struct index_key after,
	   const struct load *load, struct block *block)
{
	TRY(read_listed(sstable, load, entry, block_prepare(block, entry)));
	if (!block_parse(block, entry, after) ||
	    (slice_is_null(after.partition) &&
	     !slice_equal(block_partition(block, 0), sstable->facts.first_partition)))
		return sstable_damaged(sstable, load->arena, "a malformed block", entry->offset);
	return NULL;
}

static struct error *
load_block(struct sstable *sstable, uint32_t page_at, struct index *page, uint32_t at,
	   const struct index_entry *entry, const struct load *load, struct block **block)
{
	struct index_key after = {0};
	if (at > 0)
		after = index_limit(page, at - 1);
	else if (page_at > 0)
		after = index_limit(sstable->root, page_at - 1);
	/* A block is kept only as long as its page. */
	struct sstable_context *context = sstable->context;
	struct cache_entry *cached =
		cache_insert(&context->cache, &page->cached.slots[at], block_size(entry),
			     page->cached.on_heap ? CACHE_NEVER : load->admission);
	context->block_misses++;
	size_t counted = entry->bytes > LARGE_BLOCK_BYTES ? entry->bytes : 0;
	context->loading_bytes += counted;
	struct error *error = fill_block(sstable, entry, after, load, (struct block *)cached);
	context->loading_bytes -= counted;
	if (counted > 0)
		wait_queue_wake_all(&context->load_ended);
	TRY(finish_loading(cached, error));
	*block = (struct block *)cached;
	return NULL;
}

struct error *
sstable_block(struct sstable *sstable, uint32_t page_at, struct index *page, uint32_t at,
	      const struct load *load, struct block **block)
{
	struct sstable_context *context = sstable->context;
	struct cache_entry *cached;
	while ((cached = cache_get(&page->cached.slots[at])) == NULL) {
		struct index_entry entry;
		index_entry_at(page, at, &entry);
		if (entry.partition_count > CHUNK_MAX_ITEMS)
			return sstable_damaged(sstable, load->arena, "a malformed block",
					       entry.offset);
		if (entry.bytes <= LARGE_BLOCK_BYTES ||
		    context->loading_bytes <= context->cache.budget / LOADING_SHARE_DIVISOR)
			return load_block(sstable, page_at, page, at, &entry, load, block);
		wait_queue_wait(&context->load_ended);
	}
	context->block_hits++;
	*block = (struct block *)cached;
	return NULL;
}

struct error *
sstable_min_timestamp(struct sstable *sstable, struct arena *arena, struct slice partition,
		      int64_t *timestamp)
{
	*timestamp = INT64_MAX;
	uint64_t prefix = key_prefix(partition);
	struct index_key start = {partition, POSITION_OF_STATIC_ROW};
	uint32_t page_at = index_find(sstable->root, prefix, &start);
	if (page_at == index_count(sstable->root) ||
	    slice_compare(partition, sstable->facts.first_partition) < 0)
		return NULL;

	SCOPED(read_window_free) struct read_window window = {0};
	struct index *page;
	TRY(sstable_page(sstable, page_at, &(struct load){arena, &window, CACHE_ALWAYS}, &page));
	if (filter_may_hold(&page->filter, filter_hash(partition))) {
		struct index_entry entry;
		index_entry_at(page, index_find(page, prefix, &start), &entry);
		bool spans_blocks = entry.limit.position.len > 0 &&
				    slice_equal(entry.limit.partition, partition);
		*timestamp = spans_blocks ? sstable->facts.summary.min_timestamp
					  : entry.summary.min_timestamp;
	}
	cache_unpin(&page->cached);
	return NULL;
}
