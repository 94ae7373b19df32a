/* value_write.h: values as text from which value_read.h gets every one of them back. */
#pragma once
#include "base/buffer.h"
#include "types/type.h"

/** @value is not null. A composite one is JSON. */
void value_write(struct buffer *out, const struct type *type, struct slice value);
/** Unlike SELECT JSON, it keeps NaN and the infinities, as strings. */
void value_write_json(struct buffer *out, const struct type *type, struct slice value);
