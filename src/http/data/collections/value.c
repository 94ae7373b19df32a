#include "http/data/collections/value.h"

#include <openssl/sha.h>

#include "base/uuid.h"
#include "http/base64.h"
#include "http/json_writer.h"
#include "types/hex.h"
#include "types/number.h"
#include "types/ordered.h"

enum {
	OBJECT_ID_BYTES = 12,
	/* No text has this byte, so it keeps an identifier apart from the string that spells it. */
	IDENTIFIER_MARK = 0xFF,
};

enum wrapper {
	WRAPPER_NONE,
	WRAPPER_DATE,
	WRAPPER_UUID,
	WRAPPER_OBJECT_ID,
	WRAPPER_BINARY,
};

static const struct {
	const char *key;
	enum doc_kind kind;
	const char *content;
} wrappers[] = {
	[WRAPPER_NONE] = {"", DOC_OBJECT},
	[WRAPPER_DATE] = {"$date", DOC_DATE, "a whole number of milliseconds since 1970"},
	[WRAPPER_UUID] = {"$uuid", DOC_STRING, "a string of 8-4-4-4-12 hexadecimal digits"},
	[WRAPPER_OBJECT_ID] = {"$objectId", DOC_STRING, "a string of 24 hexadecimal digits"},
	[WRAPPER_BINARY] = {"$binary", DOC_BINARY, "a string in padded base64"},
};

static enum wrapper
wrapper_of(const struct json *value)
{
	if (value->kind != JSON_OBJECT || value->count != 1 ||
	    !doc_is_special_name(value->first->key))
		return WRAPPER_NONE;
	for (size_t i = WRAPPER_DATE; i < ARRAY_SIZE(wrappers); i++)
		if (json_key_is(value->first, wrappers[i].key))
			return (enum wrapper)i;
	return WRAPPER_NONE;
}

bool
doc_is_wrapper(const struct json *value)
{
	return wrapper_of(value) != WRAPPER_NONE;
}

enum doc_kind
doc_kind_of(const struct json *value)
{
	static const enum doc_kind kinds[] = {
		[JSON_NULL] = DOC_NULL,	    [JSON_BOOLEAN] = DOC_BOOLEAN,
		[JSON_NUMBER] = DOC_NUMBER, [JSON_STRING] = DOC_STRING,
		[JSON_ARRAY] = DOC_ARRAY,
	};
	return value->kind == JSON_OBJECT ? wrappers[wrapper_of(value)].kind : kinds[value->kind];
}

/* Past @limit bytes, the rest only tells it from others. */
static void
shorten(struct buffer *out, size_t start, size_t limit)
{
	if (out->len - start > limit)
		doc_digest_tail(out, start + limit);
}

/* False if its content is not of its kind. */
static bool
put_wrapped(struct buffer *out, const struct json *value, size_t limit)
{
	enum wrapper wrapper = wrapper_of(value);
	const struct json *content = value->first;
	if (wrapper == WRAPPER_DATE) {
		int64_t milliseconds = 0;
		bool is_valid = json_to_integer(content, &milliseconds);
		buffer_put_be64(out, (uint64_t)milliseconds ^ (UINT64_C(1) << 63));
		return is_valid;
	}
	SCOPED(arena_free) struct arena scratch = {0};
	struct uuid uuid;
	struct slice bytes;
	size_t start = out->len;
	if (content->kind != JSON_STRING)
		return false;
	if (wrapper == WRAPPER_BINARY && base64_parse(&scratch, content->text, &bytes)) {
		buffer_put(out, bytes);
		shorten(out, start, limit);
		return true;
	}
	if (wrapper == WRAPPER_UUID && uuid_parse(content->text, &uuid))
		buffer_put_string(out, uuid_format(uuid).text);
	else if (wrapper == WRAPPER_OBJECT_ID && hex_parse(&scratch, content->text, &bytes) &&
		 bytes.len == OBJECT_ID_BYTES)
		buffer_put_hex(out, bytes);
	else
		return false;
	buffer_put_u8(out, IDENTIFIER_MARK);
	return true;
}

static bool
put_number(struct buffer *out, struct slice text)
{
	SCOPED(decimal_clear) struct decimal number = decimal_of_integer(0);
	if (text.len > DOC_NUMBER_BYTES_MAX || !decimal_parse(text, &number))
		return false;
	SCOPED(buffer_free) struct buffer value = {0};
	decimal_put_value(&value, &number);
	ordered_encode(out, type_native(TYPE_DECIMAL), buffer_slice(&value), false);
	return true;
}

/* In UTF-16, U+E000 to U+FFFF come after all that takes four bytes in UTF-8. */
static void
put_string(struct buffer *out, struct slice text, size_t limit)
{
	size_t start = out->len;
	uint8_t *bytes = buffer_extend(out, text.len);
	for (size_t i = 0; i < text.len; i++)
		bytes[i] = (text.ptr[i] | 1) == 0xEF ? text.ptr[i] + (0xF5 - 0xEE) : text.ptr[i];
	shorten(out, start, limit);
}

