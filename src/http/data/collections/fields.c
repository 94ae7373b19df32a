#include "http/data/collections/fields.h"

#include <stdio.h>

#include "base/sort.h"
#include "types/composite.h"
#include "types/ordered.h"

enum {
	KEY_DIGEST_MARK = 0xF9,
	NAME_END = 0xFE,
	SHAPE_MARK = 0xFF,
	KEY_BYTES_MAX_PLAIN = 64,
	/* A longer shape is left empty, so that it seems to lack every field. */
	SHAPE_BYTES_MAX = 4096,
	/* Up to this many terms are each a test, whose entries come in the order of their keys. */
	SEPARATE_TERMS_MAX = 16,
};

typedef VEC(struct slice) slice_list;

static struct slice
extend_key(struct arena *arena, struct slice parent, struct slice name)
{
	size_t length = parent.len + name.len + 1;
	struct buffer key = {arena_alloc(arena, length + 1), 0, length + 1, arena};
	buffer_put(&key, parent);
	buffer_put(&key, name);
	if (length > KEY_BYTES_MAX_PLAIN) {
		doc_digest_tail(&key, 0);
		struct slice digest = buffer_slice(&key);
		key = buffer_in(arena);
		buffer_put_u8(&key, KEY_DIGEST_MARK);
		buffer_put_hex(&key, digest);
	}
	buffer_put_u8(&key, NAME_END);
	return buffer_slice(&key);
}

struct slice
field_key(struct arena *arena, const struct doc_path *path)
{
	struct slice key = SLICE_EMPTY;
	for (size_t i = 0; i < path->count; i++)
		key = extend_key(arena, key, path->names[i]);
	return key;
}

static struct slice
join(struct arena *arena, struct slice key, uint8_t role, struct slice form)
{
	size_t length = key.len + 1 + form.len;
	uint8_t *bytes = arena_alloc(arena, length);
	*slice_store(bytes, key) = role;
	slice_store(bytes + key.len + 1, form);
	return slice_of(bytes, length);
}

struct shredder {
	struct arena *arena;
	const struct collection_settings *settings;
	slice_list terms;
	slice_list scalar_keys;
	struct buffer form;
};

/** A value's place in its document. */
struct site {
	struct slice key;
	const struct path_tree *rule;
	bool is_indexed;
	bool is_within_array;
};

static void shred_members(struct shredder *shredder, const struct json *container,
			  const struct site *site);

/* @array is the site of the array that it is an element of, or NULL. */
static void
shred_value(struct shredder *shredder, const struct json *value, const struct site *site,
	    const struct site *array)
{
	struct arena *arena = shredder->arena;
	bool is_container = doc_is_container(value), is_element = array && array->is_indexed;
	shredder->form.len = 0;
	if (site->is_indexed || is_element)
		doc_put_form(&shredder->form, value);
	struct slice form = buffer_slice(&shredder->form);
	if (site->is_indexed)
		vec_push(arena, &shredder->terms,
			 join(arena, site->key, is_container ? ROLE_CONTAINER : ROLE_SCALAR, form));
	if (is_element)
		vec_push(arena, &shredder->terms, join(arena, array->key, ROLE_ELEMENT, form));
	if (site->is_indexed && !is_container && !site->is_within_array)
		vec_push(arena, &shredder->scalar_keys, site->key);
	bool has_listed_below = site->rule != NULL && !site->rule->is_end;
	if (is_container && (site->is_indexed || has_listed_below))
		shred_members(shredder, value, site);
}

static void
shred_members(struct shredder *shredder, const struct json *container, const struct site *site)
{
	bool is_array = container->kind == JSON_ARRAY;
	size_t index = 0;
	json_for_each(member, container) {
		if (doc_is_special_name(member->key))
			continue;
		char digits[24];
		struct slice name = member->key;
		if (is_array)
			name = slice_of(digits,
					(size_t)snprintf(digits, sizeof(digits), "%zu", index++));
		struct site inner = {extend_key(shredder->arena, site->key, name),
				     indexing_step(site->rule, name),
				     .is_within_array = is_array || site->is_within_array};
		inner.is_indexed = indexing_covers(shredder->settings, inner.rule) ||
				   (site->key.len == 0 && json_key_is(member, "_id"));
		shred_value(shredder, member, &inner, is_array ? site : NULL);
	}
}

static struct slice
shape_of(struct arena *arena, slice_list *keys)
{
	if (keys->count > 1)
		qsort(keys->items, keys->count, sizeof(struct slice), compare_slices);
	struct buffer shape = buffer_in(arena);
	buffer_put_u8(&shape, SHAPE_MARK);
	vec_for_each(key, keys) {
		buffer_put(&shape, *key);
		buffer_put_u8(&shape, SHAPE_MARK);
	}
	return slice_of(shape.data, shape.len > SHAPE_BYTES_MAX ? 1 : shape.len);
}

