/* syntax_error.c: words a failure of the cursor: the place, what is there and what would fit. */
#include <ctype.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "cql/grammar/advice.h"
#include "cql/secret.h"

enum {
	QUOTED_BYTES_MAX = 40
};

static void
put_on_one_line(struct buffer *out, struct slice text)
{
	for (size_t i = 0; i < text.len; i++)
		buffer_put_u8(out, text.ptr[i] < ' ' ? ' ' : text.ptr[i]);
}

/** Lines count from 1 and columns from 0, in characters, as in Cassandra. */
static void
put_position(struct buffer *out, const struct cursor *cursor, struct slice place)
{
	size_t line = 1, column = 0;
	for (const uint8_t *at = cursor->text.ptr; at < place.ptr; at++) {
		line += *at == '\n';
		column = *at == '\n' ? 0 : column + utf8_starts_character(*at);
	}
	buffer_printf(out, "line %zu:%zu ", line, column);
}

static void
put_excerpt(struct buffer *out, const struct cursor *cursor, struct slice place)
{
	size_t offset = (size_t)(place.ptr - cursor->text.ptr);
	struct slice before = slice_of(cursor->text.ptr, offset);
	before = slice_skip(before, offset - MIN(offset, QUOTED_BYTES_MAX));
	while (before.len > 0 && !utf8_starts_character(before.ptr[0]))
		before = slice_skip(before, 1);
	struct slice shown = utf8_prefix(place, QUOTED_BYTES_MAX);

	buffer_put_string(out, before.len < offset ? " (..." : " (");
	put_on_one_line(out, before);
	buffer_put_u8(out, '[');
	put_on_one_line(out, shown);
	buffer_put_string(out, offset + shown.len < cursor->text.len ? "]...)" : "])");
}

static bool
may_be_secret(const struct cursor *cursor, struct slice place)
{
	return (size_t)(place.ptr + place.len - cursor->text.ptr) > cql_secret_offset(cursor->text);
}

static void
stop(struct cursor *cursor, struct slice place, const char *problem, const char *advice)
{
	struct buffer out = buffer_in(cursor->arena);
	put_position(&out, cursor, place);
	buffer_put_string(&out, problem);
	bool is_secret = may_be_secret(cursor, place);
	if (!is_secret)
		put_excerpt(&out, cursor, place);
	if (advice && !is_secret)
		buffer_printf(&out, ". %s", advice);
	cursor->error = error_new(cursor->arena, ERROR_SYNTAX, "%s", buffer_string(&out));
	cursor->rest = slice_skip(cursor->text, cursor->text.len);
	cursor_advance(cursor);
}

void
cursor_fail(struct cursor *cursor, struct slice place, const char *format, ...)
{
	if (cursor->error)
		return;
	va_list args;
	va_start(args, format);
	stop(cursor, place, arena_vprintf(cursor->arena, format, args), NULL);
	va_end(args);
}

void
cursor_fail_nesting(struct cursor *cursor)
{
	cursor_fail(cursor, cursor->token.text,
		    "brackets, calls and operators are nested more than %d levels deep",
		    CQL_NESTING_MAX);
}

static void
put_expected(struct buffer *out, const struct cursor *cursor)
{
	for (size_t i = 0; i < cursor->expected_count; i++) {
		const char *what = cursor->expected[i];
		const char *joint = i + 1 < cursor->expected_count ? ", " : " or ";
		buffer_put_string(out, i ? joint : " expecting ");
		buffer_printf(out, isalpha(what[0]) ? "%s" : "'%s'", what);
	}
}

static const char *
unclosed_problem(const struct lexeme *token)
{
	switch (token->text.ptr[0]) {
	case '"':
		return "the name that starts here has no closing quote";
	case '/':
		return "the comment that starts here has no closing */";
	case '$':
		return "the string that starts here has no closing $$";
	default:
		return "the string that starts here has no closing quote";
	}
}

void
cursor_reject(struct cursor *cursor)
{
	const struct lexeme *token = &cursor->token;
	if (cursor->error)
		return;
	if (token->kind == LEXEME_UNCLOSED) {
		stop(cursor, token->text, unclosed_problem(token), NULL);
		return;
	}
	bool one_token_fits = cursor->expected_count == 1 && !islower(cursor->expected[0][0]);
	struct buffer problem = buffer_in(cursor->arena);
	buffer_put_string(&problem, one_token_fits ? "mismatched input '"
						   : "no viable alternative at input '");
	put_on_one_line(&problem, token->kind == LEXEME_END ? SLICE_LITERAL("<EOF>")
				  : may_be_secret(cursor, token->text)
					  ? SLICE_LITERAL(SECRET_SHOWN_AS)
					  : utf8_prefix(token->text, QUOTED_BYTES_MAX));
	buffer_put_u8(&problem, '\'');
	put_expected(&problem, cursor);
	stop(cursor, token->text, buffer_string(&problem), advice_for_token(cursor));
}
