/* value_json.h: values to and from JSON, as SELECT JSON and INSERT JSON spell them. */
#pragma once
#include "types/json.h"
#include "types/type.h"

void value_put_json(struct buffer *out, const struct type *type, struct slice value);
/**
 * Gives up, returning false, once @out has passed @limit bytes. Each level of keys can double it.
 */
MUST_USE bool value_put_json_within(struct buffer *out, const struct type *type, struct slice value,
				    size_t limit);
/** An error about the spelling of a native value has the name of its type. */
MUST_USE struct error *value_from_json(struct arena *arena, const struct type *type,
				       const struct json *json, struct slice *value);

/** @name as a quoted JSON key; one that CQL would have to quote for its case has inner quotes. */
void json_put_identifier(struct buffer *out, struct slice name);
/** The column or field that @key names: lower-cased, unless it has inner quotes. */
const char *json_key_identifier(struct arena *arena, struct slice key);
