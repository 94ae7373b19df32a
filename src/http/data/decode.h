/* decode.h: a request's body as a JSON tree. It needs no running core. */
#pragma once
#include "types/json.h"

enum {
	DATA_VALUES_MAX = 1000000
};

/** No fewer than the values in @body, found without decoding it. Refuses too many. */
MUST_USE struct error *data_count_values(struct arena *arena, struct slice body, size_t *count);
/** Refuse overlong UTF-8, which the parser lets pass, and half of a surrogate pair. */
MUST_USE struct error *data_check_text(struct arena *arena, struct slice body);
/**
 * The one member of @body, an object whose key names the command. All strings in it are valid
 * UTF-8, and no object has a key twice.
 */
MUST_USE struct error *data_decode(struct arena *arena, struct slice body,
				   const struct json **command);
