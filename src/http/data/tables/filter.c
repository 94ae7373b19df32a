#include "http/data/tables/filter.h"

#include "http/data/tables/columns.h"
#include "http/data/tables/values.h"
#include "row/search/predicate.h"

struct reading {
	struct data_statement *statement;
	struct arena *arena;
	const struct table *table;
	const struct column *unindexed;
	size_t conditions;
};

/** The operators that one column, or the keys or values of one map, is given. */
struct subject {
	const struct column *column;
	enum index_part part;
};

static struct error *read_clauses(struct reading *reading, const struct json *filter,
				  ast_relations *all);

static struct ast_relation
any_of(void)
{
	return (struct ast_relation){{AST_TARGET_BRANCHES}, AST_OP_EQ};
}

static void
add_branch(struct arena *arena, struct ast_relation *any, struct ast_relation only)
{
	ast_relations branch = {0};
	vec_push(arena, &branch, only);
	vec_push(arena, &any->branches, branch);
}

static struct ast_relation
negation(struct arena *arena, struct ast_relation relation)
{
	struct ast_relation none = {{AST_TARGET_BRANCHES}, AST_OP_NE};
	add_branch(arena, &none, relation);
	return none;
}

static struct ast_relation
test_of(const struct column *column, enum ast_operator op)
{
	return (struct ast_relation){{AST_TARGET_COLUMN, column->name}, op};
}

static struct ast_relation
is_null(struct arena *arena, const struct column *column)
{
	return negation(arena, test_of(column, AST_OP_IS_NOT_NULL));
}

/* A search would refuse more too, but only once all had been planned. */
static struct error *
count_conditions(struct reading *reading, size_t count)
{
	reading->conditions += count;
	if (reading->conditions <= PREDICATE_TESTS_MAX)
		return NULL;
	return data_error(
		reading->arena, DATA_FILTER_INVALID_EXPRESSION,
		"The filter is too large: it can have %d conditions, and each value that is "
		"sought in a list, set or map is one",
		PREDICATE_TESTS_MAX);
}

static struct error *
bind_value(struct reading *reading, const struct column *column, const struct type *type,
	   const struct json *json, struct ast_expr **marker)
{
	struct slice value;
	TRY(row_value_require(reading->arena, column->name, type, json,
			      DATA_INVALID_FILTER_COLUMN_VALUES, &value));
	*marker = data_bind(reading->statement, value);
	return NULL;
}

/* That a collection has the element, the key, the value or the entry @json. */
static struct error *
read_containment(struct reading *reading, struct subject subject, const struct json *json,
		 struct ast_relation *test)
{
	const struct column *column = subject.column;
	const struct type *const *types = column->type->parameters;
	if (subject.part != PART_ENTRIES) {
		bool is_key = subject.part == PART_KEYS;
		*test = test_of(column, is_key ? AST_OP_CONTAINS_KEY : AST_OP_CONTAINS);
		return bind_value(reading, column,
				  types[is_key ? 0 : column->type->parameter_count - 1], json,
				  &test->value);
	}
	if (json->kind != JSON_ARRAY || json->count != 2)
		return data_error(reading->arena, DATA_INVALID_FILTER_COLUMN_VALUES,
				  "An entry of the map %s is [key, value]",
				  column_quoted(reading->arena, column));
	*test = (struct ast_relation){{AST_TARGET_ELEMENT, column->name}, AST_OP_EQ};
	TRY(bind_value(reading, column, types[0], json->first, &test->target.element));
	return bind_value(reading, column, types[1], json->first->next, &test->value);
}

/* $in, $nin or $all. */
static struct error *
read_choices(struct reading *reading, struct subject subject, const struct json *choices,
	     ast_relations *all)
{
	struct arena *arena = reading->arena;
	const struct column *column = subject.column;
	bool is_whole = subject.part == PART_WHOLE, wants_all = json_key_is(choices, "$all");
	if (choices->kind != JSON_ARRAY || (wants_all && (is_whole || choices->count == 0)))
		return data_error(
			arena, DATA_FILTER_INVALID_EXPRESSION,
			wants_all ? "%s on %s needs a list, set or map, and values in an array"
				  : "%s on %s needs an array",
			data_quote(arena, choices->key), column_quoted(arena, column));
	TRY(count_conditions(reading, is_whole ? 0 : choices->count));
	struct ast_relation any = is_whole ? test_of(column, AST_OP_IN) : any_of();
	json_for_each(choice, choices) {
		struct ast_relation test;
		TRY(is_whole ? bind_value(reading, column, column->type, choice, &test.value)
			     : read_containment(reading, subject, choice, &test));
		if (is_whole)
			vec_push(arena, &any.in_values, test.value);
		else if (wants_all)
			vec_push(arena, all, test);
		else
			add_branch(arena, &any, test);
	}
	if (json_key_is(choices, "$in"))
		vec_push(arena, all, any);
	if (!json_key_is(choices, "$nin"))
		return NULL;
	vec_push(arena, all, negation(arena, any));
	if (is_whole)
		vec_push(arena, all, negation(arena, is_null(arena, column)));
	return NULL;
}

