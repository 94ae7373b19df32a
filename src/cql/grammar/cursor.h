/*
 * cursor.h: the parser's place in the text.
 *
 * The first error sticks. From then on the cursor shows only the end of the text, so every loop
 * stops, and the rules return placeholders that nobody sees: they need not check each step.
 */
#pragma once
#include "cql/lexer.h"
#include "cql/parser.h"

struct cursor {
	struct arena *arena;
	struct error *error;
	struct slice text;
	struct slice rest; /* After the current token. */
	struct lexeme token;
	struct slice previous; /* The text of the token before it. */
	unsigned depth;
	ast_exprs markers;

	/* For an error at the current token: what would have fitted, and what to do about it. A
	 * description starts in lower case; anything else is a token's spelling. */
	const char *expected[24];
	size_t expected_count;
	const char *advice;
};

/** Checks that @text is UTF-8 and reads its first token. */
void cursor_init(struct cursor *cursor, struct arena *arena, struct slice text);
void cursor_advance(struct cursor *cursor);
/** The token @distance places after the current one. */
struct lexeme cursor_look_ahead(const struct cursor *cursor, unsigned distance);
/** Whether that token is one of @spellings, which single spaces separate. */
bool cursor_ahead_is(const struct cursor *cursor, unsigned distance, const char *spellings);

/** Fail because the current token is not what was expected. */
void cursor_reject(struct cursor *cursor);
/** Fail with a syntax error about @place, a part of the text. */
PRINTF(3, 4) void cursor_fail(struct cursor *cursor, struct slice place, const char *format, ...);
void cursor_fail_nesting(struct cursor *cursor);

/** Whether @token can be a column's or a table's name. */
bool lexeme_is_name(const struct lexeme *token);
/** A name; @what describes it for an error. */
const char *cursor_name(struct cursor *cursor, const char *what);
/** A name, or the "" of a compact table's hidden column. */
const char *cursor_column(struct cursor *cursor);
/** The name of a "keyspace", "table" or "index". */
const char *cursor_schema_name(struct cursor *cursor, const char *noun);
/** The same, after an optional keyspace. */
struct ast_name cursor_qualified_name(struct cursor *cursor, const char *noun);
/** A string that holds no NUL. */
const char *cursor_string(struct cursor *cursor);

static inline void
note_expected(struct cursor *cursor, const char *what)
{
	if (cursor->expected_count < ARRAY_SIZE(cursor->expected))
		cursor->expected[cursor->expected_count++] = what;
}

static inline void
reject_expecting(struct cursor *cursor, const char *what)
{
	note_expected(cursor, what);
	cursor_reject(cursor);
}

static inline bool
sees(const struct cursor *cursor, const char *spelling)
{
	return lexeme_is(&cursor->token, spelling);
}

static inline bool
sees_constant(const struct cursor *cursor, enum ast_constant_kind constant)
{
	return lexeme_is_constant(&cursor->token, constant);
}

/** Like take(), for tokens that an error should not suggest. */
static inline bool
take_quietly(struct cursor *cursor, const char *spelling)
{
	if (!sees(cursor, spelling))
		return false;
	cursor_advance(cursor);
	return true;
}

/** Step over the current token if it is this keyword or symbol. */
static inline bool
take(struct cursor *cursor, const char *spelling)
{
	if (take_quietly(cursor, spelling))
		return true;
	note_expected(cursor, spelling);
	return false;
}

static inline void
require(struct cursor *cursor, const char *spelling)
{
	if (!take(cursor, spelling))
		cursor_reject(cursor);
}

/** Like take(); if @first is there, @second must follow. */
static inline bool
take_pair(struct cursor *cursor, const char *first, const char *second)
{
	if (!take(cursor, first))
		return false;
	require(cursor, second);
	return true;
}

/** Every recursive rule calls this on entry and ascend() on exit. */
static inline void
descend(struct cursor *cursor)
{
	if (cursor->depth++ > CQL_NESTING_MAX)
		cursor_fail_nesting(cursor);
}

static inline void
ascend(struct cursor *cursor)
{
	cursor->depth--;
}
