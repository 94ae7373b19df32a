#include "native/wire/notation.h"

#include <utf8proc.h>

size_t
wire_text_prefix(struct slice text)
{
	size_t at = 0;
	while (at < text.len && text.ptr[at] != '\0') {
		utf8proc_int32_t character;
		utf8proc_ssize_t length = 1;
		if (text.ptr[at] >= 0x80)
			length = utf8proc_iterate(text.ptr + at, (utf8proc_ssize_t)(text.len - at),
						  &character);
		if (length < 0)
			break;
		at += (size_t)length;
	}
	return at;
}

void
wire_put_text(struct buffer *out, struct slice text)
{
	struct slice rest = slice_of(text.ptr, MIN(text.len, UINT16_MAX));
	buffer_put_be16(out, (uint16_t)rest.len);
	for (;;) {
		size_t good = wire_text_prefix(rest);
		buffer_put(out, slice_of(rest.ptr, good));
		if (good == rest.len)
			return;
		buffer_put_u8(out, rest.ptr[good] == '\0' ? '\0' : '?');
		rest = slice_skip(rest, good + 1);
	}
}

void
wire_put_string(struct buffer *out, const char *text)
{
	wire_put_text(out, slice_of_string(text));
}
