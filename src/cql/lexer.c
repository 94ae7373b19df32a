/*
 * lexer.c: the longest match wins, as in Cassandra. Each match_*() function returns the position
 * after its match, or @at if there is none.
 */
#include "cql/lexer.h"

#include <strings.h>

#include "base/utf8.h"
#include "types/scanner.h"

/** NUL past the end. */
static uint8_t
byte_at(struct slice text, size_t at)
{
	return at < text.len ? text.ptr[at] : 0;
}

static bool
is_digit(uint8_t c)
{
	return c >= '0' && c <= '9';
}

static uint8_t
to_upper(uint8_t c)
{
	return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

static bool
is_letter(uint8_t c)
{
	return to_upper(c) >= 'A' && to_upper(c) <= 'Z';
}

static bool
is_hex_digit(uint8_t c)
{
	return is_digit(c) || (to_upper(c) >= 'A' && to_upper(c) <= 'F');
}

static size_t
match_digits(struct slice text, size_t at)
{
	while (is_digit(byte_at(text, at)))
		at++;
	return at;
}

static size_t
match_word(struct slice text, size_t at)
{
	if (!is_letter(byte_at(text, at)))
		return at;
	while (is_letter(byte_at(text, at)) || is_digit(byte_at(text, at)) ||
	       byte_at(text, at) == '_')
		at++;
	return at;
}

/** In @shape, 9 stands for a digit and x for a hexadecimal one. */
static size_t
match_shape(struct slice text, size_t at, const char *shape)
{
	size_t end = at;
	for (; *shape; shape++, end++) {
		uint8_t c = byte_at(text, end);
		if (!(*shape == '9'   ? is_digit(c)
		      : *shape == 'x' ? is_hex_digit(c)
				      : c == (uint8_t)*shape))
			return at;
	}
	return end;
}

static size_t
match_hex(struct slice text, size_t at)
{
	if (byte_at(text, at) != '0' || to_upper(byte_at(text, at + 1)) != 'X')
		return at;
	for (at += 2; is_hex_digit(byte_at(text, at));)
		at++;
	return at;
}

/** What makes a float of the integer before @at. */
static size_t
match_fraction_and_exponent(struct slice text, size_t at)
{
	/* In 1..2 the dots are a range; in 1...2 the first belongs to the number. */
	bool range = byte_at(text, at + 1) == '.' && byte_at(text, at + 2) != '.';
	if (byte_at(text, at) == '.' && !range)
		at = match_digits(text, at + 1);
	if (to_upper(byte_at(text, at)) != 'E')
		return at;
	size_t digits = at + 1 + (byte_at(text, at + 1) == '+' || byte_at(text, at + 1) == '-');
	size_t end = match_digits(text, digits);
	return end > digits ? end : at;
}

static size_t
match_duration_unit(struct slice text, size_t at)
{
	uint8_t first = to_upper(byte_at(text, at));
	uint8_t second = to_upper(byte_at(text, at + 1));
	if (match_shape(text, at, "\xc2\xb5") > at)
		return to_upper(byte_at(text, at + 2)) == 'S' ? at + 3 : at;
	if ((first == 'M' && second == 'O') ||
	    ((first == 'M' || first == 'U' || first == 'N') && second == 'S'))
		return at + 2;
	return first != 0 && strchr("YWDHMS", first) ? at + 1 : at;
}

/** 1h30m */
static size_t
match_unit_duration(struct slice text, size_t at)
{
	for (;;) {
		size_t unit = match_digits(text, at);
		size_t end = unit > at ? match_duration_unit(text, unit) : unit;
		if (end == unit)
			return at;
		at = end;
	}
}

/** Numbers, each followed by one of @letters, in their order. */
static size_t
match_designators(struct slice text, size_t at, const char *letters)
{
	for (; *letters; letters++) {
		size_t end = match_digits(text, at);
		if (end > at && byte_at(text, end) == (uint8_t)*letters)
			at = end + 1;
	}
	return at;
}

static size_t
match_iso_duration(struct slice text, size_t at)
{
	if (byte_at(text, at) != 'P')
		return at;
	size_t start = at + 1;
	size_t end = match_designators(text, start, "YMD");
	if (byte_at(text, end) == 'T') {
		size_t time_end = match_designators(text, end + 1, "HMS");
		end = time_end > end + 1 ? time_end : end;
	}
	if (end == start)
		end = match_designators(text, start, "W");
	if (end == start)
		end = match_shape(text, start, "9999-99-99T99:99:99");
	return end > start ? end : at;
}

/** Up to and including the quote that closes the one at the start; 0 if there is none. */
static size_t
quoted_length(struct slice text)
{
	for (size_t at = 1; at < text.len; at += 2) {
		const uint8_t *quote = memchr(text.ptr + at, text.ptr[0], text.len - at);
		if (quote == NULL)
			break;
		at = (size_t)(quote - text.ptr);
		if (byte_at(text, at + 1) != text.ptr[0])
			return at + 1;
	}
	return 0;
}

/** The same for text that two characters open and the two of @closer close. */
static size_t
fenced_length(struct slice text, const char *closer)
{
	const uint8_t *found = memmem(text.ptr + 2, text.len - 2, closer, 2);
	return found ? (size_t)(found - text.ptr) + 2 : 0;
}

/** Stops at a comment that never ends. */
static struct slice
skip_blanks(struct slice text)
{
	for (;;) {
		uint8_t first = byte_at(text, 0);
		size_t length = first == ' ' || first == '\t' || first == '\n' || first == '\r';
		if ((first == '-' || first == '/') && byte_at(text, 1) == first) {
			while (length < text.len && text.ptr[length] != '\n' &&
			       text.ptr[length] != '\r')
				length++;
		} else if (first == '/' && byte_at(text, 1) == '*') {
			length = fenced_length(text, "*/");
		}
		if (length == 0)
			return text;
		text = slice_skip(text, length);
	}
}

static void
offer_constant(struct lexeme *token, enum ast_constant_kind constant, size_t length)
{
	if (length <= token->text.len)
		return;
	token->kind = LEXEME_CONSTANT;
	token->constant = constant;
	token->text.len = length;
}

/** A word, or a constant that is not a string. Leaves the token empty if there is neither. */
static void
read_bare(struct slice text, struct lexeme *token)
{
	size_t sign = text.ptr[0] == '-';
	size_t integer_end = match_digits(text, sign);
	size_t word_end = match_word(text, sign);
	struct slice word = slice_of(text.ptr + sign, word_end - sign);

	if (integer_end > sign) {
		offer_constant(token, AST_CONSTANT_INTEGER, integer_end);
		offer_constant(token, AST_CONSTANT_FLOAT,
			       match_fraction_and_exponent(text, integer_end));
		offer_constant(token, AST_CONSTANT_DURATION, match_unit_duration(text, sign));
		offer_constant(token, AST_CONSTANT_HEX, match_hex(text, 0));
	} else if (text_is_word(word, "nan") || text_is_word(word, "infinity")) {
		offer_constant(token, AST_CONSTANT_FLOAT, word_end);
	} else if (!sign && (text_is_word(word, "true") || text_is_word(word, "false"))) {
		offer_constant(token, AST_CONSTANT_BOOLEAN, word_end);
	} else {
		size_t end = match_iso_duration(text, sign);
		if (end > sign && end >= word_end)
			offer_constant(token, AST_CONSTANT_DURATION, end);
	}
	offer_constant(token, AST_CONSTANT_UUID,
		       match_shape(text, 0, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"));
	if (!sign && word_end > token->text.len) {
		token->kind = LEXEME_WORD;
		token->text.len = word_end;
	}
}

static void
read_symbol(struct slice text, struct lexeme *token)
{
	uint8_t first = text.ptr[0], second = byte_at(text, 1);
	token->kind = LEXEME_SYMBOL;
	token->text.len = 1;
	if (first != 0 &&
	    ((second == '=' && strchr("<>!+-", first)) || (first == '.' && second == '.'))) {
		token->text.len = 2;
	} else if (first == 0 || !strchr("()[]{}<>=+-*/%,.;:?", first)) {
		token->kind = LEXEME_STRAY;
		while (!utf8_starts_character(byte_at(text, token->text.len)))
			token->text.len++;
	}
}

/** @length is 0 if the closer is missing. */
static void
read_enclosed(struct slice text, struct lexeme *token, enum lexeme_kind kind, size_t length)
{
	token->kind = length ? kind : LEXEME_UNCLOSED;
	token->constant = AST_CONSTANT_STRING;
	token->text.len = length ? length : text.len;
}

void
lexer_next(struct slice *rest, struct lexeme *token)
{
	struct slice text = skip_blanks(*rest);
	*token = (struct lexeme){.kind = LEXEME_END, .text = slice_of(text.ptr, 0)};
	uint8_t first = byte_at(text, 0), second = byte_at(text, 1);

	if (first == '\'')
		read_enclosed(text, token, LEXEME_CONSTANT, quoted_length(text));
	else if (first == '"')
		read_enclosed(text, token, LEXEME_QUOTED_NAME, quoted_length(text));
	else if (first == '$' && second == '$')
		read_enclosed(text, token, LEXEME_CONSTANT, fenced_length(text, "$$"));
	else if (first == '/' && second == '*')
		read_enclosed(text, token, LEXEME_UNCLOSED, 0);
	else if (is_letter(first) || is_digit(first) || first == '-')
		read_bare(text, token);
	if (token->text.len == 0 && text.len > 0)
		read_symbol(text, token);

	if ((token->kind == LEXEME_WORD || token->kind == LEXEME_SYMBOL) &&
	    token->text.len < sizeof(token->spelling))
		for (size_t i = 0; i < token->text.len; i++)
			token->spelling[i] = (char)to_upper(text.ptr[i]);
	*rest = slice_skip(text, token->text.len);
}

bool
word_is_among(const char *word, const char *words)
{
	size_t length = strlen(word);
	while (*words) {
		size_t candidate = (size_t)(strchrnul(words, ' ') - words);
		if (candidate == length && strncasecmp(words, word, length) == 0)
			return true;
		words += candidate + (words[candidate] == ' ');
	}
	return false;
}

struct slice
lexeme_unquote(struct arena *arena, const struct lexeme *token)
{
	struct slice text = token->text;
	if (text.ptr[0] == '$') {
		struct slice inside = slice_of(text.ptr + 2, text.len - 4);
		return slice_of(arena_string(arena, inside), inside.len);
	}
	uint8_t *out = arena_alloc(arena, text.len - 1);
	size_t length = 0;
	for (size_t at = 1; at < text.len - 1; at += 1 + (text.ptr[at] == text.ptr[0]))
		out[length++] = text.ptr[at];
	out[length] = 0;
	return slice_of(out, length);
}
