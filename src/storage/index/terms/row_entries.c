#include "storage/index/terms/row_entries.h"

#include <xxhash.h>

#include "base/sort.h"
#include "row/search/bm25.h"

/* A tombstone has its row's clustering values, and would be proposed until it is purged. */
static bool
is_only_deleted(const struct term_source *source, const struct keyed_row *row)
{
	if (source->column->kind != COLUMN_CLUSTERING)
		return false;
	struct row_summary summary = ROW_SUMMARY_EMPTY;
	row_summary_add(&summary, row->fragment.body);
	return summary.live_until == 0;
}

struct row_entries
row_entries_of(struct term_segment *segment, struct term_maker *maker, const struct table *table,
	       const struct table_index *index, const struct keyed_row *row)
{
	struct term_source source = term_source_of(table, index);
	terms_of_row(maker, table, index->partitioner, &source, row);
	size_t count = term_count(maker);
	if (count == 0 || is_only_deleted(&source, row))
		return (struct row_entries){maker, .next = count};
	segment->base.rows++;
	segment->terms += count;
	arena_reset(&maker->scratch);
	struct buffer key = buffer_in(&maker->scratch);
	row_key_put(&key, row->partition, row->fragment.position);
	struct row_entries entries = {maker, .row = buffer_slice(&key)};
	if (!index_is_tokenized(index))
		return entries;
	entries.sorted = arena_alloc(&maker->scratch, count * sizeof(struct slice));
	for (size_t i = 0; i < count; i++)
		entries.sorted[i] = term_at(maker, i);
	qsort(entries.sorted, count, sizeof(struct slice), compare_slices);
	store_be32(entries.payload, (uint32_t)XXH3_64bits(maker->bytes.data, maker->bytes.len));
	store_be16(entries.payload + 6, (uint16_t)MIN(count, BM25_COUNT_MAX));
	return entries;
}

struct slice
row_entries_next(struct row_entries *entries)
{
	struct term_maker *maker = entries->maker;
	size_t first = entries->next++, count = term_count(maker);
	if (first >= count)
		return SLICE_NULL;
	struct entry entry = {term_at(maker, first), entries->row};
	if (entries->sorted != NULL) {
		entry.term = entries->sorted[first];
		while (entries->next < count &&
		       slice_equal(entries->sorted[entries->next], entry.term))
			entries->next++;
		store_be16(entries->payload + 4,
			   (uint16_t)MIN(entries->next - first, BM25_COUNT_MAX));
		entry.payload = slice_of(entries->payload, ENTRY_PAYLOAD_BYTES);
	}
	maker->value.len = 0;
	entry_put(&maker->value, entry);
	return buffer_slice(&maker->value);
}
