#include "support/random_values.h"

#include <math.h>

#include "types/calendar.h"
#include "types/composite.h"
#include "types/number.h"
#include "types/value.h"

#define PICK(prng, choices) (choices)[prng_below(prng, ARRAY_SIZE(choices))]

const struct type *
random_type(struct arena *arena, struct prng *prng, unsigned depth)
{
	static const char *const field_names[] = {"a", "Mixed", "select"};
	size_t kind;
	do {
		kind = prng_below(prng, depth > 0 ? TYPE_VECTOR + 1 : TYPE_NATIVE_COUNT);
	} while (kind == TYPE_EMPTY || kind == TYPE_COUNTER);
	if (kind < TYPE_NATIVE_COUNT)
		return type_native(kind);

	const struct type *parts[ARRAY_SIZE(field_names)];
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i] = random_type(arena, prng, depth - 1);
	size_t count = 1 + prng_below(prng, ARRAY_SIZE(parts));
	switch (kind) {
	case TYPE_LIST:
		return type_list(arena, parts[0], true);
	case TYPE_SET:
		return type_set(arena, parts[0], true);
	case TYPE_MAP:
		return type_map(arena, parts[0], parts[1], true);
	case TYPE_TUPLE:
		return type_tuple(arena, parts, count);
	case TYPE_UDT:
		return type_udt(arena, "space", "Record", field_names, parts, count, true);
	default:
		return type_vector(arena, parts[0], count);
	}
}

static uint8_t *
random_bytes_of(struct arena *arena, struct prng *prng, size_t size)
{
	static const uint8_t edges[] = {0, 0, 1, 2, 0x7f, 0x80, 0xfe, 0xff, 0xff};
	uint8_t *bytes = arena_alloc(arena, size);
	for (size_t i = 0; i < size; i++)
		bytes[i] = prng_one_in(prng, 8) ? (uint8_t)prng_next(prng) : PICK(prng, edges);
	return bytes;
}

static int64_t
random_integer(struct prng *prng)
{
	int64_t bits = (int64_t)prng_next(prng);
	return bits >> prng_below(prng, 64);
}

static struct slice
random_text(struct arena *arena, struct prng *prng, bool ascii)
{
	static const struct slice pieces[] = {
		SLICE_LITERAL("\0"),
		SLICE_LITERAL("\1"),
		SLICE_LITERAL("a"),
		SLICE_LITERAL("'\"\\\n"),
		SLICE_LITERAL("a long run of plain letters, no escapes"),
		SLICE_LITERAL("é"),
		SLICE_LITERAL("🦉")};
	struct buffer text = buffer_in(arena);
	for (size_t count = prng_below(prng, 4); count > 0; count--)
		buffer_put(&text, pieces[prng_below(prng, ARRAY_SIZE(pieces) - (ascii ? 2 : 0))]);
	return buffer_slice(&text);
}

static struct slice
random_real(struct arena *arena, struct prng *prng, size_t size, bool exotic)
{
	static const double edges[] = {0,	-0.0,  1,	 -1,	    0.001, 1e7,
				       9999999, 123.5, INFINITY, -INFINITY, NAN};
	struct slice value = slice_of(random_bytes_of(arena, prng, size), size);
	double number = prng_one_in(prng, 3) ? PICK(prng, edges) : value_as_double(value);
	if (!exotic && !isfinite(number))
		number = 0.1;
	if (isnan(number) && isnan(value_as_double(value)))
		return value;
	return size == sizeof(float) ? value_of_float(arena, (float)number)
				     : value_of_double(arena, number);
}

