#include "storage/sstable/format.h"

#include <xxhash.h>

uint64_t
chunk_checksum(uint64_t salt, uint64_t offset, struct slice bytes)
{
	uint8_t place[16];
	store_le64(place, salt);
	store_le64(place + 8, offset);
	return XXH3_64bits(bytes.ptr, bytes.len) ^ XXH3_64bits(place, sizeof(place));
}

void
summary_merge(struct row_summary *into, const struct row_summary *other)
{
	into->min_timestamp = MIN(into->min_timestamp, other->min_timestamp);
	into->max_timestamp = MAX(into->max_timestamp, other->max_timestamp);
	into->live_until = MAX(into->live_until, other->live_until);
	into->min_deletion = MIN(into->min_deletion, other->min_deletion);
}

/* "Never" is the usual time, so it takes one byte. */
static void
time_write(struct buffer *out, int64_t time)
{
	buffer_put_varint(out, time == INT64_MAX ? 0 : zigzag_encode(time) + 1);
}

static int64_t
time_read(struct reader *in)
{
	uint64_t coded = reader_varint(in);
	return coded == 0 ? INT64_MAX : zigzag_decode(coded - 1);
}

static void
summary_write(struct buffer *out, const struct row_summary *summary)
{
	buffer_put_le64(out, (uint64_t)summary->min_timestamp);
	buffer_put_varint(out, (uint64_t)summary->max_timestamp - (uint64_t)summary->min_timestamp);
	time_write(out, summary->live_until);
	time_write(out, summary->min_deletion);
}

static void
summary_read(struct reader *in, struct row_summary *summary)
{
	uint64_t min_timestamp = reader_le64(in);
	summary->min_timestamp = (int64_t)min_timestamp;
	summary->max_timestamp = (int64_t)(min_timestamp + reader_varint(in));
	summary->live_until = time_read(in);
	summary->min_deletion = time_read(in);
}

static uint32_t
read_at_most(struct reader *in, size_t limit)
{
	uint64_t value = reader_varint(in);
	if (value <= limit)
		return (uint32_t)value;
	reader_fail(in);
	return 0;
}

void
index_entry_write(struct buffer *out, const struct index_entry *entry)
{
	buffer_put_sized(out, entry->limit.partition);
	buffer_put_sized(out, entry->limit.position);
	buffer_put_varint(out, entry->offset);
	buffer_put_varint(out, entry->bytes);
	buffer_put_varint(out, entry->packed_bytes);
	buffer_put_varint(out, entry->compression);
	if (entry->compression != COMPRESSION_NONE)
		buffer_put_varint(out, entry->stored_bytes);
	buffer_put_varint(out, entry->partition_count);
	buffer_put_varint(out, entry->item_count);
	summary_write(out, &entry->summary);
	tombstone_write(out, entry->partition_tombstone);
	tombstone_write(out, entry->range_tombstone);
}

void
index_entry_read(struct reader *in, struct index_entry *entry)
{
	entry->limit = index_key_read(in);
	entry->offset = reader_varint(in);
	entry->bytes = read_at_most(in, CHUNK_MAX_BYTES);
	entry->packed_bytes = read_at_most(in, entry->bytes);
	entry->compression = read_at_most(in, COMPRESSION_DEFLATE);
	entry->stored_bytes = entry->packed_bytes ? entry->packed_bytes : entry->bytes;
	if (entry->compression != COMPRESSION_NONE)
		entry->stored_bytes = read_at_most(in, entry->stored_bytes);
	entry->partition_count = read_at_most(in, UINT32_MAX);
	entry->item_count = read_at_most(in, CHUNK_MAX_ITEMS);
	summary_read(in, &entry->summary);
	entry->partition_tombstone = tombstone_read(in);
	entry->range_tombstone = tombstone_read(in);
}

void
sstable_facts_write(struct buffer *out, const struct sstable_facts *facts)
{
	buffer_put(out, uuid_slice(&facts->table));
	buffer_put_varint(out, facts->generation);
	buffer_put_varint(out, facts->sequence);
	buffer_put_varint(out, facts->partition_count);
	buffer_put_varint(out, facts->fragment_count);
	summary_write(out, &facts->summary);
	time_write(out, facts->written_at);
	buffer_put_varint(out, facts->data_bytes);
	mortality_write(out, &facts->mortality);
	buffer_put_sized(out, facts->partition_sizes);
	buffer_put_sized(out, facts->first_partition);
	buffer_put_varint(out, facts->page_count);
}

void
sstable_facts_read(struct reader *in, struct sstable_facts *facts)
{
	facts->table = uuid_of_slice(reader_bytes(in, sizeof(struct uuid)));
	facts->generation = reader_varint(in);
	facts->sequence = reader_varint(in);
	facts->partition_count = reader_varint(in);
	facts->fragment_count = reader_varint(in);
	summary_read(in, &facts->summary);
	facts->written_at = time_read(in);
	facts->data_bytes = reader_varint(in);
	mortality_read(in, &facts->mortality);
	facts->partition_sizes = reader_sized(in);
	facts->first_partition = reader_sized(in);
	facts->page_count = (uint32_t)reader_count(in);
}