struct slice
fields_of_document(struct arena *arena, const struct collection *collection,
		   const struct json *document)
{
	SCOPED(arena_free) struct arena scratch = {0};
	struct shredder shredder = {&scratch, collection->settings, .form = buffer_in(&scratch)};
	shred_members(&shredder, document,
		      &(struct site){SLICE_EMPTY, &collection->settings->listed});
	vec_push(&scratch, &shredder.terms, shape_of(&scratch, &shredder.scalar_keys));
	return arena_copy(arena, composite_build(&scratch, collection->fields.column->type,
						 shredder.terms.items, shredder.terms.count));
}

struct slice
fields_find_scalar(const struct collection *collection, struct slice fields, struct slice key)
{
	struct composite_iterator terms =
		composite_iterate(collection->fields.column->type, fields);
	for (struct slice term; composite_next(&terms, &term);)
		if (term.len > key.len && term.ptr[key.len] == ROLE_SCALAR &&
		    slice_starts_with(term, key))
			return slice_skip(term, key.len + 1);
	return SLICE_EMPTY;
}

struct slice
field_term(struct arena *arena, struct slice key, enum field_role role, struct slice form)
{
	struct buffer term = buffer_in(arena);
	ordered_encode(&term, type_native(TYPE_BLOB), join(arena, key, role, form), false);
	return buffer_slice(&term);
}

struct term_range
field_terms_from(struct arena *arena, struct slice key, enum field_role role, struct slice prefix)
{
	struct slice start = field_term(arena, key, role, prefix);
	start.len--; /* The byte that ends a blob. */
	return (struct term_range){start, prefix_successor(arena, start)};
}

const struct predicate *
field_exists(struct arena *arena, const struct collection *collection, struct slice key)
{
	struct term_range range = {field_terms_from(arena, key, ROLE_SCALAR, SLICE_EMPTY).start,
				   field_terms_from(arena, key, ROLE_CONTAINER, SLICE_EMPTY).end};
	return predicate_range(arena, collection->fields, range);
}

const struct predicate *
field_in(struct arena *arena, const struct collection *collection, struct slice *terms,
	 size_t count)
{
	if (count <= SEPARATE_TERMS_MAX) {
		predicate_list tests = {0};
		for (size_t i = 0; i < count; i++)
			vec_push(arena, &tests,
				 predicate_term(arena, collection->fields, terms[i]));
		return predicate_any(arena, tests.items, tests.count);
	}
	qsort(terms, count, sizeof(*terms), compare_slices);
	struct term_range *ranges = arena_array(arena, struct term_range, count);
	struct predicate *test = arena_new(arena, struct predicate);
	*test = (struct predicate){PREDICATE_TEST, .source = collection->fields, .ranges = ranges};
	for (size_t i = 0; i < count; i++)
		if (i == 0 || !slice_equal(terms[i - 1], terms[i]))
			ranges[test->range_count++] =
				(struct term_range){terms[i], prefix_successor(arena, terms[i])};
	return test;
}

static struct predicate *
range_test(struct arena *arena, const struct collection *collection, struct term_range range)
{
	struct predicate *test = arena_new(arena, struct predicate);
	*test = *predicate_range(arena, collection->fields, range);
	return test;
}

const struct predicate *
field_compare(struct arena *arena, const struct collection *collection, struct slice key,
	      enum comparison comparison, struct slice form, bool is_any_kind)
{
	struct term_range range =
		field_terms_from(arena, key, ROLE_SCALAR, slice_of(form.ptr, is_any_kind ? 0 : 1));
	struct slice bound = field_term(arena, key, ROLE_SCALAR, form);
	if (comparison == COMPARE_LE || comparison == COMPARE_GT)
		bound = prefix_successor(arena, bound);
	*(comparison <= COMPARE_LE ? &range.end : &range.start) = bound;
	struct predicate *test = range_test(arena, collection, range);
	test->scope = field_terms_from(arena, key, ROLE_SCALAR, SLICE_EMPTY).start;
	return test;
}

static struct term_range
all_shapes(struct arena *arena)
{
	return field_terms_from(arena, SLICE_EMPTY, (enum field_role)SHAPE_MARK, SLICE_EMPTY);
}

const struct predicate *
field_shape_lacks(struct arena *arena, const struct collection *collection, struct slice key)
{
	struct predicate *test = range_test(arena, collection, all_shapes(arena));
	test->pattern = PATTERN_WITHOUT;
	test->needle =
		join(arena, join(arena, SLICE_EMPTY, SHAPE_MARK, key), SHAPE_MARK, SLICE_EMPTY);
	return test;
}

struct ordering
field_ordering(struct arena *arena, const struct collection *collection, struct slice key,
	       bool descending)
{
	return (struct ordering){ORDER_BY_TERM, collection->fields, descending,
				 field_terms_from(arena, key, ROLE_SCALAR, SLICE_EMPTY).start};
}

struct ordering
field_ordering_by_shape(struct arena *arena, const struct collection *collection)
{
	return (struct ordering){ORDER_BY_TERM, collection->fields, false, all_shapes(arena).start};
}