static struct slice
random_big_number(struct arena *arena, struct prng *prng, enum type_kind kind, bool exotic)
{
	static const int32_t scales[] = {0, 0, 1, 2, -1, 7, -300, 300, INT32_MAX, INT32_MIN};
	size_t size = 1 + prng_below(prng, prng_one_in(prng, 2) ? 2 : 20);
	struct slice bytes = slice_of(random_bytes_of(arena, prng, size), size);
	if (kind == TYPE_VARINT && exotic)
		return bytes;
	SCOPED(decimal_clear) struct decimal number = decimal_of_varint(bytes);
	struct buffer out = buffer_in(arena);
	if (kind == TYPE_VARINT) {
		decimal_put_varint(&out, &number);
	} else {
		decimal_pad(&number, (int64_t)prng_below(prng, 3));
		number.scale = PICK(prng, scales);
		decimal_put_value(&out, &number);
	}
	return buffer_slice(&out);
}

static struct slice
random_duration(struct arena *arena, struct prng *prng)
{
	int sign = prng_one_in(prng, 2) ? -1 : 1;
	struct duration duration;
	duration.months = sign * (int32_t)prng_below(prng, 30);
	duration.days = sign * (int32_t)(random_integer(prng) & INT32_MAX);
	duration.nanoseconds = sign * (random_integer(prng) & INT64_MAX);
	return value_of_duration(arena, duration);
}

static struct slice
random_composite(struct arena *arena, struct prng *prng, const struct type *type, bool exotic)
{
	bool has_fields = type->kind == TYPE_TUPLE || type->kind == TYPE_UDT;
	size_t count = type->kind == TYPE_VECTOR ? type->dimension
						 : prng_below(prng, 4) * type->parameter_count;
	if (has_fields)
		count = exotic ? prng_below(prng, type->parameter_count + 1)
			       : type->parameter_count;
	struct slice *items = arena_array(arena, struct slice, count);
	for (size_t i = 0; i < count; i++) {
		if (!has_fields || !prng_one_in(prng, 3))
			items[i] = random_value(arena, prng, composite_item_type(type, i),
						exotic && type->kind != TYPE_VECTOR);
	}
	return composite_build(arena, type, items, count);
}

struct slice
random_value(struct arena *arena, struct prng *prng, const struct type *type, bool exotic)
{
	if (exotic && prng_one_in(prng, 12) && value_validate(arena, type, SLICE_EMPTY) == NULL)
		return SLICE_EMPTY;
	switch (type->kind) {
	case TYPE_ASCII:
	case TYPE_TEXT:
		return random_text(arena, prng, type->kind == TYPE_ASCII);
	case TYPE_BLOB: {
		size_t size = prng_below(prng, 12);
		return slice_of(random_bytes_of(arena, prng, size), size);
	}
	case TYPE_INET: {
		uint8_t *address = random_bytes_of(arena, prng, 16);
		address[0] |= 0x20; /* Not an IPv4 address in IPv6 form. */
		return slice_of(address, prng_one_in(prng, 2) ? 4 : 16);
	}
	case TYPE_BOOLEAN:
		return value_of_integer(arena, (int64_t)prng_below(prng, exotic ? 3 : 2), 1);
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		return random_real(arena, prng, type_fixed_size(type), exotic);
	case TYPE_VARINT:
	case TYPE_DECIMAL:
		return random_big_number(arena, prng, type->kind, exotic);
	case TYPE_DURATION:
		return random_duration(arena, prng);
	case TYPE_UUID:
	case TYPE_TIMEUUID: {
		uint8_t *uuid = random_bytes_of(arena, prng, 16);
		if (prng_one_in(prng, 2))
			memset(uuid, 0, 8);
		if (type->kind == TYPE_TIMEUUID || prng_one_in(prng, 2))
			uuid[6] = 0x10 | (uuid[6] & 0x0f);
		return slice_of(uuid, 16);
	}
	case TYPE_TIME:
		return value_of_bigint(arena, exotic ? random_integer(prng)
						     : (int64_t)prng_below(prng, NANOS_PER_DAY));
	default:
		if (type_is_native(type))
			return value_of_integer(arena, random_integer(prng),
						type_integer_size(type));
		return random_composite(arena, prng, type, exotic);
	}
}
