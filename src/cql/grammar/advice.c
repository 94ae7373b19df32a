#include "cql/grammar/advice.h"

#include "cql/foreign_types.h"
#include "types/type_name.h"

#define ADVICE_CONSTRAINTS "CQL has no constraints or column defaults, only the PRIMARY KEY"
#define ADVICE_TRANSACTIONS                                                                        \
	"CQL has no transactions: group writes with BEGIN BATCH ... APPLY BATCH, or guard one "    \
	"with IF"

static const struct {
	const char *previous; /* Each is a list of alternatives, or NULL for anything. */
	const char *found;
	const char *next;
	const char *advice;
} habits[] = {
	{NULL, "JOIN", NULL, ADVICE_JOIN},
	{NULL, "INNER LEFT RIGHT FULL CROSS NATURAL", "JOIN OUTER", ADVICE_JOIN},
	{"(", "SELECT", NULL, "CQL has no subqueries: run the inner query first"},
	{NULL, "UNION INTERSECT EXCEPT", "SELECT ALL", "CQL cannot combine queries: run each"},
	{NULL, "OR", NULL,
	 "CQL has OR only in the WHERE clause of a SELECT: use IN for one column"},
	{NULL, "BETWEEN", NULL, "Write column >= low AND column <= high"},
	{NULL, "OFFSET", NULL, "CQL has no OFFSET: use the driver's paging, or start from a key"},
	{NULL, "HAVING", NULL, "CQL has no HAVING: filter the groups in the client"},
	{NULL, "RETURNING", NULL, "CQL has no RETURNING: choose the values in the client"},
	{NULL, "ON", "CONFLICT DUPLICATE",
	 "An INSERT already overwrites the row; add IF NOT EXISTS to keep it instead"},
	{NULL, "NOT", "IN LIKE", "CQL has no NOT IN or NOT LIKE: filter in the client"},
	{"IS", "NULL", NULL, "CQL cannot search for missing values"},
	{"<", ">", NULL, "Write != for <>"},
	{NULL, ":", ":", "Write CAST(value AS type) for value::type"},
	{NULL, "DATABASE", NULL, "CQL calls a database a KEYSPACE"},
	{NULL, "CASCADE RESTRICT", NULL, "CQL has no CASCADE: drop the dependent objects first"},
	{NULL, "COMMIT ROLLBACK TRANSACTION", NULL, ADVICE_TRANSACTIONS},
	{"BEGIN", ";", NULL, ADVICE_TRANSACTIONS},
	{NULL, "SHOW", NULL, "Use DESCRIBE KEYSPACES, DESCRIBE TABLES or DESCRIBE name"},
	{NULL, "EXPLAIN", NULL, "CQL has no EXPLAIN: TRACING ON shows the steps of a query"},
	{NULL, "INTERVAL", NULL,
	 "Write a duration such as 1d or 2h30m, without INTERVAL or quotes"},
	{NULL, "CURRENT_TIMESTAMP CURRENT_DATE CURRENT_TIME", NULL,
	 "It is a function: put () after it"},
	{NULL, "ARRAY", "[", "Write a list as [1, 2], without ARRAY"},
	{"( ,", "DEFAULT", ", )", "CQL has no column defaults: leave the column out"},
	{"CASE", NULL, NULL, "CQL has no CASE: choose the value in the client"},
	{"TOP", NULL, NULL, "Write LIMIT after the WHERE clause"},
	{"DISTINCT", NULL, ")", "DISTINCT can only follow SELECT, and only lists partitions"},
	{NULL, "NULLS", "FIRST LAST", "Leave out NULLS: a clustering column has none"},
	{NULL, "ILIKE", NULL, "CQL has no ILIKE: store the text in lower case as well"},
	{NULL, "FOR", "UPDATE SHARE", "CQL has no locks: guard the write with IF"},
	{")", "SELECT", NULL, "An INSERT cannot take rows from a query: read, then write them"},
	{"DELETE", "*", NULL, "Leave out the *"},
	{"CREATE", "VIEW", NULL, "CQL has only a MATERIALIZED VIEW, which is stored like a table"},
	{NULL, "AS", "ENUM", "CQL has no enums: use text"},
	{NULL, "NOT", "NULL", ADVICE_CONSTRAINTS},
	{NULL, "UNIQUE REFERENCES CHECK CONSTRAINT FOREIGN", NULL, ADVICE_CONSTRAINTS},
	{"UNIQUE CHECK", "(", NULL, ADVICE_CONSTRAINTS},
	{",", ") ] } FROM WHERE", NULL, "Remove the comma before it"},
	{";", "SELECT INSERT UPDATE DELETE CREATE ALTER DROP USE", NULL,
	 "Send one statement at a time, or put writes in a BATCH"},
};

