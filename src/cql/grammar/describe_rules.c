/* describe_rules.c: the grammar of DESCRIBE. */
#include "cql/grammar/rules.h"

/** An unreserved word that stands alone; before a dot it would be a keyspace's name. */
static bool
take_alone(struct cursor *cursor, const char *word)
{
	return !cursor_ahead_is(cursor, 1, ".") && take(cursor, word);
}

/** An unreserved word that comes before a name; alone it would be a name itself. */
static bool
take_before_name(struct cursor *cursor, const char *word)
{
	struct lexeme next = cursor_look_ahead(cursor, 1);
	return (lexeme_is_name(&next) || lexeme_is(&next, "TOKEN")) && take(cursor, word);
}

static enum ast_describe_subject
rule_named_subject(struct cursor *cursor, struct ast_name *name)
{
	if (take_before_name(cursor, "TYPE")) {
		*name = rule_user_type_name(cursor);
		return AST_DESCRIBE_TYPE;
	}
	if (take_before_name(cursor, "FUNCTION")) {
		*name = rule_function_name(cursor);
		return AST_DESCRIBE_FUNCTION;
	}
	if (take_before_name(cursor, "AGGREGATE")) {
		*name = rule_function_name(cursor);
		return AST_DESCRIBE_AGGREGATE;
	}
	enum ast_describe_subject subject = AST_DESCRIBE_NAME;
	if (take_table_keyword(cursor))
		subject = AST_DESCRIBE_TABLE;
	else if (take(cursor, "INDEX"))
		subject = AST_DESCRIBE_INDEX;
	else if (take_pair(cursor, "MATERIALIZED", "VIEW"))
		subject = AST_DESCRIBE_VIEW;
	*name = cursor_qualified_name(cursor, "table");
	return subject;
}

static enum ast_describe_subject
rule_subject(struct cursor *cursor, struct ast_statement *statement)
{
	static const struct {
		const char *word;
		enum ast_describe_subject subject;
	} alone[] = {
		{"CLUSTER", AST_DESCRIBE_CLUSTER},	 {"SCHEMA", AST_DESCRIBE_SCHEMA},
		{"KEYSPACES", AST_DESCRIBE_KEYSPACES},	 {"TABLES", AST_DESCRIBE_TABLES},
		{"COLUMNFAMILIES", AST_DESCRIBE_TABLES}, {"TYPES", AST_DESCRIBE_TYPES},
		{"FUNCTIONS", AST_DESCRIBE_FUNCTIONS},	 {"AGGREGATES", AST_DESCRIBE_AGGREGATES},
	};
	for (size_t i = 0; i < ARRAY_SIZE(alone); i++)
		if (take_alone(cursor, alone[i].word))
			return alone[i].subject;
	statement->describe.full = take_pair(cursor, "FULL", "SCHEMA");
	if (statement->describe.full)
		return AST_DESCRIBE_SCHEMA;
	statement->describe.only = cursor_ahead_is(cursor, 1, "KEYSPACE") && take(cursor, "ONLY");
	if (!take(cursor, "KEYSPACE"))
		return rule_named_subject(cursor, &statement->name);
	if (lexeme_is_name(&cursor->token) || sees(cursor, "?"))
		statement->name.name = cursor_schema_name(cursor, "keyspace");
	return AST_DESCRIBE_KEYSPACE;
}

void
rule_describe(struct cursor *cursor, struct ast_statement *statement)
{
	statement->kind = AST_DESCRIBE;
	statement->describe.subject = rule_subject(cursor, statement);
	statement->describe.with_internals = take_pair(cursor, "WITH", "INTERNALS");
}
