/* ordered_decode.c: values from their order-preserving form. A mask of 0xff undoes inversion. */
#include "types/calendar.h"
#include "types/composite.h"
#include "types/number.h"
#include "types/ordered.h"
#include "types/ordered_form.h"
#include "types/timeuuid.h"

/* The zeros that a decimal may need back for its scale to fit; no key is long enough for more. */
enum {
	DECIMAL_PADDING_MAX = 1 << 18
};

/* Room for any value of a fixed size. */
#define SMALL_VALUE_BYTES 24

static uint64_t
widen(uint8_t mask)
{
	return mask ? UINT64_MAX : 0;
}

static size_t
integer_size(uint8_t header)
{
	return header >= ORDERED_ZERO ? header - ORDERED_ZERO : ORDERED_ZERO - 1 - header;
}

static inline uint64_t
read_integer(struct reader *reader, uint8_t header, uint8_t mask)
{
	if (unlikely(integer_size(header) > 8))
		reader_fail(reader);
	struct slice bytes = reader_bytes(reader, integer_size(header));
	uint64_t bits = (header < ORDERED_ZERO ? UINT64_MAX : 0) ^ widen(mask);
	for (size_t i = 0; i < bytes.len; i++)
		bits = bits << 8 | bytes.ptr[i];
	return bits ^ widen(mask);
}

static inline uint64_t
read_integer_of(const struct type *type, struct reader *reader, uint8_t header, uint8_t mask)
{
	return read_integer(reader, header, mask) + (type->kind == TYPE_DATE ? DATE_EPOCH : 0);
}

static inline void
put_low_bytes(struct buffer *out, uint64_t bits, size_t size)
{
	store_be64(buffer_reserve(out, 8), bits << (64 - 8 * size));
	out->len += size;
}

static uint8_t *
put_unmasked(struct buffer *out, struct slice bytes, uint8_t mask)
{
	uint8_t *at = buffer_extend(out, bytes.len);
	slice_store(at, bytes);
	if (mask)
		ordered_invert(at, bytes.len);
	return at;
}

static struct slice
read_varint_bytes(struct reader *reader, uint8_t header, uint8_t mask)
{
	size_t size = integer_size(header);
	if (size >= ORDERED_LONG)
		size = (uint32_t)(reader_be32(reader) ^ widen(mask) ^
				  (header < ORDERED_ZERO ? UINT32_MAX : 0));
	return reader_bytes(reader, size);
}

static void
decode_varint(struct buffer *out, struct reader *reader, uint8_t header, uint8_t mask)
{
	bool negative = header < ORDERED_ZERO;
	struct slice bytes = read_varint_bytes(reader, header, mask);
	if (bytes.len == 0 || ((bytes.ptr[0] ^ mask) >= 0x80) != negative)
		buffer_put_u8(out, negative ? 0xff : 0);
	put_unmasked(out, bytes, mask);
}

static void
decode_real(struct buffer *out, struct reader *reader, size_t size, uint8_t mask)
{
	uint8_t *bits = put_unmasked(out, reader_bytes(reader, size), mask);
	if (reader->failed)
		return;
	if (bits[0] >= 0x80)
		bits[0] ^= 0x80;
	else
		ordered_invert(bits, size);
}

/* The bytes before the next zero, which is consumed too. */
static struct slice
read_terminated(struct reader *reader, uint8_t mask)
{
	const uint8_t *end = memchr(reader->at, mask, reader_left(reader));
	struct slice bytes = reader_bytes(reader, end ? (size_t)(end - reader->at) : SIZE_MAX);
	reader_u8(reader);
	return bytes;
}

static NOINLINE void
decode_decimal(struct buffer *out, struct reader *reader, uint8_t header, uint8_t mask)
{
	SCOPED(decimal_clear) struct decimal decimal = decimal_of_integer(0);
	if (header != ORDERED_ZERO) {
		bool negative = header < ORDERED_ZERO;
		mask ^= negative ? 0xff : 0;
		uint64_t exponent = read_integer(reader, reader_u8(reader) ^ mask, mask);
		struct slice pairs = read_terminated(reader, mask);
		struct buffer digits = {0};
		for (size_t i = 0; i < pairs.len; i++) {
			unsigned pair = (pairs.ptr[i] ^ mask) - 1u;
			buffer_put_u8(&digits, (uint8_t)('0' + pair / 10));
			buffer_put_u8(&digits, (uint8_t)('0' + pair % 10));
		}
		if (digits.len > 0 && digits.data[digits.len - 1] == '0')
			digits.len--;
		decimal.scale = (int64_t)(digits.len - exponent);
		bool valid = mpz_set_str(decimal.unscaled, buffer_string(&digits), 10) == 0;
		buffer_free(&digits);
		if (!valid || decimal.scale > INT32_MAX ||
		    decimal.scale < (int64_t)INT32_MIN - DECIMAL_PADDING_MAX) {
			reader_fail(reader);
			return;
		}
		if (decimal.scale < INT32_MIN)
			decimal_pad(&decimal, INT32_MIN - decimal.scale);
		if (negative)
			mpz_neg(decimal.unscaled, decimal.unscaled);
	}
	decimal_put_value(out, &decimal);
}

static void
decode_uuid(struct buffer *out, enum type_kind kind, struct reader *reader, uint8_t header,
	    uint8_t mask)
{
	uint64_t head = reader_be64(reader) ^ widen(mask);
	uint64_t tail = reader_be64(reader) ^ widen(mask) ^
			(kind == TYPE_TIMEUUID ? TIMEUUID_TAIL_SIGNS : 0);
	if (header == ORDERED_VALUE + 1) {
		struct uuid uuid = timeuuid_from_ticks(head, tail);
		buffer_put(out, uuid_slice(&uuid));
	} else {
		buffer_put_be64(out, head);
		buffer_put_be64(out, tail);
	}
}

