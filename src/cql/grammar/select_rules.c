/* select_rules.c: the grammar of SELECT. */
#include "cql/grammar/advice.h"
#include "cql/grammar/rules.h"

/** JSON and DISTINCT are also column names, so they count only before a selection. */
static bool
take_modifier(struct cursor *cursor, const char *word)
{
	return sees(cursor, word) &&
	       (cursor_ahead_is(cursor, 1, "*") || selector_is_next(cursor)) && take(cursor, word);
}

static void
rule_selection(struct cursor *cursor, struct ast_select *select)
{
	if (take(cursor, "*"))
		return;
	do {
		struct ast_selector selector = {.expr = rule_selector(cursor)};
		if (take(cursor, "AS"))
			selector.alias = cursor_name(cursor, "the alias's name");
		vec_push(cursor->arena, &select->selectors, selector);
	} while (take(cursor, ","));
}

void
rule_view_query(struct cursor *cursor, struct ast_statement *statement)
{
	statement->kind = AST_SELECT;
	rule_selection(cursor, &statement->select);
	if (sees_end(cursor))
		cursor->advice = "To evaluate an expression alone, select it FROM system.local";
	require(cursor, "FROM");
	statement->name = cursor_qualified_name(cursor, "table");
	if (take(cursor, "WHERE"))
		rule_where(cursor, &statement->select.where);
	else if (sees(cursor, ",") || cursor_ahead_is(cursor, 1, ", JOIN INNER LEFT RIGHT FULL"))
		cursor->advice = ADVICE_JOIN;
	else if (sees(cursor, "AS") || cursor_ahead_is(cursor, 1, "WHERE"))
		cursor->advice = "CQL has no table aliases";
}

static struct ast_ordering
rule_ordering(struct cursor *cursor)
{
	struct ast_ordering ordering = {.column = cursor_column(cursor)};
	if (take_quietly(cursor, "[")) {
		ordering.element = rule_term(cursor);
		require(cursor, "]");
	} else if (take_pair(cursor, "ANN", "OF")) {
		ordering.nearest_to = rule_term(cursor);
	} else if (take_quietly(cursor, "BM25")) {
		require(cursor, "OF");
		ordering.relevant_to = rule_term(cursor);
	}
	ordering.descending = !take(cursor, "ASC") && take(cursor, "DESC");
	return ordering;
}

void
rule_select(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_select *select = &statement->select;
	select->json = take_modifier(cursor, "JSON");
	select->distinct = take_modifier(cursor, "DISTINCT");
	rule_view_query(cursor, statement);
	if (take_pair(cursor, "GROUP", "BY")) {
		do
			vec_push(cursor->arena, &select->group_by, rule_selector(cursor));
		while (take(cursor, ","));
	}
	if (take_pair(cursor, "ORDER", "BY")) {
		do
			vec_push(cursor->arena, &select->order_by, rule_ordering(cursor));
		while (take(cursor, ","));
	}
	if (take_pair(cursor, "PER", "PARTITION")) {
		require(cursor, "LIMIT");
		select->per_partition_limit = rule_integer_or_marker(cursor);
	}
	if (take(cursor, "LIMIT"))
		select->limit = rule_integer_or_marker(cursor);
	select->allow_filtering = take_pair(cursor, "ALLOW", "FILTERING");
	if (word_is_among(cursor->token.spelling, "WHERE GROUP ORDER PER LIMIT"))
		cursor->advice = "The clauses go in this order: WHERE, GROUP BY, ORDER BY, PER "
				 "PARTITION LIMIT, LIMIT, ALLOW FILTERING";
}
