/*
 * expr_rules.c: the grammar of terms and selectors. A selector is a term that may also refer to
 * columns. Choices are made by looking ahead, never by trying a rule and going back.
 */
#include "cql/grammar/rules.h"
#include "cql/keywords.h"

enum dialect {
	TERM,
	SELECTOR,
};

static struct ast_expr *rule_sum(struct cursor *cursor, enum dialect dialect);
static struct ast_expr *rule_primary(struct cursor *cursor, enum dialect dialect);

static struct ast_expr *
new_expr(struct cursor *cursor, enum ast_expr_kind kind)
{
	struct ast_expr *expr = arena_new(cursor->arena, struct ast_expr);
	expr->kind = kind;
	return expr;
}

/** Returns @parent. */
static struct ast_expr *
adopt(struct cursor *cursor, struct ast_expr *parent, struct ast_expr *operand)
{
	vec_push(cursor->arena, &parent->operands, operand);
	if (operand && operand->height >= parent->height)
		parent->height = operand->height + 1;
	if (parent->height > CQL_NESTING_MAX)
		cursor_fail_nesting(cursor);
	return parent;
}

static struct slice
constant_text(struct arena *arena, const struct lexeme *token)
{
	struct slice text = token->text;
	uint8_t last = text.ptr[text.len - 1] | 0x20;
	if (token->constant == AST_CONSTANT_STRING)
		return lexeme_unquote(arena, token);
	if (token->constant == AST_CONSTANT_BOOLEAN)
		return slice_of_string(text.len == strlen("true") ? "true" : "false");
	if (token->constant == AST_CONSTANT_FLOAT && last == 'n')
		return SLICE_LITERAL("NaN");
	if (token->constant == AST_CONSTANT_FLOAT && last == 'y')
		return slice_of_string(text.ptr[0] == '-' ? "-Infinity" : "Infinity");
	return slice_of(arena_string(arena, text), text.len);
}

struct ast_expr *
rule_constant(struct cursor *cursor)
{
	struct ast_expr *expr = new_expr(cursor, AST_EXPR_CONSTANT);
	expr->text = SLICE_EMPTY;
	if (cursor->token.kind != LEXEME_CONSTANT) {
		reject_expecting(cursor, "a constant");
		return expr;
	}
	expr->constant = cursor->token.constant;
	expr->text = constant_text(cursor->arena, &cursor->token);
	cursor_advance(cursor);
	return expr;
}

struct ast_expr *
rule_marker(struct cursor *cursor)
{
	struct ast_expr *marker = new_expr(cursor, AST_EXPR_MARKER);
	if (cursor->markers.count == CQL_MARKERS_MAX && cursor->error == NULL) {
		cursor_fail(cursor, cursor->token.text, "Too many markers(?): the maximum is %d",
			    CQL_MARKERS_MAX);
		cursor->error->code = ERROR_INVALID;
	}
	if (take_quietly(cursor, ":"))
		marker->name.name = cursor_name(cursor, "the marker's name");
	else if (!take_quietly(cursor, "?"))
		reject_expecting(cursor, "a bind marker");
	marker->marker_index = (uint32_t)cursor->markers.count;
	vec_push(cursor->arena, &cursor->markers, marker);
	return marker;
}

struct ast_expr *
rule_constant_or_marker(struct cursor *cursor, enum ast_constant_kind constant, const char *what)
{
	if (sees_constant(cursor, constant))
		return rule_constant(cursor);
	note_expected(cursor, what);
	return rule_marker(cursor);
}

static struct ast_expr *
rule_column(struct cursor *cursor, const char *what)
{
	struct ast_expr *column = new_expr(cursor, AST_EXPR_COLUMN);
	column->name.name = cursor_name(cursor, what);
	return column;
}

/** Whether @token, with @rest after it, begins name( or keyspace.name( */
static bool
begins_call(const struct lexeme *token, struct slice rest)
{
	if (!lexeme_is_name(token) && !lexeme_is(token, "TOKEN"))
		return false;
	struct lexeme next;
	lexer_next(&rest, &next);
	if (lexeme_is(&next, ".")) {
		lexer_next(&rest, &next);
		lexer_next(&rest, &next);
	}
	return lexeme_is(&next, "(");
}

