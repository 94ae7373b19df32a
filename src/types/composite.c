#include "types/composite.h"

#include "types/value.h"
#include "types/vint.h"

struct composite_iterator
composite_iterate(const struct type *type, struct slice value)
{
	struct composite_iterator iterator = {.type = type, .reader = reader_of(value)};
	if (type_has_fields(type)) {
		iterator.count = type->parameter_count;
		return iterator;
	}
	if (value.len == 0)
		return iterator;
	if (type->kind == TYPE_VECTOR) {
		iterator.count = type->dimension;
		iterator.fixed_size = type_fixed_size(type->parameters[0]);
	} else {
		iterator.count = (size_t)reader_be32(&iterator.reader) * type->parameter_count;
	}
	/* So that callers may allocate by the count. */
	if (iterator.count > reader_left(&iterator.reader)) {
		reader_fail(&iterator.reader);
		iterator.count = 0;
	}
	return iterator;
}

bool
composite_next(struct composite_iterator *iterator, struct slice *item)
{
	struct reader *reader = &iterator->reader;
	if (iterator->index == iterator->count || reader->failed)
		return false;
	if (iterator->type->kind == TYPE_VECTOR) {
		*item = reader_bytes(reader, iterator->fixed_size ? iterator->fixed_size
								  : vint_read(reader));
	} else if (reader_left(reader) == 0 && !type_is_collection(iterator->type)) {
		*item = SLICE_NULL;
	} else {
		int32_t length = (int32_t)reader_be32(reader);
		*item = length < 0 ? SLICE_NULL : reader_bytes(reader, (size_t)length);
	}
	iterator->index += !reader->failed;
	return !reader->failed;
}

struct slice *
composite_items(struct arena *arena, const struct type *type, struct slice value, size_t *count)
{
	struct composite_iterator iterator = composite_iterate(type, value);
	struct slice *items = arena_array(arena, struct slice, iterator.count);
	for (struct slice item; composite_next(&iterator, &item);)
		items[iterator.index - 1] = item;
	*count = iterator.count;
	return items;
}

struct slice
composite_item(const struct type *type, struct slice value, size_t index)
{
	struct composite_iterator iterator = composite_iterate(type, value);
	for (struct slice item; composite_next(&iterator, &item);) {
		if (iterator.index > index)
			return item;
	}
	return SLICE_NULL;
}

struct composite_builder
composite_begin(struct buffer *out, const struct type *type)
{
	struct composite_builder builder = {.type = type, .out = out, .start = out->len};
	if (type_is_collection(type))
		buffer_put_be32(out, 0);
	return builder;
}

void
composite_add(struct composite_builder *builder, struct slice item)
{
	if (builder->type->kind != TYPE_VECTOR)
		buffer_put_be32(builder->out,
				slice_is_null(item) ? UINT32_MAX : (uint32_t)item.len);
	else if (type_fixed_size(builder->type->parameters[0]) == 0)
		vint_put(builder->out, item.len);
	buffer_put(builder->out, item);
	builder->count++;
}

struct slice
composite_end(struct composite_builder *builder)
{
	if (type_is_collection(builder->type))
		store_be32(builder->out->data + builder->start,
			   (uint32_t)(builder->count / builder->type->parameter_count));
	return slice_skip(buffer_slice(builder->out), builder->start);
}

/* A set's element, or a map's key and value. */
struct entry {
	struct slice key;
	struct slice value;
	size_t position;
};

static int
compare_entries(const void *left, const void *right, void *key_type)
{
	const struct entry *a = left;
	const struct entry *b = right;
	int order = value_compare(key_type, a->key, b->key);
	return order ? order : COMPARE(a->position, b->position);
}

static void
add_sorted(struct arena *arena, struct composite_builder *builder, const struct slice *items,
	   size_t item_count)
{
	const struct type *key_type = builder->type->parameters[0];
	size_t width = builder->type->parameter_count;
	size_t count = item_count / width;
	struct entry *entries = arena_alloc(arena, count * sizeof(*entries));
	for (size_t i = 0; i < count; i++)
		entries[i] = (struct entry){items[i * width], items[i * width + width - 1], i};
	qsort_r(entries, count, sizeof(*entries), compare_entries, (void *)key_type);

	for (size_t i = 0; i < count; i++) {
		struct slice key = entries[i].key;
		while (i + 1 < count && value_compare(key_type, key, entries[i + 1].key) == 0)
			i++;
		composite_add(builder, key);
		if (builder->type->kind == TYPE_MAP)
			composite_add(builder, entries[i].value);
	}
}

static bool
keys_ascend(const struct type *type, const struct slice *items, size_t count)
{
	size_t width = type->parameter_count;
	for (size_t i = width; i < count; i += width)
		if (value_compare(type->parameters[0], items[i - width], items[i]) >= 0)
			return false;
	return true;
}

struct slice
composite_build(struct arena *arena, const struct type *type, const struct slice *items,
		size_t count)
{
	struct buffer out = buffer_in(arena);
	size_t size = 4;
	for (size_t i = 0; i < count; i++)
		size += 4 + items[i].len;
	buffer_reserve(&out, size);

	struct composite_builder builder = composite_begin(&out, type);
	if ((type->kind == TYPE_SET || type->kind == TYPE_MAP) &&
	    !keys_ascend(type, items, count)) {
		add_sorted(arena, &builder, items, count);
	} else {
		for (size_t i = 0; i < count; i++)
			composite_add(&builder, items[i]);
	}
	return composite_end(&builder);
}
