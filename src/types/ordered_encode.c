/* ordered_encode.c: values to their order-preserving form. */
#include <math.h>

#include "types/calendar.h"
#include "types/composite.h"
#include "types/number.h"
#include "types/ordered.h"
#include "types/ordered_form.h"
#include "types/timeuuid.h"
#include "types/value.h"

static uint8_t
integer_header(bool negative, size_t size)
{
	return (uint8_t)(negative ? ORDERED_ZERO - 1 - size : ORDERED_ZERO + size);
}

static inline void
put_bits(struct buffer *out, uint64_t bits, bool negative)
{
	uint64_t magnitude = negative ? ~bits : bits;
	size_t size = magnitude ? (size_t)(71 - __builtin_clzll(magnitude)) / 8 : 0;
	uint8_t *at = buffer_reserve(out, 9);
	at[0] = integer_header(negative, size);
	store_be64(at + 1, bits << ((64 - 8 * size) & 63));
	out->len += 1 + size;
}

static inline void
put_integer(struct buffer *out, int64_t number)
{
	put_bits(out, (uint64_t)number, number < 0);
}

static void
put_varint(struct buffer *out, struct slice value)
{
	bool negative = value.ptr[0] >= 0x80;
	struct slice bytes = varint_significant_bytes(value);
	buffer_put_u8(out, integer_header(negative, MIN(bytes.len, ORDERED_LONG)));
	if (bytes.len >= ORDERED_LONG)
		buffer_put_be32(out, (uint32_t)(negative ? ~bytes.len : bytes.len));
	buffer_put(out, bytes);
}

static void
put_real(struct buffer *out, struct slice value)
{
	buffer_put_u8(out, ORDERED_VALUE);
	uint8_t *bits = memcpy(buffer_extend(out, value.len), value.ptr, value.len);
	if (isnan(value_as_double(value))) {
		memset(bits, 0, value.len);
		store_be16(bits, value.len == sizeof(float) ? 0x7fc0 : 0x7ff8);
	}
	if (bits[0] >= 0x80)
		ordered_invert(bits, value.len);
	else
		bits[0] ^= 0x80;
}

static NOINLINE void
put_decimal(struct buffer *out, struct slice value)
{
	SCOPED(decimal_clear) struct decimal decimal = decimal_of_value(value);
	int sign = mpz_sgn(decimal.unscaled);
	buffer_put_u8(out, (uint8_t)(ORDERED_ZERO + sign));
	if (sign == 0)
		return;

	struct buffer digits = {0};
	decimal_put_digits(&digits, &decimal);
	size_t start = out->len;
	put_integer(out, (int64_t)digits.len - decimal.scale);
	while (digits.data[digits.len - 1] == '0')
		digits.len--;
	if (digits.len % 2 != 0)
		buffer_put_u8(&digits, '0');
	for (size_t i = 0; i < digits.len; i += 2)
		buffer_put_u8(
			out, (uint8_t)(1 + (digits.data[i] - '0') * 10 + digits.data[i + 1] - '0'));
	buffer_put_u8(out, 0);
	buffer_free(&digits);
	if (sign < 0)
		ordered_invert(out->data + start, out->len - start);
}

static void
put_uuid(struct buffer *out, enum type_kind kind, struct slice value)
{
	int version = value.ptr[6] >> 4;
	uint8_t *at = buffer_extend(out, 17);
	at[0] = (uint8_t)(ORDERED_VALUE + version);
	store_be64(at + 1,
		   version == 1 ? timeuuid_ticks(uuid_of_slice(value)) : load_be64(value.ptr));
	store_be64(at + 9,
		   load_be64(value.ptr + 8) ^ (kind == TYPE_TIMEUUID ? TIMEUUID_TAIL_SIGNS : 0));
}

static bool
has_byte_to_escape(uint64_t bytes)
{
	return ((bytes - 0x0202020202020202) & ~bytes & 0x8080808080808080) != 0;
}

static void
put_bytes(struct buffer *out, struct slice value)
{
	uint8_t *at = buffer_reserve(out, 2 * value.len + 2);
	*at++ = ORDERED_VALUE;
	size_t i = 0;
	for (; i + 8 <= value.len && !has_byte_to_escape(load_le64(value.ptr + i)); i += 8, at += 8)
		memcpy(at, value.ptr + i, 8);
	for (; i < value.len; i++) {
		uint8_t byte = value.ptr[i];
		if (unlikely(byte <= ORDERED_ESCAPE)) {
			*at++ = ORDERED_ESCAPE;
			byte++;
		}
		*at++ = byte;
	}
	*at++ = 0;
	out->len = (size_t)(at - out->data);
}

static NOINLINE void
put_composite(struct buffer *out, const struct type *type, struct slice value)
{
	buffer_put_u8(out, ORDERED_VALUE);
	size_t end = out->len;
	struct composite_iterator items = composite_iterate(type, value);
	for (struct slice item; composite_next(&items, &item);) {
		ordered_encode(out, composite_item_type(type, items.index - 1), item, false);
		if (!slice_is_null(item))
			end = out->len;
	}
	out->len = end;
	buffer_put_u8(out, ORDERED_END);
}

static inline void
put_value(struct buffer *out, const struct type *type, struct slice value)
{
	switch (type->kind) {
	case TYPE_TINYINT:
	case TYPE_SMALLINT:
	case TYPE_INT:
	case TYPE_BIGINT:
	case TYPE_COUNTER:
	case TYPE_TIMESTAMP:
		put_integer(out, value_as_integer(value));
		break;
	case TYPE_DATE:
		put_integer(out, load_be32(value.ptr) - DATE_EPOCH);
		break;
	case TYPE_TIME:
		put_bits(out, load_be64(value.ptr), false);
		break;
	case TYPE_BOOLEAN:
		put_integer(out, value_as_boolean(value));
		break;
	case TYPE_VARINT:
		put_varint(out, value);
		break;
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		put_real(out, value);
		break;
	case TYPE_DECIMAL:
		put_decimal(out, value);
		break;
	case TYPE_UUID:
	case TYPE_TIMEUUID:
		put_uuid(out, type->kind, value);
		break;
	default:
		if (type_is_native(type))
			put_bytes(out, value);
		else
			put_composite(out, type, value);
	}
}

void
ordered_encode(struct buffer *out, const struct type *type, struct slice value, bool descending)
{
	size_t start = out->len;
	if (likely(value.len > 0))
		put_value(out, type, value);
	else
		buffer_put_u8(out, slice_is_null(value) ? ORDERED_NULL : ORDERED_EMPTY);
	if (descending && !slice_is_null(value))
		ordered_invert(out->data + start, out->len - start);
}

bool
type_ordered_is_lossy(const struct type *type)
{
	switch (type->kind) {
	case TYPE_BOOLEAN:
	case TYPE_DECIMAL:
	case TYPE_DOUBLE:
	case TYPE_FLOAT:
	case TYPE_VARINT:
	case TYPE_TUPLE:
	case TYPE_UDT:
		return true;
	case TYPE_VECTOR:
		/* The lengths inside it may be padded. */
		return type_fixed_size(type) == 0 || type_ordered_is_lossy(type->parameters[0]);
	case TYPE_MAP:
		return type_ordered_is_lossy(type->parameters[0]) ||
		       type_ordered_is_lossy(type->parameters[1]);
	default:
		return type_is_collection(type) && type_ordered_is_lossy(type->parameters[0]);
	}
}
