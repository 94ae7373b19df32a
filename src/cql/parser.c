#include "cql/parser.h"

#include "cql/grammar/rules.h"

struct error *
cql_too_large(struct arena *arena)
{
	return error_invalid(arena,
			     "The request's text would take more than %d MiB to plan. Prepare the "
			     "statement and bind its values, or split it",
			     CQL_MEMORY_BYTES_MAX >> 20);
}

void
rule_unsupported(struct cursor *cursor, struct ast_statement *statement, const char *feature)
{
	statement->kind = AST_UNSUPPORTED;
	statement->unsupported = feature;
	while (cursor->token.kind != LEXEME_END)
		cursor_advance(cursor);
}

static void
rule_statement(struct cursor *cursor, struct ast_statement *statement)
{
	if (take(cursor, "SELECT")) {
		rule_select(cursor, statement);
	} else if (rule_modification(cursor, statement)) {
		return;
	} else if (take(cursor, "BEGIN")) {
		rule_batch(cursor, statement);
	} else if (take(cursor, "CREATE")) {
		rule_create(cursor, statement);
	} else if (take(cursor, "ALTER")) {
		rule_alter(cursor, statement);
	} else if (take(cursor, "DROP")) {
		rule_drop(cursor, statement);
	} else if (take(cursor, "USE")) {
		statement->kind = AST_USE;
		statement->name.name = cursor_schema_name(cursor, "keyspace");
	} else if (take(cursor, "TRUNCATE")) {
		statement->kind = AST_TRUNCATE;
		take_table_keyword(cursor);
		statement->name = cursor_qualified_name(cursor, "table");
	} else if (take(cursor, "DESCRIBE") || take_quietly(cursor, "DESC")) {
		rule_describe(cursor, statement);
	} else if (take(cursor, "GRANT")) {
		rule_grant(cursor, statement, false);
	} else if (take(cursor, "REVOKE")) {
		rule_grant(cursor, statement, true);
	} else if (take(cursor, "LIST")) {
		rule_list(cursor, statement);
	} else if (sees(cursor, "ADD") && cursor_ahead_is(cursor, 1, "IDENTITY")) {
		rule_unsupported(cursor, statement, FEATURE_IDENTITIES);
	} else {
		cursor_reject(cursor);
	}
}

static struct error *
finish(struct cursor *cursor)
{
	if (cursor->token.kind != LEXEME_END)
		reject_expecting(cursor, "the end");
	return cursor->error;
}

struct error *
cql_parse(struct arena *arena, struct slice text, struct ast_statement **statement)
{
	struct cursor cursor;
	cursor_init(&cursor, arena, text);
	*statement = arena_new(arena, struct ast_statement);
	rule_statement(&cursor, *statement);
	(*statement)->markers = cursor.markers;
	while (sees(&cursor, ";"))
		cursor_advance(&cursor);
	return finish(&cursor);
}

struct error *
cql_parse_term(struct arena *arena, struct slice text, struct ast_expr **term)
{
	struct cursor cursor;
	cursor_init(&cursor, arena, text);
	*term = rule_term(&cursor);
	return finish(&cursor);
}
