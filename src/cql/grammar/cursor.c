#include "cql/grammar/cursor.h"

#include "base/utf8.h"
#include "types/type_name.h"

void
cursor_init(struct cursor *cursor, struct arena *arena, struct slice text)
{
	struct slice valid = text.len ? utf8_prefix(text, text.len) : SLICE_EMPTY;
	*cursor = (struct cursor){.arena = arena, .text = valid, .rest = valid};
	if (valid.len < text.len)
		cursor_fail(cursor, slice_skip(valid, valid.len),
			    "the statement is not valid UTF-8 from the byte 0x%02x on",
			    text.ptr[valid.len]);
	cursor_advance(cursor);
}

void
cursor_advance(struct cursor *cursor)
{
	cursor->previous = cursor->token.text;
	cursor->expected_count = 0;
	cursor->advice = NULL;
	if (unlikely(cursor->arena->bytes_held > CQL_MEMORY_BYTES_MAX) && cursor->error == NULL) {
		cursor->error = cql_too_large(cursor->arena);
		cursor->rest = slice_skip(cursor->text, cursor->text.len);
	}
	lexer_next(&cursor->rest, &cursor->token);
}

struct lexeme
cursor_look_ahead(const struct cursor *cursor, unsigned distance)
{
	struct slice rest = cursor->rest;
	struct lexeme token = cursor->token;
	while (distance-- > 0)
		lexer_next(&rest, &token);
	return token;
}

bool
cursor_ahead_is(const struct cursor *cursor, unsigned distance, const char *spellings)
{
	struct lexeme token = cursor_look_ahead(cursor, distance);
	return word_is_among(token.spelling, spellings);
}

static bool
is_empty_name(const struct lexeme *token)
{
	return token->kind == LEXEME_QUOTED_NAME && token->text.len == 2;
}

bool
lexeme_is_name(const struct lexeme *token)
{
	if (token->kind == LEXEME_WORD)
		return !identifier_is_reserved(token->text);
	return token->kind == LEXEME_QUOTED_NAME && !is_empty_name(token);
}

/** Step over a string or a quoted name. */
static const char *
take_quoted(struct cursor *cursor)
{
	struct slice text = lexeme_unquote(cursor->arena, &cursor->token);
	if (strlen((const char *)text.ptr) < text.len)
		cursor_fail(cursor, cursor->token.text, "a NUL character is not allowed here");
	cursor_advance(cursor);
	return (const char *)text.ptr;
}

const char *
cursor_name(struct cursor *cursor, const char *what)
{
	if (!lexeme_is_name(&cursor->token)) {
		reject_expecting(cursor, what);
		return "";
	}
	if (cursor->token.kind == LEXEME_QUOTED_NAME)
		return take_quoted(cursor);
	const char *name = arena_lower_case(cursor->arena, cursor->token.text);
	cursor_advance(cursor);
	return name;
}

const char *
cursor_column(struct cursor *cursor)
{
	if (is_empty_name(&cursor->token))
		return take_quoted(cursor);
	return cursor_name(cursor, "a column name");
}

const char *
cursor_schema_name(struct cursor *cursor, const char *noun)
{
	if (sees(cursor, "?"))
		cursor_fail(cursor, cursor->token.text,
			    "Bind variables cannot be used for %s names", noun);
	if (lexeme_is_name(&cursor->token))
		return cursor_name(cursor, noun);
	reject_expecting(cursor, arena_printf(cursor->arena, "the %s's name", noun));
	return "";
}

struct ast_name
cursor_qualified_name(struct cursor *cursor, const char *noun)
{
	struct ast_name name = {0};
	if (cursor_ahead_is(cursor, 1, ".")) {
		name.keyspace = cursor_schema_name(cursor, "keyspace");
		cursor_advance(cursor);
	}
	name.name = cursor_schema_name(cursor, noun);
	return name;
}

const char *
cursor_string(struct cursor *cursor)
{
	if (sees_constant(cursor, AST_CONSTANT_STRING))
		return take_quoted(cursor);
	reject_expecting(cursor, "a string");
	return "";
}
