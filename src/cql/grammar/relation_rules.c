/* relation_rules.c: the grammar of WHERE and IF. */
#include "cql/grammar/rules.h"
#include "cql/print.h"

static void
rule_element(struct cursor *cursor, struct ast_target *target)
{
	if (!take_quietly(cursor, "["))
		return;
	target->kind = AST_TARGET_ELEMENT;
	target->element = rule_term(cursor);
	require(cursor, "]");
}

struct ast_target
rule_target(struct cursor *cursor)
{
	struct ast_target target = {.column = cursor_column(cursor)};
	if (take_quietly(cursor, ".")) {
		target.kind = AST_TARGET_FIELD;
		target.field = cursor_name(cursor, "a field name");
	} else {
		rule_element(cursor, &target);
	}
	return target;
}

static enum ast_operator
rule_comparison(struct cursor *cursor)
{
	for (enum ast_operator op = AST_OP_EQ; op <= AST_OP_GE; op++)
		if (take(cursor, cql_operator_text(op)))
			return op;
	cursor_reject(cursor);
	return AST_OP_EQ;
}

static void
rule_compared_term(struct cursor *cursor, struct ast_relation *relation)
{
	relation->op = rule_comparison(cursor);
	relation->value = rule_term(cursor);
}

/** IN and its values, each of which @rule_value reads; false if IN is not there. */
static bool
rule_in(struct cursor *cursor, struct ast_relation *relation,
	struct ast_expr *(*rule_value)(struct cursor *))
{
	if (!take(cursor, "IN"))
		return false;
	relation->op = AST_OP_IN;
	if (!take(cursor, "(")) {
		relation->value = rule_marker(cursor);
	} else if (!take(cursor, ")")) {
		do
			vec_push(cursor->arena, &relation->in_values, rule_value(cursor));
		while (take(cursor, ","));
		require(cursor, ")");
	}
	return true;
}

static bool
rule_contains(struct cursor *cursor, struct ast_relation *relation)
{
	if (!take(cursor, "CONTAINS"))
		return false;
	relation->op = take(cursor, "KEY") ? AST_OP_CONTAINS_KEY : AST_OP_CONTAINS;
	relation->value = rule_term(cursor);
	return true;
}

static void
rule_column_relation(struct cursor *cursor, struct ast_relation *relation)
{
	relation->target.column = cursor_column(cursor);
	rule_element(cursor, &relation->target);
	if (relation->target.kind == AST_TARGET_ELEMENT) {
		rule_compared_term(cursor, relation);
	} else if (take_quietly(cursor, "LIKE")) {
		relation->op = AST_OP_LIKE;
		relation->value = rule_term(cursor);
	} else if (!slice_starts_with(cursor->rest, SLICE_LITERAL(":")) &&
		   take_quietly(cursor, ":")) {
		relation->op = AST_OP_MATCH;
		relation->value = rule_term(cursor);
	} else if (take_quietly(cursor, "IS")) {
		relation->op = AST_OP_IS_NOT_NULL;
		require(cursor, "NOT");
		require(cursor, "NULL");
	} else if (!rule_in(cursor, relation, rule_term) && !rule_contains(cursor, relation)) {
		rule_compared_term(cursor, relation);
	}
}

static void
rule_columns(struct cursor *cursor, struct ast_target *target, enum ast_target_kind kind)
{
	target->kind = kind;
	require(cursor, "(");
	do
		vec_push(cursor->arena, &target->columns, cursor_column(cursor));
	while (take(cursor, ","));
	require(cursor, ")");
}

static void
rule_tuple_relation(struct cursor *cursor, struct ast_relation *relation)
{
	rule_columns(cursor, &relation->target, AST_TARGET_TUPLE);
	/* The values of IN are all markers or all tuples. */
	bool markers = cursor_ahead_is(cursor, 2, "? :");
	if (rule_in(cursor, relation, markers ? rule_marker : rule_tuple_literal))
		return;
	relation->op = rule_comparison(cursor);
	relation->value = sees_marker(cursor) ? rule_marker(cursor) : rule_tuple_literal(cursor);
}

static void
rule_index_expression(struct cursor *cursor, struct ast_relation *relation)
{
	relation->target.kind = AST_TARGET_INDEX;
	take_pair(cursor, "EXPR", "(");
	relation->target.index.name = cursor_schema_name(cursor, "index");
	require(cursor, ",");
	relation->value = rule_term(cursor);
	require(cursor, ")");
}

static void
rule_relation(struct cursor *cursor, ast_relations *relations)
{
	descend(cursor);
	if (sees(cursor, "(") && !cursor_ahead_is(cursor, 2, ", )")) {
		cursor_advance(cursor);
		rule_where(cursor, relations);
		require(cursor, ")");
		ascend(cursor);
		return;
	}
	struct ast_relation relation = {0};
	if (take_quietly(cursor, "TOKEN")) {
		rule_columns(cursor, &relation.target, AST_TARGET_TOKEN);
		rule_compared_term(cursor, &relation);
	} else if (sees(cursor, "EXPR") && cursor_ahead_is(cursor, 1, "(")) {
		rule_index_expression(cursor, &relation);
	} else if (sees(cursor, "(")) {
		rule_tuple_relation(cursor, &relation);
	} else {
		rule_column_relation(cursor, &relation);
	}
	vec_push(cursor->arena, relations, relation);
	ascend(cursor);
}

void
rule_where(struct cursor *cursor, ast_relations *relations)
{
	struct ast_relation any = {.target.kind = AST_TARGET_BRANCHES};
	size_t first = relations->count;
	for (bool goes_on = true; goes_on;) {
		do
			rule_relation(cursor, relations);
		while (take(cursor, "AND"));
		goes_on = take_quietly(cursor, "OR");
		if (!goes_on && any.branches.count == 0)
			return;
		ast_relations branch = {0};
		for (size_t i = first; i < relations->count; i++)
			vec_push(cursor->arena, &branch, relations->items[i]);
		vec_push(cursor->arena, &any.branches, branch);
		relations->count = first;
	}
	vec_push(cursor->arena, relations, any);
}

void
rule_conditions(struct cursor *cursor, ast_relations *conditions)
{
	do {
		struct ast_relation condition = {.target = rule_target(cursor)};
		bool whole = condition.target.kind == AST_TARGET_COLUMN;
		if (!rule_in(cursor, &condition, rule_term) &&
		    !(whole && rule_contains(cursor, &condition)))
			rule_compared_term(cursor, &condition);
		vec_push(cursor->arena, conditions, condition);
	} while (take(cursor, "AND"));
}
