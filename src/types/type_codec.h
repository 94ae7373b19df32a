/* type_codec.h: types as bytes, for storage and for the native protocol. */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"
#include "types/type.h"

/** The compact stored form. It is complete: a UDT carries its fields. */
void type_encode(struct buffer *out, const struct type *type);
/** On bad input it fails @reader and returns some valid type. */
const struct type *type_decode(struct arena *arena, struct reader *reader);

/** The [option] of result metadata in protocol @version (3 to 5). */
void type_put_option(struct buffer *out, const struct type *type, unsigned version);
/** On bad input it fails @reader and returns some valid type. An unknown class reads as blob. */
const struct type *type_read_option(struct arena *arena, struct reader *reader);
