/*
 * ordered.h: the order-preserving form of a value, for keys. memcmp() orders the forms as
 * value_compare() orders the values, equal values have equal forms, no form is a prefix of
 * another, and the first byte is within 0x30..0xCF. Descending inverts every byte, except
 * that null stays first, as in Cassandra.
 */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"
#include "types/type.h"

/** Append the form of @value, which is valid or null and lies outside @out. */
void ordered_encode(struct buffer *out, const struct type *type, struct slice value,
		    bool descending);
/**
 * Consume one form and append the value to @out. Returns false if the value is null. Bad input
 * fails @reader.
 */
bool ordered_decode_into(struct buffer *out, const struct type *type, struct reader *reader,
			 bool descending);
/** The same, with the value in @arena. */
struct slice ordered_decode(struct arena *arena, const struct type *type, struct reader *reader,
			    bool descending);
/** Consume one form. */
void ordered_skip(const struct type *type, struct reader *reader, bool descending);

/**
 * Whether decoding may give an equal value with other bytes, so that a key must keep the original:
 * decimals (1.0 and 1.00), padded varints, NaNs, booleans other than 0 and 1, tuples and UDTs
 * (absent and null last fields), and what holds them.
 */
bool type_ordered_is_lossy(const struct type *type);
