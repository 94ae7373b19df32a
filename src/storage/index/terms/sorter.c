#include "storage/index/terms/sorter.h"

#include "base/prefetch.h"
#include "runtime/budget.h"
#include "storage/index/terms/merge.h"

enum {
	FAN_IN = 16,
	INSERTION_SORT_MAX = 24,
	/* Terms that agree this far are left to qsort(), which bounds the recursion. */
	RADIX_DEPTH_MAX = 256,
	ITEMS_PER_YIELD = 4096,
	PREFETCH_DISTANCE = 8,
};

struct sort_item {
	uint64_t digits; /* Eight bytes of the term, padded with zeros. */
	uint32_t offset;
	uint32_t len;
};

struct spill {
	struct index_file file;
	struct term_segment segment;
	unsigned generation; /* How often its entries have been merged. */
};

static void
free_spill(struct spill *spill)
{
	btree_close(&spill->segment.file);
	index_file_close(&spill->file);
	free(spill);
}

static void
declare(struct entry_sorter *sorter, size_t bytes)
{
	budget_add(MEMORY_INDEXES, (ptrdiff_t)bytes - (ptrdiff_t)sorter->declared_bytes);
	sorter->declared_bytes = bytes;
}

void
entry_sorter_free(struct entry_sorter *sorter)
{
	declare(sorter, 0);
	buffer_free(&sorter->bytes);
	vec_free(&sorter->items);
	vec_for_each(spill, &sorter->spills)
		free_spill(*spill);
	vec_free(&sorter->spills);
}

static inline struct slice
entry_of(const uint8_t *bytes, const struct sort_item *item)
{
	return slice_of(bytes + item->offset, item->len);
}

static inline uint64_t
digits_of(struct slice term, size_t depth)
{
	return key_prefix(slice_skip(term, MIN(depth, term.len)));
}

static int
compare_entries(const void *a, const void *b, void *bytes)
{
	return slice_compare(entry_of(bytes, a), entry_of(bytes, b));
}

