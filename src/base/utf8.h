/* utf8.h: making bytes fit to show as text. */
#pragma once
#include "base/slice.h"

/** The longest start of @text that is UTF-8 and has at most @limit bytes. */
struct slice utf8_prefix(struct slice text, size_t limit);

static inline bool
utf8_starts_character(uint8_t byte)
{
	return (byte & 0xc0) != 0x80;
}
