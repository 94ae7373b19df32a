/* vint.h: the protocol's [unsigned vint], whose leading one bits count the bytes that follow. */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"

static inline void
vint_put(struct buffer *out, uint64_t number)
{
	size_t extra = MIN(varint_size(number) - 1, 8);
	uint8_t *at = buffer_extend(out, extra + 1);
	for (size_t i = extra; i > 0; i--, number >>= 8)
		at[i] = (uint8_t)number;
	at[0] = (uint8_t)(number | 0xFF00u >> extra);
}

static inline uint64_t
vint_read(struct reader *reader)
{
	uint8_t first = reader_u8(reader);
	int extra = __builtin_clz(~((unsigned)first << 24));
	uint64_t number = first & 0xFFu >> extra;
	for (; extra > 0; extra--)
		number = number << 8 | reader_u8(reader);
	return number;
}