bool
column_is_ahead(const struct cursor *cursor, unsigned distance)
{
	struct slice rest = cursor->rest;
	struct lexeme token = cursor->token;
	while (distance-- > 0)
		lexer_next(&rest, &token);
	return (token.kind == LEXEME_QUOTED_NAME || lexeme_is_name(&token)) &&
	       !begins_call(&token, rest);
}

/** Whether @rest begins with something that rule_primary() takes. */
static bool
begins_primary(struct slice rest, enum dialect dialect)
{
	struct lexeme token;
	lexer_next(&rest, &token);
	if (token.kind == LEXEME_CONSTANT || word_is_among(token.spelling, "( [ { ? NULL") ||
	    begins_call(&token, rest))
		return true;
	/* A colon may also follow a map's key. */
	if (lexeme_is(&token, ":")) {
		lexer_next(&rest, &token);
		return lexeme_is_name(&token) && !begins_call(&token, rest);
	}
	if (dialect == TERM || !lexeme_is_name(&token))
		return false;
	if (!lexeme_is(&token, "AS"))
		return true;
	/* A column may be called "as", but before a name the word brings an alias. */
	lexer_next(&rest, &token);
	return !lexeme_is_name(&token);
}

bool
selector_is_next(const struct cursor *cursor)
{
	return cursor_ahead_is(cursor, 1, "-") || begins_primary(cursor->rest, SELECTOR);
}

/**
 * Whether the current parenthesis holds a type and an operand follows it. The scan stops at the
 * next parenthesis, so all the scans of a statement read it once between them.
 */
static NOINLINE bool
begins_type_hint(const struct cursor *cursor, enum dialect dialect)
{
	struct slice rest = cursor->rest;
	struct lexeme token;
	size_t open_angles = 0;
	for (bool first = true;; first = false) {
		lexer_next(&rest, &token);
		if (lexeme_is(&token, ")"))
			return !first && begins_primary(rest, dialect);
		bool is_string = lexeme_is_constant(&token, AST_CONSTANT_STRING);
		bool is_parameter = lexeme_is(&token, ",") || token.kind == LEXEME_CONSTANT;
		if (lexeme_is(&token, "<"))
			open_angles++;
		else if (lexeme_is(&token, ">") && open_angles > 0)
			open_angles--;
		else if (!is_string && !(is_parameter && open_angles > 0) &&
			 !lexeme_is_name(&token) && !word_is_among(token.spelling, ". SET"))
			return false;
	}
}

/** One operand or more, with commas between them, and then @closer. */
static struct ast_expr *
rule_operands(struct cursor *cursor, enum dialect dialect, struct ast_expr *parent,
	      const char *closer)
{
	do
		adopt(cursor, parent, rule_sum(cursor, dialect));
	while (take(cursor, ","));
	require(cursor, closer);
	return parent;
}

struct ast_expr *
rule_tuple_literal(struct cursor *cursor)
{
	require(cursor, "(");
	return rule_operands(cursor, TERM, new_expr(cursor, AST_EXPR_TUPLE), ")");
}

static struct ast_expr *
rule_parenthesized(struct cursor *cursor, enum dialect dialect)
{
	bool is_hint = begins_type_hint(cursor, dialect);
	cursor_advance(cursor);
	if (!is_hint)
		return rule_operands(cursor, dialect, new_expr(cursor, AST_EXPR_TUPLE), ")");
	struct ast_expr *hint = new_expr(cursor, AST_EXPR_TYPE_HINT);
	hint->type = rule_type(cursor);
	require(cursor, ")");
	return adopt(cursor, hint, rule_primary(cursor, dialect));
}

