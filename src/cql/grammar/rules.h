/* rules.h: the rules of the grammar that one file needs from another. None returns NULL. */
#pragma once
#include "cql/grammar/cursor.h"

/* type_rules.c */
struct ast_type *rule_type(struct cursor *cursor);
struct ast_type *rule_native_type(struct cursor *cursor);
struct ast_name rule_user_type_name(struct cursor *cursor);

/* expr_rules.c */
struct ast_expr *rule_term(struct cursor *cursor);
struct ast_expr *rule_selector(struct cursor *cursor);
/** A constant of the @constant kind, which @what describes, or a bind marker. */
struct ast_expr *rule_constant_or_marker(struct cursor *cursor, enum ast_constant_kind constant,
					 const char *what);
struct ast_expr *rule_constant(struct cursor *cursor);
struct ast_expr *rule_marker(struct cursor *cursor);
struct ast_expr *rule_tuple_literal(struct cursor *cursor);
struct ast_name rule_function_name(struct cursor *cursor);
/** Whether the token @distance places on is a name that does not begin a function call. */
bool column_is_ahead(const struct cursor *cursor, unsigned distance);
/** Whether the next token, not the current one, can begin a selector. */
bool selector_is_next(const struct cursor *cursor);

/* relation_rules.c */
/** A column, or an element or a field of one. */
struct ast_target rule_target(struct cursor *cursor);
/** What follows WHERE. */
void rule_where(struct cursor *cursor, ast_relations *relations);
/** What follows IF. */
void rule_conditions(struct cursor *cursor, ast_relations *conditions);

/* option_rules.c */
/** Options joined by AND. With @table, CLUSTERING ORDER and COMPACT STORAGE go there. */
void rule_options(struct cursor *cursor, ast_options *options, struct ast_definition *table);

/* Statements. Each begins after its first keyword and sets the statement's kind. */
void rule_select(struct cursor *cursor, struct ast_statement *statement);
/** The part of a SELECT that a view has. */
void rule_view_query(struct cursor *cursor, struct ast_statement *statement);
void rule_batch(struct cursor *cursor, struct ast_statement *statement);
void rule_create(struct cursor *cursor, struct ast_statement *statement);
void rule_alter(struct cursor *cursor, struct ast_statement *statement);
void rule_drop(struct cursor *cursor, struct ast_statement *statement);
void rule_describe(struct cursor *cursor, struct ast_statement *statement);
void rule_grant(struct cursor *cursor, struct ast_statement *statement, bool revokes);
void rule_list(struct cursor *cursor, struct ast_statement *statement);
/** The rest of a CREATE, ALTER or DROP of @kind; false unless ROLE or USER comes next. */
bool rule_role(struct cursor *cursor, struct ast_statement *statement,
	       enum ast_statement_kind kind);
/** An INSERT, UPDATE or DELETE with its first keyword; false if there is none. */
bool rule_modification(struct cursor *cursor, struct ast_statement *statement);
/** Skip the rest of a statement about @feature. */
void rule_unsupported(struct cursor *cursor, struct ast_statement *statement, const char *feature);

static inline bool
sees_marker(const struct cursor *cursor)
{
	return sees(cursor, "?") || sees(cursor, ":");
}

static inline bool
sees_end(const struct cursor *cursor)
{
	return cursor->token.kind == LEXEME_END || sees(cursor, ";");
}

static inline struct ast_expr *
rule_integer_or_marker(struct cursor *cursor)
{
	return rule_constant_or_marker(cursor, AST_CONSTANT_INTEGER, "an integer");
}

static inline bool
take_if_exists(struct cursor *cursor)
{
	return sees(cursor, "IF") && take_pair(cursor, "IF", "EXISTS");
}

static inline bool
take_if_not_exists(struct cursor *cursor)
{
	if (!take_quietly(cursor, "IF"))
		return false;
	require(cursor, "NOT");
	require(cursor, "EXISTS");
	return true;
}

static inline bool
take_keyspace_keyword(struct cursor *cursor)
{
	return take(cursor, "KEYSPACE") || take_quietly(cursor, "SCHEMA");
}

static inline bool
take_table_keyword(struct cursor *cursor)
{
	return take(cursor, "TABLE") || take_quietly(cursor, "COLUMNFAMILY");
}

#define FEATURE_IDENTITIES "Certificate identities"
