#include "storage/sstable/writer.h"

#include "base/distribution.h"
#include "row/image.h"
#include "runtime/random.h"
#include "storage/sstable/encoder.h"
#include "storage/sstable/output.h"
#include "storage/sstable/pack.h"

enum {
	/* Small blocks make point reads cheap; the rows of one partition are read together. */
	BLOCKS_PER_CHUNK = 4,
	SHARED_BLOCK_BYTES_MAX = 32 << 10, /* A partition must begin in a block's first 64 KiB. */
	CHUNK_BYTES_MAX = 128 << 10,
	BUFFER_BYTES = 1 << 20,
	SMALL_BUFFER_BYTES = 64 << 10,
	PAGE_BLOCKS = 256,
	PAGE_BYTES = 32 << 10,
	PAGE_PARTITIONS = 16 << 10,
};

struct sstable_writer {
	struct sstable_context *context;
	struct arena *arena;
	const char *path;
	struct sstable_id id;
	double false_positive_chance;
	size_t chunk_bytes;
	bool compresses_well; /* The last block did. */
	struct block_encoder encoder;
	struct output output;

	struct buffer block;
	struct index_entry block_entry;
	VEC(uint32_t) record_ends; /* A record is a fragment, with any partition key before it. */
	/* In the block: where the last partition begins, its first fragment, and its last. */
	size_t partition_offset;
	size_t fragments_offset;
	size_t position_offset;
	size_t split_size;
	struct tombstone range_tombstone;

	struct buffer page;
	struct index_entry page_entry;
	VEC(uint64_t) hashes;

	struct buffer root;
	struct sstable_facts facts;
	struct buffer first_partition;
	struct mortality_sampler mortality_sampler;
	uint64_t partition_tombstones;

	/* Of the last partition, and of those before it. */
	uint64_t bytes;
	uint64_t rows;
	struct distribution partition_bytes;
	struct distribution partition_rows;

	struct buffer scratch;
};

static struct index_entry
empty_entry(void)
{
	return (struct index_entry){.summary = ROW_SUMMARY_EMPTY,
				    .partition_tombstone = NO_TOMBSTONE,
				    .range_tombstone = NO_TOMBSTONE};
}

struct error *
sstable_writer_open(struct sstable_context *context, struct arena *arena,
		    const struct sstable_options *options, struct sstable_writer **opened)
{
	const struct table *table = options->table;
	struct sstable_writer *writer = xmalloc(sizeof(*writer));
	*writer = (struct sstable_writer){
		.context = context,
		.arena = arena,
		.path = options->path,
		.id = {options->number, random_u64()},
		.encoder = {&context->codecs, table->storage.compression,
			    table->storage.compression_level, table->storage.min_compress_ratio},
		.chunk_bytes = MIN(table->storage.chunk_bytes, CHUNK_BYTES_MAX),
		.false_positive_chance = table->storage.bloom_filter_fp_chance,
		.block_entry = empty_entry(),
		.range_tombstone = NO_TOMBSTONE,
		.page_entry = empty_entry(),
		.facts = {table->id, table->generation, options->sequence,
			  .summary = ROW_SUMMARY_EMPTY},
	};
	uint8_t header[SSTABLE_HEADER_BYTES];
	store_le32(slice_store(header, SSTABLE_MAGIC), SSTABLE_VERSION);
	struct error *error =
		output_open(&writer->output, arena, options->path,
			    options->is_one_of_many ? SMALL_BUFFER_BYTES : BUFFER_BYTES);
	if (error == NULL)
		error = output_append(&writer->output, arena, slice_of(header, sizeof(header)));
	if (error != NULL)
		sstable_writer_free(writer);
	else
		*opened = writer;
	return error;
}

void
sstable_writer_free(struct sstable_writer *writer)
{
	output_close(&writer->output);
	buffer_free(&writer->block);
	buffer_free(&writer->page);
	buffer_free(&writer->root);
	buffer_free(&writer->first_partition);
	buffer_free(&writer->scratch);
	block_encoder_free(&writer->encoder);
	vec_free(&writer->record_ends);
	vec_free(&writer->hashes);
	free(writer);
}

uint64_t
sstable_writer_size(const struct sstable_writer *writer)
{
	return writer->output.size;
}

/* Appends the checksum to @chunk. */
static struct error *
write_chunk(struct sstable_writer *writer, struct buffer *chunk)
{
	buffer_put_le64(chunk,
			chunk_checksum(writer->id.salt, writer->output.size, buffer_slice(chunk)));
	writer->context->written_bytes += chunk->len;
	return output_append(&writer->output, writer->arena, buffer_slice(chunk));
}

