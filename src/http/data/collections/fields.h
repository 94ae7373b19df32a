/*
 * fields.h: the terms by which one index serves every filter and sort on a collection's fields.
 *
 *   key    = (name FE)+, where a long beginning is replaced by F9 hex(its digest) FE
 *   term   = key role form      one for each value, and one more for each element of an array
 *   shape  = FF (key FF)*       one for the document: the keys of its scalars outside arrays
 *
 * Documents that lack a field have no term to be found by, and come first in an ascending sort.
 * A collection has few distinct shapes, so those without the field's key find them.
 */
#pragma once
#include "http/data/collections/collection.h"

/** Stored. No name has these bytes. */
enum field_role {
	ROLE_SCALAR = 0xFA,
	ROLE_CONTAINER,
	ROLE_ELEMENT,
};

/** The value of the column, for a @document whose values have been checked. */
struct slice fields_of_document(struct arena *arena, const struct collection *collection,
				const struct json *document);
/** The form of the scalar at @key among @fields; empty if there is none. */
struct slice fields_find_scalar(const struct collection *collection, struct slice fields,
				struct slice key);

struct slice field_key(struct arena *arena, const struct doc_path *path);
/** As the index has it. */
struct slice field_term(struct arena *arena, struct slice key, enum field_role role,
			struct slice form);
/** The terms whose forms begin with @prefix. */
struct term_range field_terms_from(struct arena *arena, struct slice key, enum field_role role,
				   struct slice prefix);

/* Tests. */

const struct predicate *field_exists(struct arena *arena, const struct collection *collection,
				     struct slice key);
/** Any of @terms, which it reorders. */
const struct predicate *field_in(struct arena *arena, const struct collection *collection,
				 struct slice *terms, size_t count);
/** The scalar is in this order to @form, and of its kind unless @is_any_kind. Not for EQ and NE. */
const struct predicate *field_compare(struct arena *arena, const struct collection *collection,
				      struct slice key, enum comparison comparison,
				      struct slice form, bool is_any_kind);
/** Holds of all documents without a scalar at @key, and of few others. Order by shape to use it. */
const struct predicate *field_shape_lacks(struct arena *arena, const struct collection *collection,
					  struct slice key);

struct ordering field_ordering(struct arena *arena, const struct collection *collection,
			       struct slice key, bool descending);
struct ordering field_ordering_by_shape(struct arena *arena, const struct collection *collection);