static struct error *
read_comparison(struct reading *reading, const struct column *column, enum ast_operator op,
		const struct json *operand, ast_relations *all)
{
	struct arena *arena = reading->arena;
	if (op == AST_OP_MATCH && !column_has_text_index(reading->table, column))
		return data_error(arena, DATA_CANNOT_LEXICAL_FILTER_NON_INDEXED_COLUMNS,
				  "$match needs a text index on %s", column_quoted(arena, column));
	if (type_is_multi_cell(column->type))
		return data_error(arena, DATA_FILTER_INVALID_EXPRESSION,
				  "%s cannot be compared as a whole, since it is not frozen%s",
				  column_quoted(arena, column),
				  column->type->kind == TYPE_UDT ? "" : ": use $in, $nin or $all");
	struct ast_relation test = test_of(column, op);
	TRY(bind_value(reading, column, column->type, operand, &test.value));
	vec_push(arena, all, test);
	return NULL;
}

static struct error *
read_existence(struct reading *reading, const struct column *column, const struct json *operand,
	       ast_relations *all)
{
	struct arena *arena = reading->arena;
	if (operand->kind != JSON_BOOLEAN ||
	    (column->type->kind == TYPE_UDT && !column->type->frozen))
		return data_error(
			arena, DATA_FILTER_INVALID_EXPRESSION,
			"$exists takes true or false, and no user type that is not frozen");
	struct ast_relation test = is_null(arena, column);
	vec_push(arena, all, json_is_true(operand) ? negation(arena, test) : test);
	return NULL;
}

static void
note_use(struct reading *reading, struct subject subject, bool wants_tokens)
{
	if (subject.column->kind > COLUMN_CLUSTERING &&
	    term_source_choose(reading->table, subject.column, subject.part, wants_tokens).index ==
		    NULL)
		reading->unindexed = subject.column;
}

static struct error *
read_operator(struct reading *reading, struct subject subject, const struct json *member,
	      ast_relations *all)
{
	static const char *const comparisons[] = {
		[AST_OP_EQ] = "$eq",	  [AST_OP_NE] = "$ne", [AST_OP_LT] = "$lt",
		[AST_OP_LE] = "$lte",	  [AST_OP_GT] = "$gt", [AST_OP_GE] = "$gte",
		[AST_OP_MATCH] = "$match"};
	const struct column *column = subject.column;
	bool has_keys = json_key_is(member, "$keys");
	if (subject.part == PART_ENTRIES && member->kind == JSON_OBJECT && member->count > 0 &&
	    (has_keys || json_key_is(member, "$values"))) {
		subject.part = has_keys ? PART_KEYS : PART_VALUES;
		json_for_each(inner, member)
			TRY(read_operator(reading, subject, inner, all));
		return NULL;
	}
	note_use(reading, subject, json_key_is(member, "$match"));
	if (json_key_is(member, "$in") || json_key_is(member, "$nin") ||
	    json_key_is(member, "$all"))
		return read_choices(reading, subject, member, all);
	bool is_part = column->type->kind == TYPE_MAP && subject.part != PART_ENTRIES;
	if (json_key_is(member, "$exists") && !is_part)
		return read_existence(reading, column, member, all);
	for (size_t op = 0; op < ARRAY_SIZE(comparisons) && !is_part; op++)
		if (comparisons[op] != NULL && json_key_is(member, comparisons[op]))
			return read_comparison(reading, column, op, member, all);
	return data_error(reading->arena, DATA_FILTER_UNSUPPORTED_OPERATOR,
			  "%s is not an operator for %s. There are $eq, $ne, $lt, $lte, $gt, $gte, "
			  "$in, $nin, $all, $exists and $match, and on a map $keys and $values, "
			  "with $in, $nin or $all",
			  data_quote(reading->arena, member->key),
			  column_quoted(reading->arena, column));
}

static bool
has_operators(const struct json *json)
{
	return json->kind == JSON_OBJECT && json->count > 0 &&
	       slice_starts_with(json->first->key, SLICE_LITERAL("$")) &&
	       !json_key_is(json->first, "$binary");
}

static struct error *
read_column(struct reading *reading, const struct json *member, ast_relations *all)
{
	struct subject subject;
	TRY(column_named(reading->statement->call, member->key, &subject.column));
	TRY(count_conditions(reading, 1));
	const struct type *type = subject.column->type;
	subject.part = type->kind == TYPE_MAP	  ? PART_ENTRIES
		       : type_is_collection(type) ? PART_VALUES
						  : PART_WHOLE;
	if (!has_operators(member)) {
		note_use(reading, (struct subject){subject.column, PART_WHOLE}, false);
		return read_comparison(reading, subject.column, AST_OP_EQ, member, all);
	}
	json_for_each(test, member)
		TRY(read_operator(reading, subject, test, all));
	return NULL;
}

