/*
 * value.h: what a document holds, and the "form" by which a value is indexed and compared.
 *
 * A form is the value's kind and then bytes such that equal values have equal forms, and
 * slice_compare() orders scalars as a sort does. An object's or an array's only tells it from
 * others.
 */
#pragma once
#include "http/data/arguments.h"

enum {
	DOC_DEPTH_MAX = 16,
	DOC_VALUES_MAX = 200000,
	DOC_NUMBER_BYTES_MAX = 1000,
	/* A form has this much of a string, and a digest of the rest. */
	DOC_ORDERED_BYTES_MAX = 8000,
	DOC_DIGEST_BYTES = 16,
};

/** In their order. Stored. */
enum doc_kind {
	DOC_NULL = 2,
	DOC_NUMBER,
	DOC_STRING, /* Also $uuid and $objectId, which sort by their text. */
	DOC_OBJECT,
	DOC_ARRAY,
	DOC_BINARY,
	DOC_BOOLEAN,
	DOC_DATE,
};

enum doc_kind doc_kind_of(const struct json *value);
/** Whether it is a $date, a $uuid, an $objectId or a $binary. */
bool doc_is_wrapper(const struct json *value);

static inline bool
doc_is_container(const struct json *value)
{
	return value->kind == JSON_ARRAY || (value->kind == JSON_OBJECT && !doc_is_wrapper(value));
}

static inline bool
doc_is_special_name(struct slice name)
{
	return name.len > 0 && name.ptr[0] == '$';
}

/** Refuse what no document can hold @depth levels down. Adds its values to *@count. */
MUST_USE struct error *doc_check_value(struct arena *arena, const struct json *value, size_t depth,
				       size_t *count);

void doc_put_form(struct buffer *out, const struct json *value);
struct slice doc_form(struct arena *arena, const struct json *value);
/** What the forms of all arrays of @count elements begin with. */
void doc_put_array_prefix(struct buffer *out, size_t count);
/** Replace the bytes of @out from @start on by their digest. */
void doc_digest_tail(struct buffer *out, size_t start);
/** By kind, then by value; objects and arrays member by member. */
int doc_compare(const struct json *a, const struct json *b);

/** Without spaces. */
void doc_put_json(struct buffer *out, const struct json *value);
/** Begin a member of the object that is open in @out. */
void doc_put_key(struct buffer *out, struct slice key);
