#include "storage/sstable/index.h"

#include "row/partitioner.h"

enum {
	WALK_MAX = 8, /* Slots to try beside a guess, before bisecting. */
};

static size_t
slots_offset(void)
{
	return align_up(sizeof(struct index), sizeof(struct cache_slot));
}

/* A page begins with its filter, whose lines should be cache lines. */
static size_t
bytes_offset(uint32_t count)
{
	return align_up(slots_offset() + count * (sizeof(struct cache_slot) + sizeof(int64_t) +
						  sizeof(uint32_t)),
			FILTER_LINE_BYTES);
}

size_t
index_size(uint32_t count, size_t byte_count)
{
	return bytes_offset(count) + byte_count;
}

uint8_t *
index_prepare(struct index *index, uint32_t count, size_t byte_count)
{
	index->cached.slots = (struct cache_slot *)((uint8_t *)index + slots_offset());
	index->live_until = (int64_t *)(index->cached.slots + count);
	index->entry_offsets = (uint32_t *)(index->live_until + count);
	index->bytes = (uint8_t *)index + bytes_offset(count);
	index->byte_count = (uint32_t)byte_count;
	index->filter = (struct filter){.lines = index->bytes};
	return index->bytes;
}

bool
index_parse(struct index *index, uint32_t count, struct slice entries)
{
	struct cache_slot *slots = index->cached.slots;
	struct reader in = reader_of(entries);
	struct index_key previous = {0};
	for (uint32_t i = 0; i < count; i++) {
		index->entry_offsets[i] = (uint32_t)(in.at - index->bytes);
		struct index_entry entry;
		index_entry_read(&in, &entry);
		if (in.failed || (i > 0 && index_key_compare(previous, entry.limit) >= 0))
			return false;
		slots[i] = (struct cache_slot){.prefix = key_prefix(entry.limit.partition)};
		index->live_until[i] = entry.summary.live_until;
		previous = entry.limit;
	}
	if (count == 0 || !reader_finished(&in))
		return false;
	index->cached.slot_count = count;
	index->first_prefix = slots[0].prefix;
	uint64_t half_span = (slots[count - 1].prefix - slots[0].prefix) / 2;
	index->slots_per_prefix = (count - 1) / ((double)half_span + 1);
	return true;
}

bool
index_parse_page(struct index *index, uint32_t count)
{
	if (index->byte_count < PAGE_TRAILER_BYTES)
		return false;
	struct slice body = slice_of(index->bytes, index->byte_count - PAGE_TRAILER_BYTES);
	struct filter *filter = &index->filter;
	filter->line_count = load_le32(body.ptr + body.len);
	filter->probes = body.ptr[body.len + 4];
	size_t filter_bytes = (size_t)filter->line_count * FILTER_LINE_BYTES;
	return filter_bytes <= body.len && filter->probes <= FILTER_PROBES_MAX &&
	       (filter->probes == 0) == (filter->line_count == 0) &&
	       index_parse(index, count, slice_skip(body, filter_bytes));
}

static struct reader
entry_reader(const struct index *index, uint32_t at)
{
	return (struct reader){index->bytes + index->entry_offsets[at],
			       index->bytes + index->byte_count};
}

struct index_key
index_limit(const struct index *index, uint32_t at)
{
	struct reader in = entry_reader(index, at);
	return index_key_read(&in);
}

void
index_entry_at(const struct index *index, uint32_t at, struct index_entry *entry)
{
	struct reader in = entry_reader(index, at);
	index_entry_read(&in, entry);
}

static NOINLINE uint32_t
bisect(const struct index *index, uint64_t prefix, const struct index_key *key)
{
	uint32_t low = 0;
	uint32_t high = index_count(index);
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		uint64_t found = index->cached.slots[middle].prefix;
		if (found != prefix ? found < prefix
				    : index_key_compare(index_limit(index, middle), *key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t
index_find(const struct index *index, uint64_t prefix, const struct index_key *key)
{
	const struct cache_slot *slots = index->cached.slots;
	uint32_t at = index_guess(index, prefix);
	if (slots[at].prefix > prefix) {
		uint32_t stop = at > WALK_MAX ? at - WALK_MAX : 0;
		while (at > stop && slots[at - 1].prefix > prefix)
			at--;
		if (at == 0 || slots[at - 1].prefix < prefix)
			return at;
	} else {
		uint32_t stop = MIN(at + WALK_MAX, index_count(index) - 1);
		uint32_t start = at;
		while (at < stop && slots[at].prefix < prefix)
			at++;
		if (at > start && slots[at].prefix > prefix)
			return at;
	}
	return bisect(index, prefix, key);
}
