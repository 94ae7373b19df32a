#include "storage/integrity/recognize.h"

#include "row/image.h"
#include "storage/sstable/filter.h"
#include "storage/sstable/pack.h"

enum {
	FIRST_ROOM_BYTES = 1 << 20,
	ROOM_GROWTH = 32,
};

/* Entries list chunks in the order of the file. */
static bool
take_entries(struct slice bytes, struct slice *entries)
{
	struct reader in = reader_of(bytes);
	for (uint64_t end = SSTABLE_HEADER_BYTES; reader_left(&in) > 0;) {
		struct index_entry entry;
		index_entry_read(&in, &entry);
		if (entry.offset < end || entry.offset > INT64_MAX)
			return false;
		end = entry.offset + entry.stored_bytes + CHECKSUM_BYTES;
	}
	if (entries != NULL)
		*entries = bytes;
	return bytes.len > 0 && !in.failed;
}

bool
recognize_root(struct slice chunk, struct sstable_facts *facts, struct slice *entries)
{
	struct reader in = reader_of(chunk);
	sstable_facts_read(&in, facts);
	struct slice rest = reader_bytes(&in, reader_left(&in));
	if (in.failed || !take_entries(rest, entries))
		return false;
	uint64_t pages = 0, partitions = 0;
	for (in = reader_of(rest); reader_left(&in) > 0; pages++) {
		struct index_entry entry;
		index_entry_read(&in, &entry);
		partitions += entry.partition_count;
	}
	return pages == facts->page_count && partitions == facts->partition_count;
}

bool
recognize_page(struct slice chunk, struct slice *entries)
{
	if (chunk.len < PAGE_TRAILER_BYTES)
		return false;
	chunk.len -= PAGE_TRAILER_BYTES;
	uint64_t filter_bytes = (uint64_t)load_le32(chunk.ptr + chunk.len) * FILTER_LINE_BYTES;
	return filter_bytes <= chunk.len && take_entries(slice_skip(chunk, filter_bytes), entries);
}

static bool
fragment_is_sound(struct fragment fragment)
{
	if (slice_equal(fragment.position, POSITION_OF_STATIC_ROW))
		return row_is_valid(fragment.body);
	if (slice_compare(fragment.position, POSITION_FIRST) < 0 ||
	    slice_compare(fragment.position, POSITION_LAST) > 0)
		return false;
	if (!position_is_bound(fragment.position))
		return position_kind(fragment.position) == POSITION_ROW &&
		       row_is_valid(fragment.body);
	struct reader in = reader_of(fragment.body);
	tombstone_read(&in);
	tombstone_read(&in);
	return reader_finished(&in);
}

bool
block_image_is_sound(struct slice bytes, struct index_key after, struct index_key *last)
{
	struct image_reader image = image_reader_of(bytes);
	*last = after;
	for (bool is_first = true; image_next_partition(&image); is_first = false) {
		int order = slice_compare(last->partition, image.partition);
		if (order > 0 || (order == 0 && !is_first) || image.partition.len == 0)
			return false;
		*last = (struct index_key){image.partition,
					   order == 0 ? last->position : SLICE_EMPTY};
		size_t count = 0;
		for (struct fragment fragment; image_next_fragment(&image, &fragment); count++) {
			if (slice_compare(last->position, fragment.position) >= 0 ||
			    !fragment_is_sound(fragment))
				return false;
			last->position = fragment.position;
		}
		if (order == 0 && count == 0)
			return false;
	}
	return bytes.len > 0 && !image.in.failed;
}

static bool
recognize_within(struct codecs *codecs, struct slice chunk, size_t room, struct index_key after,
		 struct buffer *image, struct index_key *last)
{
	SCOPED(buffer_free) struct buffer inflated = {0};
	for (enum compression codec = COMPRESSION_NONE; codec <= COMPRESSION_DEFLATE; codec++) {
		size_t size = room;
		if (!codec_decompress_up_to(codecs, codec, chunk, buffer_reserve(&inflated, room),
					    &size))
			continue;
		struct slice bytes = slice_of(inflated.data, size);
		image->len = 0;
		size = room;
		if (unpack_up_to(bytes, buffer_reserve(image, room), &size))
			image->len = size;
		else
			buffer_put(image, bytes);
		if (block_image_is_sound(buffer_slice(image), after, last))
			return true;
	}
	return false;
}

bool
recognize_block(struct codecs *codecs, struct slice chunk, struct index_key after,
		struct buffer *image, struct index_key *last)
{
	for (uint64_t room = FIRST_ROOM_BYTES; room <= CHUNK_MAX_BYTES; room *= ROOM_GROWTH) {
		if (recognize_within(codecs, chunk, room, after, image, last))
			return true;
	}
	return false;
}
