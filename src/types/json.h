/* json.h: JSON documents as trees, with numbers kept as written. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

enum {
	JSON_DEPTH_MAX = 128
};

enum json_kind {
	JSON_NULL,
	JSON_BOOLEAN,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT,
};

struct json {
	enum json_kind kind;
	struct slice text; /* A string's contents, a number's digits, "true" or "false". */
	struct slice key;  /* If it is a member of an object. */
	size_t count;	   /* Of children. */
	struct json *first;
	struct json *next;
};

#define json_for_each(child, parent)                                                               \
	for (const struct json *child = (parent)->first; child != NULL; child = child->next)

/**
 * The tree and its text live in @arena. Invalid if malformed or deeper than JSON_DEPTH_MAX. Half of
 * a surrogate pair becomes a question mark, as it does in Cassandra.
 */
MUST_USE struct error *json_parse(struct arena *arena, struct slice text, const struct json **json);

struct json_fault {
	const char *reason;
	size_t position; /* How many bytes the parser had read. */
};

/** The same, for a caller that words the error itself. */
MUST_USE bool json_try_parse(struct arena *arena, struct slice text, const struct json **json,
			     struct json_fault *fault);
/** Where the first escape of such a half is, or the length of @text. */
size_t json_find_lone_surrogate(struct slice text);
/** The last member of @object named @key, or NULL. */
const struct json *json_member(const struct json *object, const char *key);
void json_put(struct buffer *out, const struct json *json);
/** @text, quoted and escaped. */
void json_put_string(struct buffer *out, struct slice text);
