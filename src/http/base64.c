#include "http/base64.h"

#include <openssl/evp.h>

void
base64_put(struct buffer *out, struct slice bytes)
{
	uint8_t *at = buffer_reserve(out, (bytes.len + 2) / 3 * 4 + 1);
	out->len += (size_t)EVP_EncodeBlock(at, bytes.ptr, (int)bytes.len);
}

bool
base64_parse(struct arena *arena, struct slice text, struct slice *bytes)
{
	/* The library takes padding for zeros, wherever it stands, and skips outer spaces. */
	const uint8_t *pad = text.len > 0 ? memchr(text.ptr, '=', text.len) : NULL;
	size_t padding = pad != NULL ? (size_t)(text.ptr + text.len - pad) : 0;
	if (text.len % 4 != 0 || padding > 2 || (padding == 2 && pad[1] != '='))
		return false;
	size_t length = text.len / 4 * 3;
	uint8_t *decoded = arena_alloc(arena, length + 1);
	*bytes = slice_of(decoded, length - padding);
	return text.len == 0 || EVP_DecodeBlock(decoded, text.ptr, (int)text.len) == (int)length;
}