static struct error *
end_page(struct sstable_writer *writer, struct index_key limit)
{
	struct buffer *chunk = &writer->scratch;
	chunk->len = 0;
	struct filter filter = filter_build(chunk, writer->hashes.items, writer->hashes.count,
					    writer->false_positive_chance);
	buffer_put(chunk, buffer_slice(&writer->page));
	buffer_put_le32(chunk, filter.line_count);
	buffer_put_u8(chunk, (uint8_t)filter.probes);

	struct index_entry *entry = &writer->page_entry;
	entry->limit = limit;
	entry->offset = writer->output.size;
	entry->bytes = (uint32_t)chunk->len;
	entry->partition_count = (uint32_t)writer->hashes.count;
	index_entry_write(&writer->root, entry);
	summary_merge(&writer->facts.summary, &entry->summary);
	writer->facts.partition_count += entry->partition_count;
	writer->facts.page_count++;

	*entry = empty_entry();
	writer->page.len = 0;
	writer->hashes.count = 0;
	return write_chunk(writer, chunk);
}

static inline void
end_record(struct sstable_writer *writer)
{
	vec_push(NULL, &writer->record_ends, (uint32_t)writer->block.len);
}

static void
list_block(struct sstable_writer *writer, const struct index_entry *entry)
{
	struct index_entry *page = &writer->page_entry;
	if (page->item_count++ == 0) {
		page->partition_tombstone = entry->partition_tombstone;
		page->range_tombstone = entry->range_tombstone;
	}
	summary_merge(&page->summary, &entry->summary);
	index_entry_write(&writer->page, entry);
	writer->facts.fragment_count += entry->item_count;
	writer->facts.data_bytes += entry->bytes;
}

/* Call it before taking slices of the block, which then stay put while it is written. */
static void
seal_block(struct sstable_writer *writer)
{
	image_end_partition(&writer->block);
	end_record(writer);
	buffer_reserve(&writer->block, CHECKSUM_BYTES + PACK_SLACK_BYTES);
}

/* Leaves the block's bytes in its buffer. */
static struct error *
write_block(struct sstable_writer *writer, struct index_key limit, bool is_last)
{
	if (writer->block.len > CHUNK_MAX_BYTES)
		return error_new(writer->arena, ERROR_SERVER,
				 "cannot write %s: a row is larger than 1 GiB", writer->path);
	struct index_entry *entry = &writer->block_entry;
	struct buffer *chunk =
		block_encode(&writer->encoder, &writer->block, writer->record_ends.items,
			     writer->record_ends.count, entry);
	writer->compresses_well = entry->stored_bytes < entry->bytes / 3 * 2 &&
				  entry->compression != COMPRESSION_NONE;
	writer->record_ends.count = 0;
	entry->limit = limit;
	entry->offset = writer->output.size;
	list_block(writer, entry);
	*entry = empty_entry();
	TRY(write_chunk(writer, chunk));

	if (is_last || writer->page_entry.item_count == PAGE_BLOCKS ||
	    writer->page.len >= PAGE_BYTES || writer->hashes.count >= PAGE_PARTITIONS)
		TRY(end_page(writer, limit));
	writer->block.len = 0;
	fiber_maybe_yield();
	return NULL;
}

static struct slice
last_partition(const struct sstable_writer *writer)
{
	return block_sized(writer->block.data + writer->partition_offset);
}

/* A short key from @last up to, not including, @next. */
static struct slice
separator(struct slice last, struct slice next)
{
	ASSERT(slice_compare(last, next) < 0);
	size_t common = 0;
	while (common < last.len && last.ptr[common] == next.ptr[common])
		common++;
	return common + 1 < MIN(last.len, next.len) ? slice_of(next.ptr, common + 1) : last;
}

/* The block ends with a partition's key and @tombstone, from partition_offset. */
static void
begin_piece(struct sstable_writer *writer, struct tombstone tombstone)
{
	writer->fragments_offset = writer->block.len;
	/* Each piece repeats the key, so long keys get longer pieces. */
	size_t header_bytes = writer->fragments_offset - writer->partition_offset;
	writer->split_size = writer->fragments_offset + writer->chunk_bytes + 4 * header_bytes;
	writer->block_entry.partition_count++;
	if (tombstone_is_set(tombstone))
		row_summary_add_tombstone(&writer->block_entry.summary, tombstone);
}

static void
count_partition(struct sstable_writer *writer)
{
	distribution_add(&writer->partition_bytes, writer->bytes, 1);
	distribution_add(&writer->partition_rows, writer->rows, 1);
}

/* What compresses does so better in larger blocks, which are then small on the disk too. */
static size_t
shared_block_bytes(const struct sstable_writer *writer)
{
	return writer->compresses_well ? MIN(writer->chunk_bytes, SHARED_BLOCK_BYTES_MAX)
				       : writer->chunk_bytes / BLOCKS_PER_CHUNK;
}