void
doc_digest_tail(struct buffer *out, size_t start)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];
	SHA256(out->data + start, out->len - start, digest);
	out->len = start;
	buffer_put(out, slice_of(digest, DOC_DIGEST_BYTES));
}

void
doc_put_array_prefix(struct buffer *out, size_t count)
{
	buffer_put_u8(out, DOC_ARRAY);
	buffer_put_varint(out, count);
}

static void
put_members(struct buffer *out, const struct json *container)
{
	size_t start = out->len;
	json_for_each(member, container) {
		buffer_put_sized(out, member->key);
		size_t length_at = out->len;
		buffer_put_be32(out, 0);
		doc_put_form(out, member);
		store_be32(out->data + length_at, (uint32_t)(out->len - length_at));
	}
	if (container->count > 0)
		doc_digest_tail(out, start);
}

static void
put_form(struct buffer *out, const struct json *value, size_t limit)
{
	enum doc_kind kind = doc_kind_of(value);
	if (kind == DOC_ARRAY)
		doc_put_array_prefix(out, value->count);
	else
		buffer_put_u8(out, kind);
	if (doc_is_container(value))
		put_members(out, value);
	else if (value->kind == JSON_OBJECT)
		put_wrapped(out, value, limit);
	else if (kind == DOC_NUMBER)
		put_number(out, value->text);
	else if (kind == DOC_STRING)
		put_string(out, value->text, limit);
	else if (kind == DOC_BOOLEAN)
		buffer_put_u8(out, value->text.ptr[0]);
}

void
doc_put_form(struct buffer *out, const struct json *value)
{
	put_form(out, value, DOC_ORDERED_BYTES_MAX);
}

struct slice
doc_form(struct arena *arena, const struct json *value)
{
	struct buffer out = buffer_in(arena);
	doc_put_form(&out, value);
	return buffer_slice(&out);
}

int
doc_compare(const struct json *a, const struct json *b)
{
	if (doc_kind_of(a) != doc_kind_of(b))
		return COMPARE(doc_kind_of(a), doc_kind_of(b));
	if (!doc_is_container(a)) {
		SCOPED(buffer_free) struct buffer first = {0};
		SCOPED(buffer_free) struct buffer second = {0};
		put_form(&first, a, SIZE_MAX);
		put_form(&second, b, SIZE_MAX);
		return slice_compare(buffer_slice(&first), buffer_slice(&second));
	}
	for (a = a->first, b = b->first; a != NULL && b != NULL; a = a->next, b = b->next) {
		int order = slice_compare(a->key, b->key) ?: doc_compare(a, b);
		if (order != 0)
			return order;
	}
	return COMPARE(a != NULL, b != NULL);
}

static struct error *
check_scalar(struct arena *arena, const struct json *value)
{
	SCOPED(buffer_free) struct buffer form = {0};
	enum wrapper wrapper = wrapper_of(value);
	if (wrapper != WRAPPER_NONE && !put_wrapped(&form, value, SIZE_MAX))
		return data_error(arena, DATA_SHRED_BAD_EJSON_VALUE, "%s must be %s",
				  wrappers[wrapper].key, wrappers[wrapper].content);
	if (value->kind == JSON_NUMBER && !put_number(&form, value->text))
		return data_error(arena, DATA_SHRED_DOC_LIMIT_VIOLATION,
				  "The number %s is too long: it can have %d characters, and an "
				  "exponent of 32 bits",
				  data_quote(arena, value->text), DOC_NUMBER_BYTES_MAX);
	return NULL;
}

struct error *
doc_check_value(struct arena *arena, const struct json *value, size_t depth, size_t *count)
{
	if (++*count > DOC_VALUES_MAX)
		return data_error(arena, DATA_SHRED_DOC_LIMIT_VIOLATION,
				  "A document can have at most %d values", DOC_VALUES_MAX);
	if (!doc_is_container(value))
		return check_scalar(arena, value);
	if (depth >= DOC_DEPTH_MAX)
		return data_error(arena, DATA_SHRED_DOC_LIMIT_VIOLATION,
				  "A document can be nested at most %d deep", DOC_DEPTH_MAX);
	json_for_each(member, value) {
		if (doc_is_special_name(member->key))
			return data_error(arena, DATA_SHRED_BAD_FIELD_NAME,
					  "The name of a field cannot begin with $: %s",
					  data_quote(arena, member->key));
		TRY(doc_check_value(arena, member, depth + 1, count));
	}
	return NULL;
}

void
doc_put_key(struct buffer *out, struct slice key)
{
	json_begin_value(out, NULL);
	json_put_string(out, key);
	buffer_put_u8(out, ':');
}

void
doc_put_json(struct buffer *out, const struct json *value)
{
	bool is_object = value->kind == JSON_OBJECT;
	if (!is_object && value->kind != JSON_ARRAY) {
		json_put(out, value);
		return;
	}
	buffer_put_u8(out, is_object ? '{' : '[');
	json_for_each(member, value) {
		if (is_object)
			doc_put_key(out, member->key);
		else
			json_begin_value(out, NULL);
		doc_put_json(out, member);
	}
	buffer_put_u8(out, is_object ? '}' : ']');
}