/** What follows an opening brace. */
static struct ast_expr *
rule_braces(struct cursor *cursor, enum dialect dialect)
{
	struct ast_expr *literal = new_expr(cursor, AST_EXPR_SET);
	if (take(cursor, "}"))
		return literal;
	bool has_fields =
		dialect == TERM && column_is_ahead(cursor, 0) && cursor_ahead_is(cursor, 1, ":");
	struct ast_expr *key =
		has_fields ? rule_column(cursor, "a field name") : rule_sum(cursor, dialect);
	adopt(cursor, literal, key);
	if (!take(cursor, ":")) {
		if (take(cursor, ","))
			return rule_operands(cursor, dialect, literal, "}");
		require(cursor, "}");
		return literal;
	}

	literal->kind = AST_EXPR_USER_TYPE;
	for (;;) {
		if (key->kind != AST_EXPR_COLUMN)
			literal->kind = AST_EXPR_MAP;
		adopt(cursor, literal, rule_sum(cursor, dialect));
		if (!take(cursor, ","))
			break;
		key = has_fields ? rule_column(cursor, "a field name") : rule_sum(cursor, dialect);
		adopt(cursor, literal, key);
		require(cursor, ":");
	}
	require(cursor, "}");
	return literal;
}

/** What follows the opening bracket after @collection. */
static struct ast_expr *
rule_subscript(struct cursor *cursor, struct ast_expr *collection)
{
	struct ast_expr *subscript = adopt(cursor, new_expr(cursor, AST_EXPR_ELEMENT), collection);
	struct ast_expr *from = sees(cursor, "..") ? NULL : rule_term(cursor);
	adopt(cursor, subscript, from);
	if (take(cursor, "..")) {
		subscript->kind = AST_EXPR_SLICE;
		adopt(cursor, subscript, from && sees(cursor, "]") ? NULL : rule_term(cursor));
	}
	require(cursor, "]");
	return subscript;
}

/** Any fields, elements and slices of @expr. */
static struct ast_expr *
rule_suffixes(struct cursor *cursor, struct ast_expr *expr)
{
	for (;;) {
		if (take_quietly(cursor, ".")) {
			expr = adopt(cursor, new_expr(cursor, AST_EXPR_FIELD), expr);
			expr->name.name = cursor_name(cursor, "a field name");
		} else if (take_quietly(cursor, "[")) {
			expr = rule_subscript(cursor, expr);
		} else {
			return expr;
		}
	}
}

struct ast_name
rule_function_name(struct cursor *cursor)
{
	struct ast_name name = {.name = "token"};
	if (cursor_ahead_is(cursor, 1, ".")) {
		name.keyspace = cursor_schema_name(cursor, "keyspace");
		cursor_advance(cursor);
	}
	if (word_is_among(cursor->token.spelling, KEYWORDS_NO_FUNCTION))
		reject_expecting(cursor, "a function");
	if (!take_quietly(cursor, "TOKEN"))
		name.name = cursor_name(cursor, "a function");
	return name;
}

/** AST_EXPR_CALL unless the current word and its parenthesis have a syntax of their own. */
static enum ast_expr_kind
call_kind(const struct cursor *cursor, enum dialect dialect)
{
	if (!cursor_ahead_is(cursor, 1, "("))
		return AST_EXPR_CALL;
	if (sees(cursor, "CAST"))
		return AST_EXPR_CAST;
	if (dialect == TERM)
		return AST_EXPR_CALL;
	if (sees(cursor, "COUNT") && cursor_ahead_is(cursor, 2, "*"))
		return AST_EXPR_COUNT_ROWS;
	if (sees(cursor, "WRITETIME"))
		return AST_EXPR_WRITETIME;
	if (sees(cursor, "MAXWRITETIME"))
		return AST_EXPR_MAXWRITETIME;
	return sees(cursor, "TTL") ? AST_EXPR_TTL : AST_EXPR_CALL;
}

