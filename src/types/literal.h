/* literal.h: values from text and as text. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "types/type.h"

/**
 * The value that @text spells for a native @type. The text has no quotes; a blob is hex digits,
 * with or without 0x. Empty text gives the empty value where the type has one. A timestamp
 * without a zone is in UTC. A tuple may be spelled too: its fields between colons, @ for null.
 */
MUST_USE struct error *value_parse(struct arena *arena, const struct type *type, struct slice text,
				   struct slice *value);

/** As a CQL literal: 'it''s', 0xcafe, {1: 'a'}, null. */
void value_put_literal(struct buffer *out, const struct type *type, struct slice value);
const char *value_literal(struct arena *arena, const struct type *type, struct slice value);
/** For people: a literal, without the outermost quotes. */
void value_put_text(struct buffer *out, const struct type *type, struct slice value);
