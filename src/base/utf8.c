#include "base/utf8.h"

#include <utf8proc.h>

struct slice
utf8_prefix(struct slice text, size_t limit)
{
	size_t end = MIN(text.len, limit), kept = 0;
	while (kept < end) {
		if (text.ptr[kept] < 0x80) {
			kept++;
			continue;
		}
		utf8proc_int32_t character;
		utf8proc_ssize_t size = utf8proc_iterate(
			text.ptr + kept, (utf8proc_ssize_t)(end - kept), &character);
		if (size < 0)
			break;
		kept += (size_t)size;
	}
	return slice_of(text.ptr, kept);
}
