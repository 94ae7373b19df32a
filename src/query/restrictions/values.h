/* values.h: the values that a request gives to = and IN, and their combinations. */
#pragma once
#include "query/restrictions/restrictions.h"

enum {
	/** The most partitions, rows or ranges that a statement's IN lists may combine into, */
	IN_PRODUCT_MAX = 1 << 16,
	/** and the most bytes that their keys may take. */
	IN_PRODUCT_BYTES_MAX = 16 << 20,
};

/** Rows of width values each. */
struct value_rows {
	struct slice *values;
	size_t count;
	size_t width;
};

/** Fill @values, one for each of the operand's columns. */
MUST_USE struct error *operand_bind(const struct operand *operand, const struct column *first,
				    const struct expr_context *context, struct slice *values);
/** The operands of = or IN in ascending order, without repeats. They may be null or unset. */
MUST_USE struct error *restriction_bind(const struct restriction *restriction,
					const struct expr_context *context,
					struct value_rows *rows);
/** Whether @rows, one column wide and from restriction_bind(), has @value. */
bool value_rows_contain(const struct value_rows *rows, const struct type *type, struct slice value);

/** Every combination of the operands of @count adjacent = and IN, in ascending order. */
MUST_USE struct error *restrictions_combine(const struct restriction *const *restrictions,
					    size_t count, const struct expr_context *context,
					    struct value_rows *combinations);
MAKES_ERROR struct error *too_many_combinations(struct arena *arena);

/** For a key column that was given null or left unset. */
MAKES_ERROR struct error *missing_key_value(struct arena *arena, const struct column *column,
					    struct slice value);

/** The values of key columns from @first on, one for each of @terms. */
static inline MUST_USE struct error *
key_terms_bind(const struct expr *const *terms, const struct column *first, size_t count,
	       const struct expr_context *context, struct slice **values)
{
	struct slice *bound = arena_alloc(context->arena, count * sizeof(*bound));
	for (size_t i = 0; i < count; i++) {
		TRY(expr_evaluate(terms[i], context, &bound[i]));
		if (unlikely(slice_is_null(bound[i]) || value_is_unset(bound[i])))
			return missing_key_value(context->arena, &first[i], bound[i]);
	}
	*values = bound;
	return NULL;
}
