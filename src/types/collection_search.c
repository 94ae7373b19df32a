#include "types/collection_search.h"

#include "types/value.h"

static bool
has_index(struct collection_search *search)
{
	if (search->searches < SEARCHES_BEFORE_INDEX) {
		search->searches++;
		return false;
	}
	if (search->items == NULL)
		search->items =
			composite_items(search->arena, search->type, search->value, &search->count);
	return true;
}

static size_t
items_per_entry(const struct collection_search *search)
{
	return search->type->kind == TYPE_MAP ? 2 : 1;
}

/* How many items come before the first entry that is not below @wanted. */
static size_t
items_below(const struct type *type, const struct slice *items, size_t count, size_t step,
	    struct slice wanted)
{
	size_t low = 0;
	for (size_t high = count / step; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (value_compare(type, items[middle * step], wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low * step;
}

struct composite_iterator
collection_search_seek(struct collection_search *search, struct slice key)
{
	struct composite_iterator items = composite_iterate(search->type, search->value);
	if (!has_index(search))
		return items;
	items.index = items_below(search->type->parameters[0], search->items, search->count,
				  items_per_entry(search), key);
	if (items.index > 0) {
		struct slice last = search->items[items.index - 1];
		items.reader = reader_of(slice_skip(
			search->value, (size_t)(last.ptr - search->value.ptr) + last.len));
	}
	return items;
}

struct slice
collection_search_key(struct collection_search *search, struct slice key)
{
	struct composite_iterator items = collection_search_seek(search, key);
	for (struct slice item; composite_next(&items, &item);) {
		int order = value_compare(search->type->parameters[0], item, key);
		if (order > 0 || (search->type->kind == TYPE_MAP && !composite_next(&items, &item)))
			break;
		if (order == 0)
			return item;
	}
	return SLICE_NULL;
}

struct slice
collection_search_index(struct collection_search *search, size_t index)
{
	if (!has_index(search))
		return composite_item(search->type, search->value, index);
	return index < search->count ? search->items[index] : SLICE_NULL;
}

static int
compare_values(const void *a, const void *b, void *type)
{
	return value_compare(type, *(const struct slice *)a, *(const struct slice *)b);
}

bool
collection_search_has_value(struct collection_search *search, struct slice wanted)
{
	size_t step = items_per_entry(search);
	const struct type *type = search->type->parameters[step - 1];
	if (!has_index(search)) {
		struct composite_iterator items = composite_iterate(search->type, search->value);
		for (struct slice item; composite_next(&items, &item);)
			if (items.index % step == 0 && value_compare(type, item, wanted) == 0)
				return true;
		return false;
	}
	size_t count = search->count / step;
	if (search->sorted_values == NULL) {
		struct slice *values = arena_array(search->arena, struct slice, count);
		for (size_t i = 0; i < count; i++)
			values[i] = search->items[i * step + step - 1];
		qsort_r(values, count, sizeof(*values), compare_values, (void *)type);
		search->sorted_values = values;
	}
	size_t at = items_below(type, search->sorted_values, count, 1, wanted);
	return at < count && value_compare(type, search->sorted_values[at], wanted) == 0;
}
