#include "row/search/selection.h"

#include "row/partitioner.h"

enum {
	SLACK_ITEMS = 32,
	INSERTION_SORT_MAX = 24,
};

void
selection_free(struct selection *selection)
{
	vec_free(&selection->items);
	arena_free(&selection->arena);
}

void
selection_reset(struct selection *selection)
{
	arena_reset(&selection->arena);
	selection->items.count = selection->bytes = 0;
	selection->cutoff = SLICE_NULL;
}

static inline int
compare_items(const void *left, const void *right, void *context)
{
	const struct selection *selection = context;
	const struct selected *a = left, *b = right;
	int order = COMPARE(a->prefix, b->prefix) ?: slice_compare(a->key, b->key);
	return selection->descending ? -order : order;
}

static void
sort_items(struct selection *selection)
{
	struct selected *items = selection->items.items;
	size_t count = selection->items.count;
	if (count > INSERTION_SORT_MAX) {
		qsort_r(items, count, sizeof(*items), compare_items, selection);
		return;
	}
	for (size_t i = 1; i < count; i++) {
		struct selected item = items[i];
		size_t at = i;
		for (; at > 0 && compare_items(&item, &items[at - 1], selection) < 0; at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

void
selection_finish(struct selection *selection)
{
	sort_items(selection);
	struct selected *items = selection->items.items;
	size_t kept = 0;
	selection->bytes = 0;
	for (size_t i = 0; i < selection->items.count; i++) {
		if (kept > 0 && compare_items(&items[i], &items[kept - 1], selection) == 0)
			continue;
		if (kept > 0 &&
		    (kept >= selection->limit || selection->bytes > selection->byte_limit)) {
			selection->cutoff = items[kept - 1].key;
			break;
		}
		selection->bytes += items[i].key.len + items[i].value_len;
		items[kept++] = items[i];
	}
	selection->items.count = kept;
}

static void
shrink(struct selection *selection)
{
	selection_finish(selection);
	SCOPED(arena_free) struct arena old = selection->arena;
	selection->arena = (struct arena){0};
	selection->cutoff = arena_copy(&selection->arena, selection->cutoff);
	vec_for_each(item, &selection->items)
		item->key.ptr = arena_copy(&selection->arena,
					   slice_of(item->key.ptr, item->key.len + item->value_len))
					.ptr;
}

void
selection_add(struct selection *selection, struct slice key, struct slice value)
{
	if (!selection_wants(selection, key))
		return;
	uint8_t *bytes = arena_alloc(&selection->arena, key.len + value.len);
	slice_store(slice_store(bytes, key), value);
	vec_push(NULL, &selection->items,
		 (struct selected){key_prefix(key), slice_of(bytes, key.len), value.len});
	selection->bytes += key.len + value.len;
	if (selection->items.count / 2 > selection->limit + SLACK_ITEMS ||
	    selection->bytes / 2 > selection->byte_limit)
		shrink(selection);
}
