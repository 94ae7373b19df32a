/* hex.h: bytes from hexadecimal digits. */
#pragma once
#include "base/arena.h"

/** False unless @digits is an even number of hexadecimal digits. @bytes has a NUL after it. */
bool hex_parse(struct arena *arena, struct slice digits, struct slice *bytes);