static const char *
advice_for_habit(const struct cursor *cursor)
{
	const char *previous = arena_string(cursor->arena, cursor->previous);
	const char *found = arena_string(cursor->arena, cursor->token.text);
	for (size_t i = 0; i < ARRAY_SIZE(habits); i++)
		if ((!habits[i].found || word_is_among(found, habits[i].found)) &&
		    (!habits[i].previous || word_is_among(previous, habits[i].previous)) &&
		    (!habits[i].next || cursor_ahead_is(cursor, 1, habits[i].next)))
			return habits[i].advice;
	return NULL;
}

static const char *
advice_for_stray(uint8_t first)
{
	switch (first) {
	case '$':
		return "Bind markers are written ? or :name";
	case '`':
		return "Names are quoted with double quotes";
	case '|':
		return "CQL joins text with +";
	case '_':
		return "A name that starts with an underscore needs double quotes";
	case '#':
		return "Comments start with --";
	default:
		return first >= 0x80
			       ? "Only strings, quoted names and comments may hold characters "
				 "outside ASCII"
			       : NULL;
	}
}

/** Whether something was expected whose description holds @part. */
static bool
expects(const struct cursor *cursor, const char *part)
{
	for (size_t i = 0; i < cursor->expected_count; i++)
		if (strstr(cursor->expected[i], part))
			return true;
	return false;
}

const char *
advice_for_token(const struct cursor *cursor)
{
	const struct lexeme *token = &cursor->token;
	if (token->kind == LEXEME_STRAY)
		return advice_for_stray(token->text.ptr[0]);
	/* A reserved word that a type or an operator follows was meant as a name. */
	struct lexeme next = cursor_look_ahead(cursor, 1);
	bool reserved = token->kind == LEXEME_WORD && identifier_is_reserved(token->text) &&
			expects(cursor, " name");
	const char *habit = advice_for_habit(cursor);
	if (habit && !(reserved && (type_native_named(arena_string(cursor->arena, next.text)) ||
				    word_is_among(next.spelling, "= , )"))))
		return habit;
	if (cursor->advice)
		return cursor->advice;
	if (sees(cursor, "SEQUENCE"))
		return cql_foreign_type_hint("serial");
	if (reserved)
		return arena_printf(cursor->arena,
				    "%s is a reserved word: as a name it needs double quotes",
				    token->spelling);
	if (expects(cursor, "a value") && lexeme_is_name(token))
		return "Text goes in single quotes, and a value cannot refer to a column";
	if (token->kind == LEXEME_CONSTANT && token->text.ptr[0] == '-')
		return "To subtract, put a space after the minus sign; a date goes in single "
		       "quotes";
	bool starts_item = token->kind == LEXEME_CONSTANT || lexeme_is_name(token) ||
			   sees(cursor, "?") || sees(cursor, "PRIMARY");
	if (starts_item && expects(cursor, ","))
		return "Is a comma missing before it?";
	return NULL;
}

const char *
advice_after_type(const struct cursor *cursor, const struct ast_type *type)
{
	const char *word = cursor->token.spelling;
	if (type->kind == AST_TYPE_USER && cql_foreign_type_hint(type->name.name) &&
	    word_is_among(word, "( VARYING"))
		return cql_foreign_type_hint(type->name.name);
	if (word_is_among(word, "WITH WITHOUT") && cursor_ahead_is(cursor, 1, "TIME"))
		return "Leave out the time zone clause: a timestamp is an instant in UTC";
	if (sees(cursor, "PRECISION"))
		return "Write double alone";
	if (sees(cursor, "("))
		return "CQL types take no length or precision, and parameters go in angle brackets";
	if (sees(cursor, "["))
		return "Write list<type> for an array";
	if (word_is_among(word, "AUTO_INCREMENT GENERATED"))
		return cql_foreign_type_hint("serial");
	if (word_is_among(word, "DEFAULT NULL"))
		return ADVICE_CONSTRAINTS;
	return NULL;
}
