/*
 * format.h: the bytes of an SSTable. docs/storage.md has the details.
 *
 *   file = header (block+ page)+ root padding footer
 *
 * Blocks, pages and the root are chunks: bytes and a checksum. A block is an image (row/image.h),
 * a page lists blocks, and the root lists pages.
 */
#pragma once
#include "row/row.h"
#include "schema/table.h"
#include "storage/sstable/mortality.h"

#define SSTABLE_MAGIC SLICE_LITERAL("MANTOSST")

enum {
	SSTABLE_VERSION = 1,
	SSTABLE_HEADER_BYTES = 12, /* Magic, version. */
	SSTABLE_FOOTER_BYTES = 32, /* The root's offset and size, salt, checksum. */
	PAGE_TRAILER_BYTES = 5,	   /* The filter's lines and probes. */
	CHECKSUM_BYTES = 8,
	CHUNK_MAX_BYTES = 1 << 30,
	CHUNK_MAX_ITEMS = UINT16_MAX,
};

/** Binds @bytes to their file, by its @salt, and to their place in it. */
uint64_t chunk_checksum(uint64_t salt, uint64_t offset, struct slice bytes);

/** A full key. An empty position lies beyond all others of the partition. */
struct index_key {
	struct slice partition;
	struct slice position;
};

static inline int
index_key_compare(struct index_key a, struct index_key b)
{
	int order = slice_compare(a.partition, b.partition);
	if (order != 0)
		return order;
	if (a.position.len == 0 || b.position.len == 0)
		return (a.position.len == 0) - (b.position.len == 0);
	return slice_compare(a.position, b.position);
}

static inline struct index_key
index_key_read(struct reader *in)
{
	struct slice partition = reader_sized(in);
	return (struct index_key){partition, reader_sized(in)};
}

/** What a page says of a block, or the root of a page. */
struct index_entry {
	/*
	 * If the last partition goes on in the next block, the last key. Otherwise no position,
	 * and any bytes from the last partition up to, not including, the next.
	 */
	struct index_key limit;
	uint64_t offset;
	uint32_t stored_bytes; /* Without the checksum. */
	uint32_t packed_bytes; /* 0 if it is not packed. */
	uint32_t bytes;
	enum compression compression;
	uint32_t partition_count;
	uint32_t item_count; /* A block's fragments, or a page's blocks. */
	struct row_summary summary;
	/* In force at its start. */
	struct tombstone partition_tombstone;
	struct tombstone range_tombstone;
};

void index_entry_write(struct buffer *out, const struct index_entry *entry);
/** Fails @in if a field is out of range. */
void index_entry_read(struct reader *in, struct index_entry *entry);

/** What the root says of the whole file, before its entries. */
struct sstable_facts {
	struct uuid table;
	uint64_t generation;
	uint64_t sequence; /* Its newest content had reached this shard by then. */
	uint64_t partition_count;
	uint64_t fragment_count;
	struct row_summary summary;
	struct slice first_partition;
	uint32_t page_count;
	int64_t written_at;  /* Unix seconds. */
	uint64_t data_bytes; /* Of its blocks, decoded. */
	struct mortality mortality;
	struct slice partition_sizes; /* Two distributions, written out: of bytes and of rows. */
};

void sstable_facts_write(struct buffer *out, const struct sstable_facts *facts);
void sstable_facts_read(struct reader *in, struct sstable_facts *facts);

void summary_merge(struct row_summary *into, const struct row_summary *other);
