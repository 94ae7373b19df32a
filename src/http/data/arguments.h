/*
 * arguments.h: reading the members of a command's objects. An object may be NULL. A member that is
 * absent or null leaves the result as it is, and one of another kind is an error that names it.
 */
#pragma once
#include "http/data/errors.h"
#include "types/json.h"

enum {
	DATA_NAME_MAX = 48
};

static inline bool
json_key_is(const struct json *member, const char *key)
{
	return slice_equal(member->key, slice_of_string(key));
}

static inline bool
json_is_true(const struct json *json)
{
	return json->kind == JSON_BOOLEAN && json->text.ptr[0] == 't';
}

/** NULL if it is absent or null. */
const struct json *data_member(const struct json *object, const char *key);
/** Refuse members other than @known, which has spaces between its names and may be NULL. */
MUST_USE struct error *data_check_members(struct arena *arena, const struct json *object,
					  const char *what, const char *known);

MUST_USE struct error *data_get(struct arena *arena, const struct json *object, const char *key,
				enum json_kind kind, const struct json **member);
/** The same, but it must be there. */
MUST_USE struct error *data_require(struct arena *arena, const struct json *object, const char *key,
				    enum json_kind kind, const struct json **member);
MUST_USE struct error *data_get_boolean(struct arena *arena, const struct json *object,
					const char *key, bool *value);
MUST_USE struct error *data_get_integer(struct arena *arena, const struct json *object,
					const char *key, int64_t min, int64_t max, int64_t *value);
/** Refuses a NUL. */
MUST_USE struct error *data_get_string(struct arena *arena, const struct json *object,
				       const char *key, const char **value);
/** The name of a keyspace, a collection or a table, which must be there. */
MUST_USE struct error *data_require_name(struct arena *arena, const struct json *object,
					 const char *key, const char **name);

/** Whether @json is a whole number, however it is spelled, that fits. */
bool json_to_integer(const struct json *json, int64_t *value);
/** Whether @json is 1 or -1, as a sort takes. */
bool json_to_direction(const struct json *json, bool *descending);
/** "a string", "an object" ... */
const char *json_kind_name(enum json_kind kind);