/* $and, $or or $not. */
static struct error *
read_junction(struct reading *reading, const struct json *member, ast_relations *all)
{
	struct arena *arena = reading->arena;
	bool is_not = json_key_is(member, "$not"), is_and = json_key_is(member, "$and");
	if (!is_not && (member->kind != JSON_ARRAY || member->count == 0))
		return data_error(arena, DATA_FILTER_INVALID_EXPRESSION,
				  "%s needs an array of filters", data_quote(arena, member->key));
	struct ast_relation any = {{AST_TARGET_BRANCHES}, is_not ? AST_OP_NE : AST_OP_EQ};
	for (const struct json *part = is_not ? member : member->first; part != NULL;
	     part = is_not ? NULL : part->next) {
		if (part->kind != JSON_OBJECT)
			return data_error(arena, DATA_FILTER_INVALID_EXPRESSION,
					  "A filter in %s must be an object, not %s",
					  data_quote(arena, member->key),
					  json_kind_name(part->kind));
		ast_relations branch = {0};
		TRY(read_clauses(reading, part, is_and ? all : &branch));
		vec_push(arena, &any.branches, branch);
	}
	if (!is_and)
		vec_push(arena, all, any);
	return NULL;
}

static struct error *
read_clauses(struct reading *reading, const struct json *filter, ast_relations *all)
{
	TRY(count_conditions(reading, filter->count == 0));
	json_for_each(member, filter) {
		bool joins = json_key_is(member, "$and") || json_key_is(member, "$or") ||
			     json_key_is(member, "$not");
		TRY((joins ? read_junction : read_column)(reading, member, all));
	}
	return NULL;
}

/* The first of @all that tests @column with @op or @other_op, which it marks as taken. */
static const struct ast_relation *
take(const ast_relations *all, bool *is_taken, const struct column *column, enum ast_operator op,
     enum ast_operator other_op)
{
	for (size_t i = 0; i < all->count; i++) {
		const struct ast_relation *test = &all->items[i];
		if (test->target.kind == AST_TARGET_COLUMN && test->target.column == column->name &&
		    (test->op == op || test->op == other_op)) {
			is_taken[i] = true;
			return test;
		}
	}
	return NULL;
}

/* A key takes a value or a choice for each of its first columns, and then bounds on one. */
static void
divide(const struct reading *reading, const ast_relations *all, struct row_filter_plan *plan)
{
	struct arena *arena = reading->arena;
	const struct table *table = reading->table;
	bool *is_taken = arena_array(arena, bool, all->count);
	uint32_t named = 0;
	for (; named < primary_key_width(table); named++) {
		const struct ast_relation *test =
			take(all, is_taken, &table->columns[named], AST_OP_EQ, AST_OP_IN);
		if (test == NULL)
			break;
		plan->is_fixed[named] = test->op == AST_OP_EQ;
	}
	bool names_partitions = named >= table->partition_key_count;
	if (!names_partitions) {
		memset(plan->is_fixed, 0, named);
	} else if (named < primary_key_width(table)) {
		take(all, is_taken, &table->columns[named], AST_OP_GT, AST_OP_GE);
		take(all, is_taken, &table->columns[named], AST_OP_LT, AST_OP_LE);
	}
	for (size_t i = 0; i < all->count; i++)
		vec_push(arena, names_partitions && is_taken[i] ? &plan->by_key : &plan->others,
			 all->items[i]);
}

struct error *
table_filter_read(struct data_statement *statement, struct row_filter_plan *plan)
{
	struct data_call *call = statement->call;
	struct reading reading = {statement, call->arena, call->table};
	const struct json *filter = NULL;
	ast_relations all = {0};
	TRY(data_get(call->arena, call->arguments, "filter", JSON_OBJECT, &filter));
	if (filter != NULL)
		TRY(read_clauses(&reading, filter, &all));
	*plan = (struct row_filter_plan){
		.is_fixed = arena_array(call->arena, bool, call->table->column_count),
		.unindexed = reading.unindexed};
	divide(&reading, &all, plan);
	return NULL;
}

bool
table_filter_fixes(const struct row_filter_plan *plan, uint32_t count)
{
	return memchr(plan->is_fixed, false, count) == NULL;
}

void
table_filter_require_null(struct arena *arena, struct row_filter_plan *plan,
			  const struct column *column)
{
	vec_push(arena, &plan->others, is_null(arena, column));
}

/* In a branch of their own, the others are free of the rules for restricting a key. */
ast_relations
table_filter_where(struct arena *arena, const struct row_filter_plan *plan)
{
	ast_relations where = {0};
	vec_for_each(test, &plan->by_key)
		vec_push(arena, &where, *test);
	if (plan->others.count > 0) {
		struct ast_relation any = any_of();
		vec_push(arena, &any.branches, plan->others);
		vec_push(arena, &where, any);
	}
	return where;
}