static struct ast_expr *
rule_call(struct cursor *cursor, enum dialect dialect)
{
	struct ast_expr *call = new_expr(cursor, call_kind(cursor, dialect));
	if (call->kind == AST_EXPR_CALL) {
		call->name = rule_function_name(cursor);
		require(cursor, "(");
		return take(cursor, ")") ? call : rule_operands(cursor, dialect, call, ")");
	}
	cursor_advance(cursor);
	require(cursor, "(");
	if (call->kind == AST_EXPR_COUNT_ROWS) {
		require(cursor, "*");
	} else if (call->kind == AST_EXPR_CAST) {
		adopt(cursor, call,
		      dialect == TERM ? rule_primary(cursor, TERM) : rule_sum(cursor, SELECTOR));
		require(cursor, "AS");
		call->type = rule_native_type(cursor);
	} else {
		adopt(cursor, call, rule_suffixes(cursor, rule_column(cursor, "a column name")));
	}
	require(cursor, ")");
	return call;
}

static struct ast_expr *
rule_any_primary(struct cursor *cursor, enum dialect dialect)
{
	if (cursor->token.kind == LEXEME_CONSTANT)
		return rule_constant(cursor);
	if (sees_marker(cursor))
		return rule_marker(cursor);
	if (sees(cursor, "("))
		return rule_parenthesized(cursor, dialect);
	if (take_quietly(cursor, "{"))
		return rule_braces(cursor, dialect);
	if (take_quietly(cursor, "[")) {
		struct ast_expr *list = new_expr(cursor, AST_EXPR_LIST);
		return take(cursor, "]") ? list : rule_operands(cursor, dialect, list, "]");
	}
	if (take_quietly(cursor, "NULL"))
		return new_expr(cursor, AST_EXPR_NULL);
	if (begins_call(&cursor->token, cursor->rest))
		return rule_call(cursor, dialect);
	if (dialect == SELECTOR)
		return rule_column(cursor, "a column name or an expression");
	reject_expecting(cursor, "a value");
	return new_expr(cursor, AST_EXPR_NULL);
}

static struct ast_expr *
rule_primary(struct cursor *cursor, enum dialect dialect)
{
	descend(cursor);
	struct ast_expr *expr = rule_any_primary(cursor, dialect);
	ascend(cursor);
	return expr;
}

static struct ast_expr *
rule_factor(struct cursor *cursor, enum dialect dialect)
{
	size_t negations = 0;
	while ((dialect == SELECTOR || negations == 0) && take_quietly(cursor, "-"))
		if (++negations > CQL_NESTING_MAX)
			cursor_fail_nesting(cursor);
	struct ast_expr *expr = rule_primary(cursor, dialect);
	if (dialect == SELECTOR)
		expr = rule_suffixes(cursor, expr);
	while (negations-- > 0)
		expr = adopt(cursor, new_expr(cursor, AST_EXPR_NEGATE), expr);
	return expr;
}

/** Step over an operator and return its node, which lacks the right operand. */
static struct ast_expr *
rule_operator(struct cursor *cursor, struct ast_expr *left)
{
	struct ast_expr *operation = new_expr(cursor, AST_EXPR_ARITHMETIC);
	operation->symbol = cursor->token.spelling[0];
	adopt(cursor, operation, left);
	cursor_advance(cursor);
	return operation;
}

static struct ast_expr *
rule_product(struct cursor *cursor, enum dialect dialect)
{
	struct ast_expr *expr = rule_factor(cursor, dialect);
	while (sees(cursor, "*") || sees(cursor, "/") || sees(cursor, "%")) {
		expr = rule_operator(cursor, expr);
		adopt(cursor, expr, rule_factor(cursor, dialect));
	}
	return expr;
}

static struct ast_expr *
rule_sum(struct cursor *cursor, enum dialect dialect)
{
	struct ast_expr *expr = rule_product(cursor, dialect);
	/* In SET list = [1] + list, the term ends before the plus. */
	while (sees(cursor, "-") ||
	       (sees(cursor, "+") && (dialect == SELECTOR || !column_is_ahead(cursor, 1)))) {
		expr = rule_operator(cursor, expr);
		adopt(cursor, expr, rule_product(cursor, dialect));
	}
	return expr;
}

struct ast_expr *
rule_term(struct cursor *cursor)
{
	return rule_sum(cursor, TERM);
}

struct ast_expr *
rule_selector(struct cursor *cursor)
{
	return rule_sum(cursor, SELECTOR);
}
