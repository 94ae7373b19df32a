/*
 * pack.h: leaving out of each record the bytes that the record before has at the same offset.
 *
 * Keys, timestamps and flags differ from row to row in a few bytes each. That is too fine for a
 * general compressor, and worth removing even where the values do not compress.
 *
 *   packed = le32(size of steps) step* literals
 *   step   = one byte: how many bytes to repeat (high half), then how many literals to take
 *
 * A low half of 14 takes literals up to the size of the record before, and 15 as many as the varint
 * after it says. Both end the record.
 */
#pragma once
#include "base/buffer.h"

enum {
	PACK_SLACK_BYTES = 64
};

/**
 * Replace @out's contents. The @count records of @bytes end at @ends, the last where @bytes does,
 * and PACK_SLACK_BYTES after that must be readable.
 */
void pack(struct slice bytes, const uint32_t *ends, size_t count, struct buffer *out,
	  struct buffer *scratch);
/** @out has room for *@size bytes, which becomes how many it holds. Safe on any bytes. */
bool unpack_up_to(struct slice packed, uint8_t *out, size_t *size);
/** False unless @packed gives exactly @size bytes. Safe on any bytes. */
bool unpack(struct slice packed, uint8_t *out, size_t size);
