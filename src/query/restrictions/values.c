#include "query/restrictions/values.h"

#include "query/restrictions/advice.h"
#include "types/composite.h"

struct error *
missing_key_value(struct arena *arena, const struct column *column, struct slice value)
{
	if (value_is_unset(value))
		return error_invalid(arena, "Invalid unset value for column %s", column->name);
	return error_invalid(arena, "Invalid null value in condition for column %s", column->name);
}

struct error *
too_many_combinations(struct arena *arena)
{
	return error_invalid(arena,
			     "The IN restrictions produce a cartesian product of more than %d keys "
			     "or %d MiB. Split the statement into several",
			     IN_PRODUCT_MAX, IN_PRODUCT_BYTES_MAX >> 20);
}

/* Fields that @tuple lacks are null. */
static void
split_tuple(struct slice tuple, size_t width, struct slice *values)
{
	struct reader in = reader_of(tuple);
	for (size_t i = 0; i < width; i++) {
		int32_t length = reader_left(&in) ? (int32_t)reader_be32(&in) : -1;
		values[i] = length < 0 ? SLICE_NULL : reader_bytes(&in, (size_t)length);
	}
}

struct error *
operand_bind(const struct operand *operand, const struct column *first,
	     const struct expr_context *context, struct slice *values)
{
	if (operand->tuple == NULL) {
		for (size_t i = 0; i < operand->width; i++)
			TRY(expr_evaluate(operand->terms[i], context, &values[i]));
		return NULL;
	}
	struct slice tuple;
	TRY(expr_evaluate(operand->tuple, context, &tuple));
	if (value_is_unset(tuple))
		return error_invalid(context->arena, "Invalid unset value for tuple (%s)",
				     column_names(context->arena, first, operand->width, ","));
	split_tuple(tuple, operand->width, values);
	return NULL;
}

static struct error *
bind_list(const struct restriction *restriction, const struct expr_context *context,
	  struct value_rows *rows)
{
	struct arena *arena = context->arena;
	struct slice list;
	TRY(expr_evaluate(restriction->list, context, &list));
	if (restriction->on_tuple && value_is_unset(list))
		return error_invalid(arena, "Invalid unset value for in(%s)",
				     column_names(arena, restriction->column, rows->width, ","));
	if (restriction->on_tuple && slice_is_null(list))
		return error_invalid(arena, "Invalid null value for IN restriction");
	if (slice_is_null(list) || value_is_unset(list))
		return error_invalid(arena, "Invalid %s value for column %s",
				     slice_is_null(list) ? "null" : "unset",
				     restriction->column->name);

	struct slice *items = composite_items(arena, restriction->list->type, list, &rows->count);
	rows->values = items;
	if (!restriction->on_tuple)
		return NULL;
	if (rows->count > IN_PRODUCT_MAX)
		return too_many_combinations(arena);
	rows->values = arena_array(arena, struct slice, rows->count * rows->width);
	for (size_t i = 0; i < rows->count; i++)
		split_tuple(items[i], rows->width, &rows->values[i * rows->width]);
	return NULL;
}

/* Unset goes before null, so that it is never dropped as a repeat of an empty value. */
static int
compare_rows(const void *a, const void *b, void *context)
{
	const struct restriction *restriction = context;
	const struct slice *left = a, *right = b;
	for (size_t i = 0; i < restriction->width; i++) {
		int order = value_is_unset(left[i]) || value_is_unset(right[i])
				    ? value_is_unset(right[i]) - value_is_unset(left[i])
				    : value_compare(restriction->column[i].type, left[i], right[i]);
		if (order != 0)
			return order;
	}
	return 0;
}