struct error *
sstable_writer_begin_partition(struct sstable_writer *writer, struct slice partition,
			       struct tombstone tombstone)
{
	ASSERT(!tombstone_is_set(writer->range_tombstone));
	if (writer->block.len > 0)
		count_partition(writer);
	writer->bytes = partition.len;
	writer->rows = 0;
	if (writer->block.len >= shared_block_bytes(writer)) {
		seal_block(writer);
		struct index_key limit = {separator(last_partition(writer), partition),
					  SLICE_EMPTY};
		TRY(write_block(writer, limit, false));
	} else if (writer->block.len > 0) {
		image_end_partition(&writer->block);
		end_record(writer);
	} else {
		buffer_set(&writer->first_partition, partition);
	}
	writer->partition_offset = writer->block.len;
	image_begin_partition(&writer->block, partition, tombstone);
	begin_piece(writer, tombstone);
	vec_push(NULL, &writer->hashes, filter_hash(partition));
	if (tombstone_is_set(tombstone)) {
		writer->partition_tombstones++;
		mortality_note_tombstone(&writer->mortality_sampler, tombstone.deleted_at);
	}
	return NULL;
}

static NOINLINE struct error *
split_partition(struct sstable_writer *writer)
{
	seal_block(writer);
	struct index_key limit = {last_partition(writer),
				  block_sized(writer->block.data + writer->position_offset)};
	struct tombstone tombstone = block_partition_tombstone(limit.partition);
	TRY(write_block(writer, limit, false));

	writer->block.len = writer->fragments_offset - writer->partition_offset;
	memmove(writer->block.data, writer->block.data + writer->partition_offset,
		writer->block.len);
	writer->partition_offset = 0;
	begin_piece(writer, tombstone);
	writer->block_entry.partition_tombstone = tombstone;
	writer->block_entry.range_tombstone = writer->range_tombstone;
	if (tombstone_is_set(writer->range_tombstone))
		row_summary_add_tombstone(&writer->block_entry.summary, writer->range_tombstone);
	return NULL;
}

struct error *
sstable_writer_add(struct sstable_writer *writer, struct fragment fragment)
{
	struct index_entry *entry = &writer->block_entry;
	if (unlikely(writer->block.len >= writer->split_size ||
		     entry->item_count == CHUNK_MAX_ITEMS))
		TRY(split_partition(writer));
	if (writer->block.len > writer->fragments_offset)
		end_record(writer);
	writer->position_offset = writer->block.len;
	image_add_fragment(&writer->block, fragment);
	entry->item_count++;
	writer->bytes += fragment.position.len + fragment.body.len;
	if (likely(!position_is_bound(fragment.position))) {
		writer->rows++;
		row_summary_add(&entry->summary, fragment.body);
		if (entry->summary.min_deletion != INT64_MAX)
			mortality_note_row(&writer->mortality_sampler, fragment.body);
		return NULL;
	}
	/* A file that breaks this could not be read back. */
	struct bound bound = bound_read(fragment.body);
	ASSERT(tombstone_equal(bound.below, writer->range_tombstone));
	writer->range_tombstone = bound.above;
	mortality_note_tombstone(&writer->mortality_sampler,
				 MAX(bound.below.deleted_at, bound.above.deleted_at));
	if (tombstone_is_set(bound.above))
		row_summary_add_tombstone(&entry->summary, bound.above);
	return NULL;
}

static struct error *
write_root_and_footer(struct sstable_writer *writer)
{
	struct buffer *chunk = &writer->scratch;
	chunk->len = 0;
	writer->facts.first_partition = buffer_slice(&writer->first_partition);
	writer->facts.written_at = clock_wall_us() / 1000000;
	writer->facts.mortality =
		mortality_conclude(&writer->mortality_sampler,
				   writer->facts.fragment_count + writer->partition_tombstones);
	SCOPED(buffer_free) struct buffer sizes = {0};
	count_partition(writer);
	distribution_write(&sizes, &writer->partition_bytes);
	distribution_write(&sizes, &writer->partition_rows);
	writer->facts.partition_sizes = buffer_slice(&sizes);
	sstable_facts_write(chunk, &writer->facts);
	buffer_put(chunk, buffer_slice(&writer->root));
	uint64_t root_offset = writer->output.size;
	uint64_t root_bytes = chunk->len;
	TRY(write_chunk(writer, chunk));

	static const uint8_t zeros[DISK_ALIGNMENT];
	uint64_t unpadded = writer->output.size + SSTABLE_FOOTER_BYTES;
	writer->id.bytes = align_up(unpadded, DISK_ALIGNMENT);
	TRY(output_append(&writer->output, writer->arena,
			  slice_of(zeros, writer->id.bytes - unpadded)));

	chunk->len = 0;
	buffer_put_le64(chunk, root_offset);
	buffer_put_le64(chunk, root_bytes);
	buffer_put_le64(chunk, writer->id.salt);
	return write_chunk(writer, chunk);
}

struct error *
sstable_writer_finish(struct sstable_writer *writer, struct sstable **sstable)
{
	ASSERT(writer->block.len > 0 && !tombstone_is_set(writer->range_tombstone));
	seal_block(writer);
	TRY(write_block(writer, (struct index_key){last_partition(writer), SLICE_EMPTY}, true));
	TRY(write_root_and_footer(writer));
	TRY(output_finish(&writer->output, writer->arena));
	return sstable_open(writer->context, writer->arena, writer->path, writer->id, sstable);
}
