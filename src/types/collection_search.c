#include "types/collection_search.h"

#include "types/value.h"

enum {
	SEARCHES_BEFORE_INDEX = 8
};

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

/* The first item of the entry that begins with @wanted, or NULL. */
static const struct slice *
bisect(const struct type *type, const struct slice *items, size_t count, size_t step,
       struct slice wanted)
{
	for (size_t low = 0, high = count / step; low < high;) {
		size_t middle = low + (high - low) / 2;
		int order = value_compare(type, wanted, items[middle * step]);
		if (order == 0)
			return &items[middle * step];
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

struct slice
collection_search_key(struct collection_search *search, struct slice key)
{
	if (!has_index(search))
		return composite_find(search->type, search->value, key);
	size_t step = items_per_entry(search);
	const struct slice *entry =
		bisect(search->type->parameters[0], search->items, search->count, step, key);
	return entry != NULL ? entry[step - 1] : SLICE_NULL;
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
	return bisect(type, search->sorted_values, count, 1, wanted) != NULL;
}