static void
sort_distinct(const struct restriction *restriction, struct value_rows *rows)
{
	size_t width = rows->width, size = width * sizeof(struct slice), kept = 1;
	qsort_r(rows->values, rows->count, size, compare_rows, (void *)restriction);
	for (size_t i = 1; i < rows->count; i++) {
		struct slice *row = &rows->values[i * width];
		if (compare_rows(&rows->values[(kept - 1) * width], row, (void *)restriction) != 0)
			memmove(&rows->values[kept++ * width], row, size);
	}
	rows->count = kept;
}

struct error *
restriction_bind(const struct restriction *restriction, const struct expr_context *context,
		 struct value_rows *rows)
{
	*rows = (struct value_rows){.count = restriction->operands.count,
				    .width = restriction->width};
	if (restriction->list != NULL)
		TRY(bind_list(restriction, context, rows));
	else
		rows->values = arena_array(context->arena, struct slice, rows->count * rows->width);
	for (size_t i = 0; i < restriction->operands.count; i++)
		TRY(operand_bind(&restriction->operands.items[i], restriction->column, context,
				 &rows->values[i * rows->width]));
	if (rows->count > 1)
		sort_distinct(restriction, rows);
	return NULL;
}

bool
value_rows_contain(const struct value_rows *rows, const struct type *type, struct slice value)
{
	for (size_t low = 0, high = rows->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		int order = value_compare(type, value, rows->values[middle]);
		if (order == 0)
			return true;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return false;
}

static struct error *
check_key_values(struct arena *arena, const struct restriction *restriction,
		 const struct value_rows *rows)
{
	for (size_t i = 0; i < rows->count * rows->width; i++) {
		struct slice value = rows->values[i];
		size_t field = i % rows->width;
		if (!slice_is_null(value) && !value_is_unset(value))
			continue;
		if (!restriction->on_tuple)
			return missing_key_value(arena, restriction->column, value);
		if (value_is_unset(value))
			return error_invalid(
				arena, "Invalid unset value for tuple field number %zu", field);
		if (restriction->kind == RESTRICTION_EQ)
			return error_invalid(arena, "Invalid null value for column %s",
					     restriction->column[field].name);
		return error_invalid(arena, "Invalid null value in condition for columns: [%s]",
				     column_names(arena, restriction->column, rows->width, ", "));
	}
	return NULL;
}

/* Write each row of @factor @run times over, round and round, from column @offset on. */
static size_t
spread_factor(struct value_rows *product, const struct value_rows *factor, size_t offset,
	      size_t run)
{
	size_t bytes = 0;
	for (size_t i = 0; i < product->count; i++) {
		const struct slice *row = &factor->values[i / run % factor->count * factor->width];
		for (size_t j = 0; j < factor->width; j++) {
			product->values[i * product->width + offset + j] = row[j];
			bytes += row[j].len;
		}
	}
	return bytes;
}

struct error *
restrictions_combine(const struct restriction *const *restrictions, size_t count,
		     const struct expr_context *context, struct value_rows *combinations)
{
	struct arena *arena = context->arena;
	struct value_rows *factors = arena_array(arena, struct value_rows, count);
	struct value_rows product = {.count = 1};
	for (size_t i = 0; i < count && product.count > 0; i++) {
		TRY(restriction_bind(restrictions[i], context, &factors[i]));
		TRY(check_key_values(arena, restrictions[i], &factors[i]));
		product.count *= factors[i].count;
		product.width += factors[i].width;
		if (product.count > IN_PRODUCT_MAX ||
		    product.count * product.width * sizeof(struct slice) > IN_PRODUCT_BYTES_MAX)
			return too_many_combinations(arena);
	}

	product.values = arena_array(arena, struct slice, product.count * product.width);
	size_t offset = 0, run = product.count, bytes = 0;
	for (size_t i = 0; i < count && product.count > 0; i++) {
		run /= factors[i].count;
		bytes += spread_factor(&product, &factors[i], offset, run);
		offset += factors[i].width;
	}
	if (product.count > 1 && bytes > IN_PRODUCT_BYTES_MAX)
		return too_many_combinations(arena);
	*combinations = product;
	return NULL;
}
