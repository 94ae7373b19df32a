/* compare.c: the order of values. */
#include <math.h>

#include "types/composite.h"
#include "types/number.h"
#include "types/timeuuid.h"
#include "types/value.h"

/* Negative zero is below zero, and all NaNs are one value above infinity. */
static int
compare_reals(double a, double b)
{
	if (isnan(a) || isnan(b))
		return !isnan(b) - !isnan(a);
	return a != b ? COMPARE(a, b) : !signbit(a) - !signbit(b);
}

static int
compare_varints(struct slice a, struct slice b)
{
	bool negative = a.ptr[0] >= 0x80;
	if (negative != (b.ptr[0] >= 0x80))
		return negative ? -1 : 1;
	a = varint_significant_bytes(a);
	b = varint_significant_bytes(b);
	if (a.len == b.len)
		return slice_compare(a, b);
	return negative ? COMPARE(b.len, a.len) : COMPARE(a.len, b.len);
}

static int
compare_decimals(struct slice a, struct slice b)
{
	SCOPED(decimal_clear) struct decimal left = decimal_of_value(a);
	SCOPED(decimal_clear) struct decimal right = decimal_of_value(b);
	return decimal_compare(&left, &right);
}

/* By version, then by time if they have one. A timeuuid's last eight bytes are signed. */
static int
compare_uuids(enum type_kind kind, struct slice a, struct slice b)
{
	int version = a.ptr[6] >> 4;
	if (version != b.ptr[6] >> 4)
		return version - (b.ptr[6] >> 4);
	if (version != 1)
		return slice_compare(a, b);
	uint64_t left = timeuuid_ticks(uuid_of_slice(a));
	uint64_t right = timeuuid_ticks(uuid_of_slice(b));
	if (left == right) {
		uint64_t signs = kind == TYPE_TIMEUUID ? TIMEUUID_TAIL_SIGNS : 0;
		left = load_be64(a.ptr + 8) ^ signs;
		right = load_be64(b.ptr + 8) ^ signs;
	}
	return COMPARE(left, right);
}

static int
compare_composites(const struct type *type, struct slice a, struct slice b)
{
	struct composite_iterator left = composite_iterate(type, a);
	struct composite_iterator right = composite_iterate(type, b);
	for (size_t i = 0; composite_next(&left, &a) && composite_next(&right, &b); i++) {
		int order = value_compare(composite_item_type(type, i), a, b);
		if (order != 0)
			return order;
	}
	return COMPARE(left.count, right.count);
}

int
value_compare(const struct type *type, struct slice a, struct slice b)
{
	if (unlikely(a.len == 0 || b.len == 0))
		return (!slice_is_null(a) + (a.len > 0)) - (!slice_is_null(b) + (b.len > 0));
	switch (type->kind) {
	case TYPE_TINYINT:
	case TYPE_SMALLINT:
	case TYPE_INT:
	case TYPE_BIGINT:
	case TYPE_COUNTER:
	case TYPE_TIMESTAMP:
		return COMPARE(value_as_integer(a), value_as_integer(b));
	case TYPE_BOOLEAN:
		return value_as_boolean(a) - value_as_boolean(b);
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		return compare_reals(value_as_double(a), value_as_double(b));
	case TYPE_VARINT:
		return compare_varints(a, b);
	case TYPE_DECIMAL:
		return compare_decimals(a, b);
	case TYPE_UUID:
	case TYPE_TIMEUUID:
		return compare_uuids(type->kind, a, b);
	default:
		return type_is_native(type) ? slice_compare(a, b) : compare_composites(type, a, b);
	}
}
