/* evaluate.c: the value of an expression. */
#include "query/computed.h"
#include "query/expr/parts.h"
#include "query/functions/function.h"
#include "runtime/fiber.h"
#include "types/composite.h"

static struct error *
evaluate_operands(const struct expr *expr, const struct expr_context *context,
		  struct slice **values)
{
	*values = arena_array(context->arena, struct slice, expr->operand_count);
	for (size_t i = 0; i < expr->operand_count; i++)
		TRY(expr_evaluate(expr->operands[i], context, &(*values)[i]));
	return NULL;
}

static struct error *
check_item(struct arena *arena, const struct expr *expr, size_t index, struct slice *item)
{
	const struct type *type = expr->type;
	bool unset = value_is_unset(*item);
	if (type->kind == TYPE_VECTOR) {
		const struct type *element = type->parameters[0];
		bool may_be_empty = type_is_byte_string(element);
		if (slice_is_null(*item) || unset || (item->len == 0 && !may_be_empty))
			return error_invalid(arena, "null is not supported inside vectors");
	}
	bool is_key = type->kind == TYPE_SET || (type->kind == TYPE_MAP && index % 2 == 0);
	if (type_is_collection(type) && slice_is_null(*item) && (is_key || !expr->holds_nulls))
		return error_invalid(arena, "null is not supported inside collections");
	if (!unset)
		return NULL;
	if (type->kind == TYPE_TUPLE && expr->holds_nulls) {
		*item = SLICE_EMPTY;
		return NULL;
	}
	if (type->kind == TYPE_TUPLE)
		return error_invalid(arena, "Invalid unset value for tuple field number %zu",
				     index);
	if (type->kind != TYPE_UDT)
		return error_invalid(arena, "unset value is not supported inside collections");
	if (type->frozen)
		return error_invalid(arena,
				     "Invalid unset value for field '%s' of user defined type %s",
				     type->field_names[index], type->name);
	/* Assigning the whole column clears a field that is not written. */
	*item = SLICE_NULL;
	return NULL;
}

static struct error *
evaluate_composite(const struct expr *expr, const struct expr_context *context, struct slice *value)
{
	struct slice *items;
	TRY(evaluate_operands(expr, context, &items));
	size_t bytes = 0;
	for (size_t i = 0; i < expr->operand_count; i++) {
		TRY(check_item(context->arena, expr, i, &items[i]));
		bytes += items[i].len;
	}
	if (bytes > COMPUTED_VALUE_BYTES_MAX)
		return computed_too_much(context->arena);
	*value = composite_build(context->arena, expr->type, items, expr->operand_count);
	return NULL;
}

static struct error *
evaluate_call(const struct expr *expr, const struct expr_context *context, struct slice *value)
{
	struct slice *arguments;
	TRY(evaluate_operands(expr, context, &arguments));
	for (size_t i = 0; i < expr->operand_count; i++) {
		if (value_is_unset(arguments[i]))
			return error_invalid(
				context->arena,
				"Invalid unset value for argument in call to function %s",
				expr->function->name);
	}
	TRY(function_call(&(struct call){expr->function, context->arena, arguments}, value));
	return value->len > COMPUTED_VALUE_BYTES_MAX ? computed_too_much(context->arena) : NULL;
}

static struct error *
evaluate_input(const struct expr *expr, const struct expr_context *context, struct slice *value)
{
	if (context->group != NULL) {
		*value = context->group[expr->slot];
		return NULL;
	}
	ASSERT(expr->kind != EXPR_AGGREGATE);
	if (expr->kind != EXPR_COLUMN)
		return evaluate_cell_times(expr, context, value);
	*value = context->columns[expr->index];
	return NULL;
}

/* For all but constants and markers, which expr_evaluate() takes itself. */
struct error *
expr_evaluate_tree(const struct expr *expr, const struct expr_context *context, struct slice *value)
{
	if (unlikely(context->arena->bytes_held > COMPUTED_MEMORY_BYTES_MAX))
		return computed_too_much(context->arena);
	if (context->may_yield)
		fiber_maybe_yield();
	switch (expr->kind) {
	case EXPR_COMPOSITE:
		return evaluate_composite(expr, context, value);
	case EXPR_CALL:
		return evaluate_call(expr, context, value);
	case EXPR_RETYPE:
		return expr_evaluate(expr->operands[0], context, value);
	case EXPR_FIELD:
		TRY(expr_evaluate(expr->operands[0], context, value));
		*value = composite_item(expr->operands[0]->type, *value, expr->index);
		return NULL;
	case EXPR_ELEMENT:
	case EXPR_SLICE:
		return evaluate_elements(expr, context, value);
	default:
		return evaluate_input(expr, context, value);
	}
}
