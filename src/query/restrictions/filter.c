#include "query/restrictions/filter.h"

#include "query/restrictions/operator.h"

struct error *
filter_check_is_given(struct arena *arena, const struct column *column, const char *what,
		      struct slice value)
{
	if (!slice_is_null(value) && !value_is_unset(value))
		return NULL;
	return error_invalid(arena, "Unsupported %s %s for column %s",
			     slice_is_null(value) ? "null" : "unset", what, column->name);
}

static void
add_test(struct arena *arena, struct filter *filter, struct filter_test test)
{
	if (test.column->kind == COLUMN_PARTITION_KEY || test.column->kind == COLUMN_STATIC)
		vec_push(arena, &filter->partition_tests, test);
	else
		vec_push(arena, &filter->row_tests, test);
}

static struct error *
bind_comparison(const struct column *first, const struct operand *operand, enum ast_operator op,
		const struct expr_context *context, struct filter *filter)
{
	struct arena *arena = context->arena;
	struct slice *values = arena_array(arena, struct slice, operand->width);
	TRY(operand_bind(operand, first, context, values));
	for (size_t i = 0; i < operand->width; i++) {
		TRY(filter_check_is_given(arena, &first[i], "value", values[i]));
		add_test(arena, filter, (struct filter_test){&first[i], op, .value = values[i]});
	}
	return NULL;
}

static struct error *
bind_in(const struct restriction *in, const struct expr_context *context, struct filter *filter)
{
	if (in->width > 1)
		return error_invalid(context->arena, "Multicolumn IN filters are not supported");
	struct filter_test test = {in->column, AST_OP_IN};
	TRY(restriction_bind(in, context, &test.choices));
	if (test.choices.count > 0 && value_is_unset(test.choices.values[0])) {
		test.choices.values++;
		test.choices.count--;
	}
	add_test(context->arena, filter, test);
	return NULL;
}

static struct error *
bind_slice(const struct restriction *slice, const struct expr_context *context,
	   struct filter *filter)
{
	if (slice->on_tuple)
		return error_invalid(
			context->arena,
			"Multi-column slice restrictions cannot be used for filtering.");
	TRY(bind_comparison(slice->column, &slice->lower.operand,
			    slice->lower.inclusive ? AST_OP_GE : AST_OP_GT, context, filter));
	return bind_comparison(slice->column, &slice->upper.operand,
			       slice->upper.inclusive ? AST_OP_LE : AST_OP_LT, context, filter);
}

static struct error *
bind_element_test(const struct column *column, const struct element_test *element,
		  const struct expr_context *context, struct filter *filter)
{
	struct arena *arena = context->arena;
	struct filter_test test = {column, element->key ? AST_OP_CONTAINS_KEY : AST_OP_CONTAINS};
	bool is_entry = element->key != NULL && element->value != NULL;
	if (is_entry) {
		test.op = AST_OP_EQ;
		TRY(expr_evaluate(element->key, context, &test.key));
		TRY(filter_check_is_given(arena, column, "map key", test.key));
	}
	TRY(expr_evaluate(element->value ? element->value : element->key, context, &test.value));
	TRY(filter_check_is_given(arena, column, is_entry ? "map value" : "value", test.value));
	add_test(arena, filter, test);
	return NULL;
}

struct error *
filter_add_restriction(const struct restriction *restriction, const struct expr_context *context,
		       struct filter *filter)
{
	switch (restriction->kind) {
	case RESTRICTION_EQ:
		return bind_comparison(restriction->column, restriction->operands.items, AST_OP_EQ,
				       context, filter);
	case RESTRICTION_IN:
		return bind_in(restriction, context, filter);
	case RESTRICTION_SLICE:
		return bind_slice(restriction, context, filter);
	default:
		vec_for_each(element, &restriction->tests)
			TRY(bind_element_test(restriction->column, element, context, filter));
		return NULL;
	}
}

struct error *
filter_bind(const struct restrictions *restrictions, const struct expr_context *context,
	    struct filter *filter)
{
	*filter = (struct filter){0};
	vec_for_each(restriction, &restrictions->filters)
		TRY(filter_add_restriction(*restriction, context, filter));
	return NULL;
}

static bool
test_passes(const struct filter_test *test, struct collection_search *column)
{
	if (slice_is_null(column->value))
		return false;
	if (test->op == AST_OP_IN)
		return value_rows_contain(&test->choices, column->type, column->value);
	if (slice_is_null(test->key))
		return operator_holds(test->op, column, test->value);
	struct slice mapped = collection_search_key(column, test->key);
	return !slice_is_null(mapped) &&
	       value_compare(column->type->parameters[1], mapped, test->value) == 0;
}

/* The tests of one column are adjacent. */
bool
filter_tests_pass(const struct filter_test *tests, size_t count, struct arena *arena,
		  const struct slice *values)
{
	struct collection_search search;
	for (size_t i = 0; i < count; i++) {
		const struct column *column = tests[i].column;
		if (i == 0 || column != tests[i - 1].column)
			search = (struct collection_search){arena, column->type,
							    values[column->index]};
		if (!test_passes(&tests[i], &search))
			return false;
	}
	return true;
}
