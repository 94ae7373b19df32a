#include "cql/outline.h"

#include "base/buffer.h"
#include "base/utf8.h"
#include "cql/lexer.h"

static bool
is_value(const struct lexeme *token)
{
	return token->kind == LEXEME_CONSTANT || token->kind == LEXEME_UNCLOSED ||
	       lexeme_is(token, "?");
}

/* Lists of any length then have one outline. */
static void
skip_further_values(struct slice *rest)
{
	for (struct slice ahead = *rest;; *rest = ahead) {
		struct lexeme token;
		lexer_next(&ahead, &token);
		if (!lexeme_is(&token, ",") && !lexeme_is(&token, ":"))
			return;
		lexer_next(&ahead, &token);
		if (!is_value(&token))
			return;
	}
}

const char *
cql_outline(struct arena *arena, struct slice text)
{
	struct buffer out = buffer_in(arena);
	struct lexeme token = {0};
	for (bool is_after_in = false, opens_list = false; out.len <= CQL_OUTLINE_BYTES_MAX;) {
		const uint8_t *end_of_last = text.ptr;
		lexer_next(&text, &token);
		if (token.kind == LEXEME_END)
			return buffer_string(&out);
		if (lexeme_is(&token, ";"))
			continue;
		if (out.len > 0 && token.text.ptr > end_of_last)
			buffer_put_u8(&out, ' ');
		buffer_put(&out, is_value(&token)
					 ? SLICE_LITERAL("?")
					 : slice_of(token.text.ptr,
						    MIN(token.text.len,
							(size_t)CQL_OUTLINE_BYTES_MAX + 1)));
		if (opens_list && is_value(&token))
			skip_further_values(&text);
		opens_list = lexeme_is(&token, "[") || lexeme_is(&token, "{") ||
			     (is_after_in && lexeme_is(&token, "("));
		is_after_in = lexeme_is(&token, "IN");
	}
	out.len = utf8_prefix(buffer_slice(&out), CQL_OUTLINE_BYTES_MAX).len;
	buffer_put_string(&out, "...");
	return buffer_string(&out);
}
