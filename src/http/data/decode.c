#include "http/data/decode.h"

#include "base/hash_map.h"
#include "base/utf8.h"
#include "http/data/arguments.h"

#define BYTE_ORDER_MARK SLICE_LITERAL("\xEF\xBB\xBF")

enum {
	/* Up to this many keys are compared in pairs. */
	FEW_KEYS = 16,
};

struct error *
data_count_values(struct arena *arena, struct slice body, size_t *count)
{
	*count = 1;
	bool is_in_string = false;
	for (size_t at = 0; at < body.len; at++) {
		uint8_t byte = body.ptr[at];
		if (byte == '"')
			is_in_string = !is_in_string;
		else if (is_in_string)
			at += byte == '\\';
		else
			*count += byte == ',' || byte == '[' || byte == '{';
	}
	if (*count <= DATA_VALUES_MAX)
		return NULL;
	return data_error(arena, DATA_REQUEST_STRUCTURE_MISMATCH,
			  "A request can have at most %d values", DATA_VALUES_MAX);
}

static struct error *
not_json(struct arena *arena, struct slice body, size_t at, const char *reason)
{
	size_t line = 1, column = 1;
	for (size_t i = 0; i < at; i++) {
		line += body.ptr[i] == '\n';
		column = body.ptr[i] == '\n' ? 1 : column + ((body.ptr[i] & 0xC0) != 0x80);
	}
	return data_error(arena, DATA_REQUEST_NOT_JSON,
			  "Invalid JSON at line %zu, column %zu (byte %zu): %s", line, column, at,
			  reason);
}

struct error *
data_check_text(struct arena *arena, struct slice body)
{
	size_t at = utf8_prefix(body, body.len).len;
	if (at < body.len)
		return not_json(arena, body, at, "the text is not UTF-8");
	at = json_find_lone_surrogate(body);
	return at < body.len ? not_json(arena, body, at, "half of a surrogate pair stands alone")
			     : NULL;
}

static const struct json *
find_repeated_key(const struct json *object)
{
	SCOPED(hash_map_free) struct hash_map seen = {0};
	json_for_each(member, object) {
		if (object->count > FEW_KEYS) {
			if (hash_map_put(&seen, member->key, (void *)member) != NULL)
				return member;
			continue;
		}
		for (const struct json *later = member->next; later != NULL; later = later->next)
			if (slice_equal(member->key, later->key))
				return member;
	}
	return NULL;
}

static struct error *
check_keys(struct arena *arena, const struct json *json)
{
	const struct json *repeated =
		json->kind == JSON_OBJECT && json->count > 1 ? find_repeated_key(json) : NULL;
	if (repeated != NULL)
		return data_error(arena, DATA_REQUEST_STRUCTURE_MISMATCH,
				  "An object has the key %s twice",
				  data_quote(arena, repeated->key));
	json_for_each(child, json) {
		if (child->count > 0)
			TRY(check_keys(arena, child));
	}
	return NULL;
}

struct error *
data_decode(struct arena *arena, struct slice body, const struct json **command)
{
	if (slice_starts_with(body, BYTE_ORDER_MARK))
		body = slice_skip(body, BYTE_ORDER_MARK.len);
	TRY(data_check_text(arena, body));
	const struct json *root;
	struct json_fault fault;
	if (!json_try_parse(arena, body, &root, &fault))
		return not_json(arena, body, MAX(fault.position, 1U) - 1, fault.reason);
	if (root->kind != JSON_OBJECT || root->count != 1 || root->first->kind != JSON_OBJECT)
		return data_error(arena, DATA_REQUEST_STRUCTURE_MISMATCH,
				  "A request is one command with an object for its value, such as "
				  "{\"findKeyspaces\": {}}");
	*command = root->first;
	return check_keys(arena, *command);
}
