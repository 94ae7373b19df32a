#include "cql/secret.h"

#include "base/buffer.h"
#include "cql/lexer.h"

/*
 * A misspelt or misquoted statement can have its password anywhere after the role's name, so the
 * rule is wide: all that follows the name in a statement on a ROLE or USER, and all that follows
 * WITH ... PASSWORD in any other.
 */
size_t
cql_secret_offset(struct slice text)
{
	struct slice rest = text;
	struct lexeme token = {0}, previous;
	bool begins_statement = true, may_define = false, awaits_name = false, is_named = false;
	bool has_with = false, is_after_password = false;
	for (;;) {
		previous = token;
		lexer_next(&rest, &token);
		if (token.kind == LEXEME_END)
			return text.len;
		bool is_quoted = token.kind == LEXEME_CONSTANT || token.kind == LEXEME_UNCLOSED ||
				 token.kind == LEXEME_QUOTED_NAME || token.kind == LEXEME_STRAY;
		if ((is_named && !word_is_among(token.spelling, "WITH HASHED PASSWORD = ;")) ||
		    (awaits_name && token.kind == LEXEME_UNCLOSED) ||
		    (is_after_password && (is_quoted || lexeme_is(&previous, "="))))
			return (size_t)(token.text.ptr - text.ptr);

		is_named |= awaits_name && !word_is_among(token.spelling, "IF NOT EXISTS");
		awaits_name |= may_define && word_is_among(token.spelling, "ROLE USER");
		may_define =
			begins_statement &&
			!word_is_among(token.spelling, "SELECT UPDATE DELETE USE TRUNCATE DESC "
						       "DESCRIBE DROP GRANT REVOKE LIST");
		begins_statement = lexeme_is(&token, ";");
		has_with |= lexeme_is(&token, "WITH");
		is_after_password = (has_with && lexeme_is(&token, "PASSWORD")) ||
				    (is_after_password && lexeme_is(&token, "="));
	}
}

struct slice
cql_without_secret(struct arena *arena, struct slice text)
{
	size_t offset = cql_secret_offset(text);
	if (offset == text.len)
		return text;
	struct buffer out = buffer_in(arena);
	buffer_put(&out, slice_of(text.ptr, offset));
	buffer_put_string(&out, SECRET_SHOWN_AS);
	return buffer_slice(&out);
}
