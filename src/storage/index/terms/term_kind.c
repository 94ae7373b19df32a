/* term_kind.c: the index that keeps an entry for each term of each row. */
#include "storage/index/terms/row_entries.h"
#include "storage/index/terms/sorter.h"

struct term_builder {
	struct index_builder base;
	struct term_segment totals;
	struct term_maker maker;
	struct entry_sorter sorter;
};

static struct term_builder *
builder_of(struct index_builder *base)
{
	return container_of(base, struct term_builder, base);
}

static struct index_builder *
builder_new(struct index_builder base)
{
	struct term_builder *builder = xmalloc(sizeof(*builder));
	*builder = (struct term_builder){base, .sorter = {base.output, base.memory_bytes}};
	return &builder->base;
}

static struct error *
builder_add(struct index_builder *base, struct arena *arena, const struct keyed_row *row)
{
	struct term_builder *builder = builder_of(base);
	struct row_entries entries =
		row_entries_of(&builder->totals, &builder->maker, base->table, base->index, row);
	for (struct slice entry; !slice_is_null(entry = row_entries_next(&entries));)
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
	TRY(btree_seek(&cursor, prefixed_key_of(SLICE_EMPTY)));
	while (!slice_is_null(cursor.entry.bytes)) {
		TRY(btree_next(&cursor));
		fiber_maybe_yield();
	}
	return NULL;
}

const struct index_kind term_index_kind = {
	.memory_new = term_memory_new,
	.memory_add = term_memory_add,
	.memory_settle = term_memory_settle,
	.builder_new = builder_new,
	.builder_add = builder_add,
	.builder_finish = builder_finish,
	.builder_free = builder_free,
	.open = open_segment,
	.close = close_segment,
	.rank = term_view_rank,
	.check = check_segment,
};

struct error *
term_view_count(const struct index_view *view, struct arena *arena, struct term_range range,
		uint64_t *count)
{
	*count = 0;
	vec_for_each(segment, &view->in_memory)
		*count += term_memory_count(term_segment_of(*segment), range);
	struct prefixed_key start = prefixed_key_of(range.start), end = prefixed_key_of(range.end);
	for (size_t i = 0; i < view->in_files.count; i++) {
		term_view_prefetch(view, i, start);
		uint64_t part;
		TRY(btree_count(&term_segment_of(view->in_files.items[i])->file, arena, start, end,
				&part));
		*count += part;
	}
	return NULL;
}