static void
decode_bytes(struct buffer *out, struct reader *reader, uint8_t mask)
{
	struct slice escaped = read_terminated(reader, mask);
	uint8_t *start = put_unmasked(out, escaped, mask);
	uint8_t *to = memchr(start, ORDERED_ESCAPE, escaped.len);
	if (likely(to == NULL))
		return;
	const uint8_t *end = start + escaped.len;
	for (const uint8_t *from = to; from < end; from++)
		*to++ = *from == ORDERED_ESCAPE && from + 1 < end ? *++from - 1 : *from;
	out->len = (size_t)(to - out->data);
}

/* Consume the end of a composite if it is next. Fails @reader at an item that @type cannot have. */
static bool
has_item(const struct type *type, struct reader *reader, size_t index, uint8_t mask)
{
	if (reader_left(reader) > 0 && (*reader->at ^ mask) == ORDERED_END) {
		reader->at++;
		return false;
	}
	if (type_has_fields(type) && index == type->parameter_count)
		reader_fail(reader);
	return !reader->failed;
}

static NOINLINE void
decode_composite(struct buffer *out, const struct type *type, struct reader *reader, uint8_t mask)
{
	struct buffer item = {.arena = out->arena};
	struct composite_builder builder = composite_begin(out, type);
	while (has_item(type, reader, builder.count, mask)) {
		item.len = 0;
		bool present = ordered_decode_into(&item, composite_item_type(type, builder.count),
						   reader, mask);
		composite_add(&builder, present ? buffer_slice(&item) : SLICE_NULL);
	}
	while (type_has_fields(type) && builder.count < type->parameter_count)
		composite_add(&builder, SLICE_NULL);
	composite_end(&builder);
	if (item.arena == NULL)
		buffer_free(&item);
}

/* A null is inverted only as an item of a composite. */
static inline uint8_t
read_header(struct reader *reader, uint8_t mask)
{
	uint8_t byte = reader_u8(reader);
	return byte == ORDERED_NULL ? byte : byte ^ mask;
}

bool
ordered_decode_into(struct buffer *out, const struct type *type, struct reader *reader,
		    bool descending)
{
	uint8_t mask = descending ? 0xff : 0;
	uint8_t header = read_header(reader, mask);
	if (unlikely(header <= ORDERED_EMPTY)) {
		if (header < ORDERED_NULL)
			reader_fail(reader);
		return header == ORDERED_EMPTY;
	}
	switch (type->kind) {
	case TYPE_BOOLEAN:
		put_low_bytes(out, read_integer(reader, header, mask), 1);
		break;
	case TYPE_TINYINT:
	case TYPE_SMALLINT:
	case TYPE_INT:
	case TYPE_DATE:
	case TYPE_BIGINT:
	case TYPE_COUNTER:
	case TYPE_TIME:
	case TYPE_TIMESTAMP:
		put_low_bytes(out, read_integer_of(type, reader, header, mask),
			      type_integer_size(type));
		break;
	case TYPE_VARINT:
		decode_varint(out, reader, header, mask);
		break;
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		decode_real(out, reader, type_fixed_size(type), mask);
		break;
	case TYPE_DECIMAL:
		decode_decimal(out, reader, header, mask);
		break;
	case TYPE_UUID:
	case TYPE_TIMEUUID:
		decode_uuid(out, type->kind, reader, header, mask);
		break;
	default:
		if (type_is_native(type))
			decode_bytes(out, reader, mask);
		else
			decode_composite(out, type, reader, mask);
	}
	return true;
}

static NOINLINE struct slice
decode_any(struct arena *arena, const struct type *type, struct reader *reader, bool descending)
{
	struct buffer out = {arena_alloc(arena, SMALL_VALUE_BYTES), 0, SMALL_VALUE_BYTES, arena};
	return ordered_decode_into(&out, type, reader, descending) ? buffer_slice(&out)
								   : SLICE_NULL;
}

/* A read comes here for each row, and most clustering columns are integers or times. */
struct slice
ordered_decode(struct arena *arena, const struct type *type, struct reader *reader, bool descending)
{
	size_t size = type_integer_size(type);
	struct reader in = *reader;
	uint8_t mask = descending ? 0xff : 0;
	uint8_t header = read_header(&in, mask);
	if (size == 0 || header <= ORDERED_EMPTY)
		return decode_any(arena, type, reader, descending);
	uint8_t *bytes = arena_alloc(arena, 8);
	store_be64(bytes, read_integer_of(type, &in, header, mask));
	*reader = in;
	return slice_of(bytes + 8 - size, size);
}

void
ordered_skip(const struct type *type, struct reader *reader, bool descending)
{
	uint8_t mask = descending ? 0xff : 0;
	uint8_t header = read_header(reader, mask);
	if (header < ORDERED_NULL)
		reader_fail(reader);
	if (header <= ORDERED_EMPTY || header == ORDERED_ZERO)
		return;
	if (!type_is_native(type)) {
		for (size_t i = 0; has_item(type, reader, i, mask); i++)
			ordered_skip(composite_item_type(type, i), reader, descending);
	} else if (type_integer_size(type) > 0 || type->kind == TYPE_VARINT ||
		   type->kind == TYPE_BOOLEAN) {
		read_varint_bytes(reader, header, mask);
	} else if (type_fixed_size(type) > 0) {
		reader_bytes(reader, type_fixed_size(type));
	} else if (type->kind == TYPE_DECIMAL) {
		mask ^= header < ORDERED_ZERO ? 0xff : 0;
		read_integer(reader, reader_u8(reader) ^ mask, mask);
		read_terminated(reader, mask);
	} else {
		read_terminated(reader, mask);
	}
}
