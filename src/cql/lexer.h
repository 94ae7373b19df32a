/* lexer.h: CQL text to tokens, one at a time and without allocating. */
#pragma once
#include "cql/expr.h"

enum lexeme_kind {
	LEXEME_END,
	LEXEME_WORD, /* A keyword or a bare name. */
	LEXEME_QUOTED_NAME,
	LEXEME_CONSTANT,
	LEXEME_SYMBOL,
	LEXEME_STRAY,	 /* A character that starts no token. */
	LEXEME_UNCLOSED, /* A string, quoted name or comment that runs to the end of the text. */
};

struct lexeme {
	enum lexeme_kind kind;
	enum ast_constant_kind constant;
	struct slice text; /* As written, quotes included. */
	/* A symbol, or a word in capitals. Empty for other tokens and for words too long to be
	 * keywords. */
	char spelling[16];
};

/** Read the next token of @rest, after any blanks and comments, and advance @rest past it. */
void lexer_next(struct slice *rest, struct lexeme *token);

static inline bool
lexeme_is(const struct lexeme *token, const char *spelling)
{
	return token->spelling[0] == spelling[0] && strcmp(token->spelling, spelling) == 0;
}

static inline bool
lexeme_is_constant(const struct lexeme *token, enum ast_constant_kind constant)
{
	return token->kind == LEXEME_CONSTANT && token->constant == constant;
}

/** Whether @word, in any case, is one of @words, which single spaces separate. */
bool word_is_among(const char *word, const char *words);
/** What a string or a quoted name stands for, with a NUL after it. */
struct slice lexeme_unquote(struct arena *arena, const struct lexeme *token);
