#include "query/functions/numeric.h"

#include <inttypes.h>
#include <math.h>

#include "query/functions/decimal_arithmetic.h"
#include "query/functions/family.h"

const struct type *const numeric_types[NUMERIC_TYPE_COUNT] = {
	type_native(TYPE_TINYINT), type_native(TYPE_SMALLINT), type_native(TYPE_INT),
	type_native(TYPE_BIGINT),  type_native(TYPE_FLOAT),    type_native(TYPE_DOUBLE),
	type_native(TYPE_DECIMAL), type_native(TYPE_VARINT),   type_native(TYPE_COUNTER),
};

void
offer_for_each_number(struct overloads *overloads, struct function function)
{
	if (!overloads_seek(overloads, function.name, function.flags))
		return;
	function.parameter_count = 1;
	for (size_t i = 0; i < NUMERIC_TYPE_COUNT; i++) {
		function.result = numeric_types[i];
		function.parameters = &numeric_types[i];
		overloads_offer(overloads, &function, 1);
	}
}

struct decimal
numeric_to_exact(const struct type *type, struct slice value)
{
	return type->kind == TYPE_DECIMAL ? decimal_of_value(value) : decimal_of_varint(value);
}

double
numeric_to_real(const struct type *type, struct slice value, bool single)
{
	if (numeric_is_real(type))
		return single ? (float)value_as_double(value) : value_as_double(value);
	if (!numeric_is_big(type))
		return single ? (float)value_as_integer(value) : (double)value_as_integer(value);

	/* GMP would truncate; the C library rounds. */
	SCOPED(decimal_clear) struct decimal decimal = numeric_to_exact(type, value);
	struct buffer text = {0};
	decimal_put_text(&text, &decimal);
	double real =
		single ? strtof(buffer_string(&text), NULL) : strtod(buffer_string(&text), NULL);
	buffer_free(&text);
	return real;
}

struct error *
numeric_spell_real(struct arena *arena, double real, bool single, struct decimal *decimal)
{
	struct buffer text = buffer_in(arena);
	real_put_text(&text, real, single);
	if (decimal_parse(buffer_slice(&text), decimal))
		return NULL;
	return error_invalid(arena, "%s cannot be converted into a decimal",
			     isnan(real) ? "A NaN" : "An infinite number");
}

struct slice
numeric_of_real(struct arena *arena, const struct type *type, double real)
{
	if (type->kind == TYPE_FLOAT)
		return value_of_float(arena, (float)real);
	if (type->kind == TYPE_DOUBLE)
		return value_of_double(arena, real);

	/* The narrow types saturate as an int would, and then wrap. */
	size_t size = type_integer_size(type);
	int64_t highest = size == 8 ? INT64_MAX : INT32_MAX;
	int64_t integer = 0;
	if (real >= (double)highest)
		integer = highest;
	else if (real <= (double)(-highest - 1))
		integer = -highest - 1;
	else if (!isnan(real))
		integer = (int64_t)real;
	return value_of_integer(arena, integer, size);
}

void
numeric_put_exact(struct buffer *out, const struct type *type, const struct decimal *decimal)
{
	if (type->kind == TYPE_DECIMAL)
		decimal_put_value(out, decimal);
	else
		decimal_put_varint(out, decimal);
}

struct error *
numeric_of_exact(struct arena *arena, const struct type *type, struct decimal *decimal,
		 struct slice *value)
{
	if (!numeric_is_big(type)) {
		/* 64 trailing zeros clear the low 64 bits, and so do more. */
		decimal->scale = MAX(decimal->scale, -64);
		TRY(decimal_rescale(arena, decimal, 0, ROUND_DOWN));
		mpz_fdiv_r_2exp(decimal->unscaled, decimal->unscaled, 64);
		*value = value_of_integer(arena, (int64_t)mpz_get_ui(decimal->unscaled),
					  type_integer_size(type));
		return NULL;
	}
	if (type->kind == TYPE_VARINT)
		TRY(decimal_rescale(arena, decimal, 0, ROUND_DOWN));
	if (decimal->scale != (int32_t)decimal->scale)
		return error_invalid(arena, "%s: the exponent %" PRId64 " does not fit a decimal",
				     decimal->scale < 0 ? "Overflow" : "Underflow",
				     -decimal->scale);
	struct buffer out = buffer_in(arena);
	numeric_put_exact(&out, type, decimal);
	*value = buffer_slice(&out);
	return NULL;
}
