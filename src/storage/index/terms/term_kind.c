/* term_kind.c: the index that keeps an entry for each term of each row. */
#include <xxhash.h>

#include "row/search/bm25.h"
#include "storage/index/terms/sorter.h"

enum {
	COUNTED_ENTRIES_MAX = 64
};

/** The entries of one row, one by one. */
struct row_entries {
	struct term_maker *maker;
	struct slice *sorted; /* Its terms, if they are tokens. */
	size_t next;
	struct slice row;
	uint8_t payload[ENTRY_PAYLOAD_BYTES];
};

static int
compare_terms(const void *a, const void *b)
{
	return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static struct row_entries
entries_of_row(struct term_segment *segment, struct term_maker *maker, const struct table *table,
	       const struct table_index *index, const struct keyed_row *row)
{
	struct term_source source = term_source_of(table, index);
	terms_of_row(maker, table, index->partitioner, &source, row);
	struct row_entries entries = {maker};
	size_t count = term_count(maker);
	if (count == 0)
		return entries;
	segment->base.rows++;
	segment->terms += count;
	arena_reset(&maker->scratch);
	struct buffer key = buffer_in(&maker->scratch);
	row_key_put(&key, row->partition, row->fragment.position);
	entries.row = buffer_slice(&key);
	if (!index_is_tokenized(index))
		return entries;
	entries.sorted = arena_alloc(&maker->scratch, count * sizeof(struct slice));
	for (size_t i = 0; i < count; i++)
		entries.sorted[i] = term_at(maker, i);
	qsort(entries.sorted, count, sizeof(struct slice), compare_terms);
	store_be32(entries.payload, (uint32_t)XXH3_64bits(maker->bytes.data, maker->bytes.len));
	store_be16(entries.payload + 6, (uint16_t)MIN(count, BM25_COUNT_MAX));
	return entries;
}

/* Null at the end. */
static struct slice
next_entry(struct row_entries *entries)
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

static struct index_segment *
memory_new(struct pool *pool, __attribute__((unused)) const struct table_index *index)
{
	struct term_segment *segment = pool_alloc(pool, sizeof(*segment));
	*segment = (struct term_segment){.is_in_memory = true};
	return &segment->base;
}

static void
memory_add(struct index_segment *base, struct pool *pool, struct term_maker *maker,
	   const struct table *table, const struct table_index *index, const struct keyed_row *row)
{
	struct term_segment *segment = term_segment_of(base);
	struct row_entries entries = entries_of_row(segment, maker, table, index, row);
	for (struct slice entry; !slice_is_null(entry = next_entry(&entries));) {
		struct tree_key **slot = tree_claim(&segment->memory.tree, pool, entry);
		segment->memory.changes++;
		if (*slot != NULL)
			continue;
		*slot = pool_alloc(pool, sizeof(**slot) + entry.len);
		(*slot)->len = (uint32_t)entry.len;
		slice_store((uint8_t *)(*slot + 1), entry);
		segment->memory.entries++;
	}
}

struct term_builder {
	struct index_builder base;
	struct term_segment totals;
	struct term_maker maker;
	struct entry_sorter sorter;
};

static struct term_builder *
builder_of(struct index_builder *base)
{
	struct term_builder *builder = container_of(base, struct term_builder, base);
	builder->sorter.output = base->output;
	builder->sorter.memory_bytes = base->memory_bytes;
	return builder;
}

static struct index_builder *
builder_new(void)
{
	return &((struct term_builder *)xcalloc(1, sizeof(struct term_builder)))->base;
}

static struct error *
builder_add(struct index_builder *base, struct arena *arena, const struct keyed_row *row)
{
	struct term_builder *builder = builder_of(base);
	struct row_entries entries =
		entries_of_row(&builder->totals, &builder->maker, base->table, base->index, row);
	for (struct slice entry; !slice_is_null(entry = next_entry(&entries));)
		TRY(entry_sorter_add(&builder->sorter, arena, entry));
	return NULL;
}

static struct error *
builder_finish(struct index_builder *base, struct arena *arena, struct buffer *root)
{
	struct term_builder *builder = builder_of(base);
	buffer_put_varint(root, builder->totals.base.rows);
	buffer_put_varint(root, builder->totals.terms);
	return entry_sorter_finish(&builder->sorter, arena, root);
}

static void
builder_free(struct index_builder *base)
{
	struct term_builder *builder = builder_of(base);
	term_maker_free(&builder->maker);
	entry_sorter_free(&builder->sorter);
	free(builder);
}

static void
close_segment(struct index_segment *base)
{
	btree_close(&term_segment_of(base)->file);
	free(term_segment_of(base));
}

static struct index_segment *
open_segment(struct index_file *file, struct slice root)
{
	struct term_segment *segment = xcalloc(1, sizeof(*segment));
	struct reader in = reader_of(root);
	segment->base.rows = reader_varint(&in);
	segment->terms = reader_varint(&in);
	btree_open(&segment->file, file, &in);
	if (reader_finished(&in))
		return &segment->base;
	close_segment(&segment->base);
	return NULL;
}

static struct error *
check_segment(struct index_segment *base, struct arena *arena)
{
	SCOPED(btree_cursor_close)
	struct btree_cursor cursor = btree_cursor_of(&term_segment_of(base)->file, arena, false);
	cursor.leaves_cache = true;
	TRY(btree_seek(&cursor, SLICE_EMPTY));
	while (!slice_is_null(cursor.entry)) {
		TRY(btree_next(&cursor));
		fiber_maybe_yield();
	}
	return NULL;
}

const struct index_kind term_index_kind = {
	memory_new,   memory_add,   builder_new,   builder_add,	   builder_finish,
	builder_free, open_segment, close_segment, term_view_rank, check_segment,
};

static uint64_t
count_in_memory(const struct term_segment *segment, struct term_range range)
{
	const struct tree *tree = &segment->memory.tree;
	if (range.start.len == 0 && slice_is_null(range.end))
		return segment->memory.entries;
	uint64_t count = 0;
	for (struct tree_cursor at = tree_seek(tree, range.start, false, false);
	     count < COUNTED_ENTRIES_MAX; tree_step(tree, &at, false, false), count++)
		if (at.key == NULL || (!slice_is_null(range.end) &&
				       slice_compare(tree_key_bytes(at.key), range.end) >= 0))
			return count;
	double share = (slice_is_null(range.end) ? 1 : tree_share_below(tree, range.end)) -
		       tree_share_below(tree, range.start);
	return MAX(count, (uint64_t)(share * (double)segment->memory.entries));
}

struct error *
term_view_count(const struct index_view *view, struct arena *arena, struct term_range range,
		uint64_t *count)
{
	*count = 0;
	vec_for_each(segment, &view->in_memory)
		*count += count_in_memory(term_segment_of(*segment), range);
	vec_for_each(segment, &view->in_files) {
		struct btree *tree = &term_segment_of(*segment)->file;
		uint64_t below, through;
		TRY(btree_rank(tree, arena, range.start, &below));
		TRY(btree_rank(tree, arena, range.end, &through));
		*count += through - MIN(below, through);
	}
	return NULL;
}
