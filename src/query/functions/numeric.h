/* numeric.h: conversions between the number types, with Java's results where they overflow. */
#pragma once
#include "query/functions/function.h"
#include "types/number.h"

enum {
	NUMERIC_TYPE_COUNT = 9
};

extern const struct type *const numeric_types[NUMERIC_TYPE_COUNT];

/** Offer @function from each number type to the same type. */
void offer_for_each_number(struct overloads *overloads, struct function function);

static inline bool
numeric_is_real(const struct type *type)
{
	return type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
}

static inline bool
numeric_is_big(const struct type *type)
{
	return type->kind == TYPE_VARINT || type->kind == TYPE_DECIMAL;
}

/** The nearest float if @single, else the nearest double. */
double numeric_to_real(const struct type *type, struct slice value, bool single);
/** Of an integer or decimal, unchanged. */
struct decimal numeric_to_exact(const struct type *type, struct slice value);
/** The number that @real is spelled as, a float's if @single. Invalid unless it is finite. */
MUST_USE struct error *numeric_spell_real(struct arena *arena, double real, bool single,
					  struct decimal *decimal);

/** A value of @type, which is not big. To an integer it truncates and saturates; NaN gives 0. */
struct slice numeric_of_real(struct arena *arena, const struct type *type, double real);
/** Append a decimal whose scale fits, or a varint, whose scale is 0. */
void numeric_put_exact(struct buffer *out, const struct type *type, const struct decimal *decimal);
/** A value of an integer or decimal @type. To an integer it truncates @decimal and wraps. */
MUST_USE struct error *numeric_of_exact(struct arena *arena, const struct type *type,
					struct decimal *decimal, struct slice *value);
