/* predicates.c: from a WHERE clause and a request's values to what a search tests. */
#include <strings.h>

#include "query/restrictions/filter.h"
#include "query/restrictions/indexed.h"

struct binder {
	const struct table *table;
	const struct expr_context *context;
	struct arena *arena;
};

static enum comparison
comparison_of(enum ast_operator op)
{
	static const enum comparison comparisons[] = {
		[AST_OP_EQ] = COMPARE_EQ, [AST_OP_NE] = COMPARE_NE, [AST_OP_LT] = COMPARE_LT,
		[AST_OP_LE] = COMPARE_LE, [AST_OP_GT] = COMPARE_GT, [AST_OP_GE] = COMPARE_GE,
	};
	return op <= AST_OP_GE ? comparisons[op] : COMPARE_EQ;
}

static struct error *
add_filter_test(const struct binder *binder, const struct filter_test *test, predicate_list *all)
{
	struct arena *arena = binder->arena;
	enum index_part part = test->op == AST_OP_CONTAINS	 ? PART_VALUES
			       : test->op == AST_OP_CONTAINS_KEY ? PART_KEYS
			       : slice_is_null(test->key)	 ? PART_WHOLE
								 : PART_ENTRIES;
	struct term_source source = term_source_choose(binder->table, test->column, part, false);
	if (test->value.len > PLAIN_INDEX_VALUE_MAX_BYTES && source.index != NULL &&
	    source.index->dialect == DIALECT_PLAIN)
		return error_invalid(arena, "Index expression values may not be larger than 64K");
	if (test->op != AST_OP_IN) {
		vec_push(arena, all,
			 predicate_compare(arena, source, test->key, comparison_of(test->op),
					   test->value));
		return NULL;
	}
	/* Nulls come first, and equal nothing. */
	size_t nulls = 0;
	while (nulls < test->choices.count && slice_is_null(test->choices.values[nulls]))
		nulls++;
	vec_push(arena, all,
		 predicate_in(arena, source, SLICE_NULL, test->choices.values + nulls,
			      test->choices.count - nulls));
	return NULL;
}

static struct error *
add_restriction(const struct binder *binder, const struct restriction *restriction,
		predicate_list *all)
{
	struct filter filter = {0};
	TRY(filter_add_restriction(restriction, binder->context, &filter));
	vec_for_each(test, &filter.partition_tests)
		TRY(add_filter_test(binder, test, all));
	vec_for_each(test, &filter.row_tests)
		TRY(add_filter_test(binder, test, all));
	return NULL;
}

static struct error *
check_pattern(struct arena *arena, const struct term_source *source, struct slice text)
{
	bool open_start = text.len > 0 && text.ptr[0] == '%';
	text = slice_skip(text, open_start);
	bool open_end = text.len > 0 && text.ptr[text.len - 1] == '%';
	text.len -= open_end;
	if (text.len == 0)
		return error_invalid(arena, "LIKE value can't be empty.");
	const char *mode = option_map_get(source->index->options, "mode") ?: "";
	if (!open_start || source->index->dialect != DIALECT_SASI ||
	    strcasecmp(mode, "CONTAINS") == 0)
		return NULL;
	return error_invalid(
		arena,
		"%s LIKE '%%<term>%s' %.*s is only supported on properly indexed columns: a "
		"leading %% needs SASI's 'mode': 'CONTAINS', or an index USING 'sai'",
		source->column->name, open_end ? "%" : "", SLICE_PRINT(text));
}

static struct error *
add_test(const struct binder *binder, const struct clause *test, predicate_list *all)
{
	struct arena *arena = binder->arena;
	struct slice key = SLICE_NULL, value;
	if (test->op == AST_OP_IS_NOT_NULL) {
		vec_push(arena, all,
			 predicate_range(arena, test->source, (struct term_range){SLICE_EMPTY}));
		return NULL;
	}
	if (test->key != NULL) {
		TRY(expr_evaluate(test->key, binder->context, &key));
		TRY(filter_check_is_given(arena, test->source.column, "map key", key));
	}
	TRY(expr_evaluate(test->value, binder->context, &value));
	TRY(filter_check_is_given(arena, test->source.column, "value", value));
	if (test->op == AST_OP_LIKE)
		TRY(check_pattern(arena, &test->source, value));
	vec_push(arena, all,
		 test->op == AST_OP_LIKE ? predicate_like(arena, test->source, value)
					 : predicate_compare(arena, test->source, key,
							     comparison_of(test->op), value));
	return NULL;
}

static struct error *
add_clause(const struct binder *binder, const struct clause *clause, predicate_list *all)
{
	struct arena *arena = binder->arena;
	if (clause->kind == CLAUSE_RESTRICTION)
		return add_restriction(binder, clause->restriction, all);
	if (clause->kind == CLAUSE_TEST)
		return add_test(binder, clause, all);
	predicate_list branches = {0};
	vec_for_each(child, &clause->children) {
		predicate_list parts = {0};
		TRY(add_clause(binder, child, clause->kind == CLAUSE_ALL ? all : &parts));
		if (clause->kind != CLAUSE_ALL)
			vec_push(arena, &branches, predicate_all(arena, parts.items, parts.count));
	}
	if (clause->kind == CLAUSE_ALL)
		return NULL;
	const struct predicate *any = predicate_any(arena, branches.items, branches.count);
	vec_push(arena, all, clause->kind == CLAUSE_NONE ? predicate_not(arena, any) : any);
	return NULL;
}

struct error *
restrictions_bind_predicate(const struct restrictions *restrictions,
			    const struct expr_context *context, const struct predicate **predicate)
{
	struct binder binder = {restrictions->table, context, context->arena};
	predicate_list all = {0};
	vec_for_each(filter, &restrictions->filters)
		TRY(add_restriction(&binder, *filter, &all));
	if (restrictions->extras != NULL)
		TRY(add_clause(&binder, restrictions->extras, &all));
	*predicate = predicate_all(binder.arena, all.items, all.count);
	return NULL;
}
