/* tree.h: building and changing JSON trees. */
#pragma once
#include "types/json.h"

struct json *json_new(struct arena *arena, enum json_kind kind, struct slice text);
/** {"@key": @content} */
struct json *json_wrap(struct arena *arena, const char *key, struct json *content);
/** Shares only text with @value. */
struct json *json_copy(struct arena *arena, const struct json *value);

/** The link that leads to member @key of @object, or the last one, which is NULL. */
struct json **json_find_member(struct json *object, struct slice key);
/** Likewise for element @index of @array. */
struct json **json_find_element(struct json *array, size_t index);
/** Put @child before what @link leads to, and return the link after it. @key is null in an array.
 */
struct json **json_insert(struct json *parent, struct json **link, struct slice key,
			  struct json *child);
struct json *json_remove(struct json *parent, struct json **link);
/** Give member @key this value, in its place or else at the end. */
void json_set(struct json *object, struct slice key, struct json *value);
