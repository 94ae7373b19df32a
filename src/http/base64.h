/* base64.h: bytes as text, for $binary, page states and logins. */
#pragma once
#include "base/buffer.h"

/** The standard alphabet, padded. */
void base64_put(struct buffer *out, struct slice bytes);
/** Likewise. False if malformed. */
bool base64_parse(struct arena *arena, struct slice text, struct slice *bytes);