static void
insertion_sort(uint8_t *bytes, struct sort_item *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct sort_item item = items[i];
		size_t at = i;
		for (; at > 0 && compare_entries(&item, &items[at - 1], bytes) < 0; at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

/* Stable, so the entries of one term stay in key order. Bytes that never differ cost nothing. */
static void
sort_by_digits(struct sort_item *items, struct sort_item *spare, size_t count)
{
	uint64_t differing = 0;
	for (size_t i = 1; i < count; i++)
		differing |= items[i].digits ^ items[0].digits;
	struct sort_item *from = items, *to = spare;
	for (unsigned shift = 0; shift < 64; shift += 8) {
		if ((uint8_t)(differing >> shift) == 0)
			continue;
		uint32_t starts[256] = {0};
		for (size_t i = 0; i < count; i++)
			starts[(uint8_t)(from[i].digits >> shift)]++;
		for (uint32_t digit = 0, sum = 0; digit < 256; digit++) {
			sum += starts[digit];
			starts[digit] = sum - starts[digit];
		}
		for (size_t i = 0; i < count; i++) {
			to[starts[(uint8_t)(from[i].digits >> shift)]++] = from[i];
			if (i % ITEMS_PER_YIELD == 0)
				fiber_maybe_yield();
		}
		struct sort_item *sorted = to;
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
}

/* No term is a prefix of another, so those that agree until one of them ends are equal. */
static void
sort_items(uint8_t *bytes, struct sort_item *items, struct sort_item *spare, size_t count,
	   size_t depth)
{
	if (count <= INSERTION_SORT_MAX) {
		insertion_sort(bytes, items, count);
		return;
	}
	if (depth >= RADIX_DEPTH_MAX) {
		qsort_r(items, count, sizeof(*items), compare_entries, bytes);
		return;
	}
	for (size_t i = 0; depth > 0 && i < count; i++)
		items[i].digits = digits_of(entry_parse(entry_of(bytes, &items[i])).term, depth);
	sort_by_digits(items, spare, count);
	depth += sizeof(items->digits);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && items[end].digits == items[first].digits;)
			end++;
		if (end - first > 1 && entry_parse(entry_of(bytes, &items[first])).term.len > depth)
			sort_items(bytes, items + first, spare, end - first, depth);
		if (first / ITEMS_PER_YIELD != end / ITEMS_PER_YIELD)
			fiber_maybe_yield();
	}
}

static struct error *
write_items(struct entry_sorter *sorter, struct arena *arena, struct btree_writer *writer)
{
	struct sort_item *items = sorter->items.items;
	size_t count = sorter->items.count;
	struct sort_item *spare = xmalloc((count + 1) * sizeof(*spare));
	sort_items(sorter->bytes.data, items, spare, count, 0);
	free(spare);
	for (size_t i = 0; i < count; i++) {
		if (i + PREFETCH_DISTANCE < count)
			prefetch(sorter->bytes.data + items[i + PREFETCH_DISTANCE].offset);
		TRY(btree_add(writer, arena, entry_of(sorter->bytes.data, &items[i])));
	}
	sorter->items.count = sorter->bytes.len = 0;
	return NULL;
}

static struct error *
copy_spills(struct entry_sorter *sorter, struct arena *arena, size_t first,
	    struct btree_writer *writer)
{
	struct index_view view = {0};
	for (size_t i = first; i < sorter->spills.count; i++)
		vec_push(arena, &view.in_files, &sorter->spills.items[i]->segment.base);
	SCOPED(term_merge_close) struct term_merge merge = term_merge_of(arena, &view, false);
	merge.leaves_cache = true;
	TRY(term_merge_seek(&merge, (struct term_range){SLICE_EMPTY}));
	while (!slice_is_null(merge.entry)) {
		TRY(btree_add(writer, arena, merge.entry));
		TRY(term_merge_next(&merge));
	}
	return NULL;
}

/* A tree of the last @merged spills, which go; or if that is 0, of the items. */
static struct error *
write_tree(struct entry_sorter *sorter, struct arena *arena, struct index_output *output,
	   size_t merged, struct buffer *root)
{
	SCOPED(btree_writer_free) struct btree_writer writer = {output};
	TRY(merged > 0 ? copy_spills(sorter, arena, sorter->spills.count - merged, &writer)
		       : write_items(sorter, arena, &writer));
	for (; merged > 0; merged--)
		free_spill(sorter->spills.items[--sorter->spills.count]);
	return btree_finish(&writer, arena, root);
}

static struct error *
add_spill(struct entry_sorter *sorter, struct arena *arena, size_t merged, unsigned generation)
{
	RARE_PATH("index: entries spilled");
	SCOPED(index_output_discard)
	struct index_output output = index_output_scratch(sorter->output, arena);
	struct buffer written = buffer_in(arena);
	TRY(index_output_open(&output, arena));
	TRY(write_tree(sorter, arena, &output, merged, &written));
	TRY(index_output_finish(&output, arena, &written));

	struct spill *spill = xcalloc(1, sizeof(*spill));
	spill->file = (struct index_file){output.context, .salt = output.salt};
	spill->generation = generation;
	vec_push(NULL, &sorter->spills, spill);
	struct slice root;
	TRY(index_file_open(&spill->file, arena, output.path, &root));
	struct reader in = reader_of(root);
	btree_open(&spill->segment.file, &spill->file, &in);
	ASSERT(reader_finished(&in));
	return NULL;
}

static struct error *
spill_items(struct entry_sorter *sorter, struct arena *arena)
{
	SCOPED(arena_free) struct arena scratch = {0};
	struct error *error = add_spill(sorter, &scratch, 0, 0);
	for (unsigned generation = 0;
	     error == NULL && sorter->spills.count >= FAN_IN &&
	     sorter->spills.items[sorter->spills.count - FAN_IN]->generation == generation;)
		error = add_spill(sorter, &scratch, FAN_IN, ++generation);
	return error_copy(arena, error);
}

struct error *
entry_sorter_add(struct entry_sorter *sorter, struct arena *arena, struct slice entry)
{
	vec_push(NULL, &sorter->items,
		 (struct sort_item){digits_of(entry_parse(entry).term, 0),
				    (uint32_t)sorter->bytes.len, (uint32_t)entry.len});
	buffer_put(&sorter->bytes, entry);
	size_t held = sorter->bytes.len + 2 * sorter->items.count * sizeof(struct sort_item);
	if (unlikely(held > sorter->declared_bytes))
		declare(sorter, held + held / 4);
	return unlikely(held >= sorter->memory_bytes) ? spill_items(sorter, arena) : NULL;
}

struct error *
entry_sorter_finish(struct entry_sorter *sorter, struct arena *arena, struct buffer *root)
{
	if (sorter->spills.count > 0 && sorter->items.count > 0)
		TRY(spill_items(sorter, arena));
	return write_tree(sorter, arena, sorter->output, sorter->spills.count, root);
}
