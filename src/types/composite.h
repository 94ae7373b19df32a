/*
 * composite.h: taking apart and building collections, tuples, UDTs and vectors. Their parts are
 * called items: the elements, the fields, or a map's keys and values in turn.
 */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"
#include "types/type.h"

struct composite_iterator {
	const struct type *type;
	struct reader reader; /* Failed once the value proves malformed. */
	size_t count;	      /* Items in all: twice the entries of a map. */
	size_t index;	      /* Items given so far. */
	size_t fixed_size;    /* Of a vector's elements, or 0. */
};

/** A null or empty collection has no items. Fields that a tuple or UDT lacks come as null. */
struct composite_iterator composite_iterate(const struct type *type, struct slice value);
/** False at the end. The item points into the value. */
bool composite_next(struct composite_iterator *iterator, struct slice *item);
/** All the items, as an array in @arena. */
struct slice *composite_items(struct arena *arena, const struct type *type, struct slice value,
			      size_t *count);
/** Item @index, or null. */
struct slice composite_item(const struct type *type, struct slice value, size_t index);

static inline const struct type *
composite_item_type(const struct type *type, size_t index)
{
	if (type_has_fields(type))
		return type->parameters[index];
	return type->parameters[type->kind == TYPE_MAP ? index & 1 : 0];
}

/** Appends one value to a buffer, item by item, in the order given. */
struct composite_builder {
	const struct type *type;
	struct buffer *out;
	size_t start;
	size_t count;
};

struct composite_builder composite_begin(struct buffer *out, const struct type *type);
/** @item may be null only in a tuple or UDT. */
void composite_add(struct composite_builder *builder, struct slice item);
/** The value, valid until the buffer next grows. */
struct slice composite_end(struct composite_builder *builder);

/** A value of @count items. Sets and maps are sorted first; of equal map keys the last wins. */
struct slice composite_build(struct arena *arena, const struct type *type,
			     const struct slice *items, size_t count);
