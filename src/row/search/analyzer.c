#include "row/search/analyzer.h"

#include <libstemmer.h>
#include <stdio.h>
#include <utf8proc.h>

enum character_class {
	CLASS_OTHER,
	CLASS_SPACE,
	CLASS_LETTER,
	CLASS_DIGIT,
	CLASS_IDEOGRAPH, /* A word by itself. */
};

enum {
	RIGHT_QUOTE = 0x2019,
	DECOMPOSITION_MAX = 32,
	/* Composing and stemming take time by the square of these. No language needs more. */
	MARKS_IN_A_ROW_MAX = 30,
	STEMMED_BYTES_MAX = 255,
};

void
analyzer_free(struct analyzer *analyzer)
{
	buffer_free(&analyzer->token);
	buffer_free(&analyzer->spare);
	if (analyzer->stemmer != NULL)
		sb_stemmer_delete(analyzer->stemmer);
}

bool
analyzer_has_stemmer(const char *algorithm)
{
	struct sb_stemmer *stemmer = sb_stemmer_new(algorithm, NULL);
	sb_stemmer_delete(stemmer);
	return stemmer != NULL;
}

/* Consume one character of @text, which is not empty. */
static inline int32_t
take_character(struct slice *text)
{
	int32_t character = text->ptr[0];
	utf8proc_ssize_t size = 1;
	if (character >= 0x80)
		size = utf8proc_iterate(text->ptr, (utf8proc_ssize_t)text->len, &character);
	*text = slice_skip(*text, size > 0 ? (size_t)size : 1);
	return size > 0 ? character : '?';
}

static inline void
put_character(struct buffer *out, int32_t character)
{
	if (character < 0x80)
		buffer_put_u8(out, (uint8_t)character);
	else
		out->len += (size_t)utf8proc_encode_char(character, buffer_reserve(out, 4));
}

static enum character_class
class_of(int32_t character)
{
	utf8proc_category_t category = utf8proc_category(character);
	bool is_han = (character >= 0x3400 && character <= 0x9fff) ||
		      (character >= 0xf900 && character <= 0xfaff) ||
		      (character >= 0x20000 && character <= 0x3ffff);
	if (is_han || (character >= 0x3041 && character <= 0x3096) ||
	    (character >= 0x1f300 && category == UTF8PROC_CATEGORY_SO))
		return CLASS_IDEOGRAPH;
	if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ME)
		return CLASS_LETTER;
	if (category == UTF8PROC_CATEGORY_ND)
		return CLASS_DIGIT;
	bool is_space = (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP) ||
			(character >= '\t' && character <= '\r');
	return is_space ? CLASS_SPACE : CLASS_OTHER;
}

/* As in "don't", "example.org", "3.14" and "snake_case". */
static bool
joins_word(enum character_class before, int32_t character, struct slice rest)
{
	if (rest.len == 0 || (before != CLASS_LETTER && before != CLASS_DIGIT))
		return false;
	enum character_class after = class_of(take_character(&rest));
	if (character == '_')
		return after == CLASS_LETTER || after == CLASS_DIGIT;
	return after == before &&
	       (character == '.' || character == '\'' || character == RIGHT_QUOTE ||
		(character == ',' && before == CLASS_DIGIT));
}

static bool
is_in_token(const struct analysis_rules *rules, enum character_class before, int32_t character,
	    enum character_class class, struct slice rest)
{
	switch (rules->tokenizer) {
	case TOKENIZER_DELIMITER:
		return (uint32_t)character != rules->delimiter;
	case TOKENIZER_WHITESPACE:
		return class != CLASS_SPACE;
	case TOKENIZER_LETTERS:
		return class == CLASS_LETTER || class == CLASS_IDEOGRAPH;
	default:
		return class >= CLASS_LETTER || joins_word(before, character, rest);
	}
}

/* Empty at the end. */
static struct slice
cut_token(struct analyzer *analyzer)
{
	struct slice token = SLICE_EMPTY;
	for (enum character_class before = CLASS_OTHER; analyzer->rest.len > 0;) {
		struct slice from = analyzer->rest;
		int32_t character = take_character(&analyzer->rest);
		enum character_class class = class_of(character);
		bool stands_alone =
			class == CLASS_IDEOGRAPH && analyzer->rules.tokenizer == TOKENIZER_WORDS;
		if (stands_alone && token.len > 0) {
			analyzer->rest = from;
			break;
		}
		if (is_in_token(&analyzer->rules, before, character, class, analyzer->rest))
			token = slice_of(token.len ? token.ptr : from.ptr,
					 token.len + from.len - analyzer->rest.len);
		else if (token.len > 0)
			break;
		if (stands_alone)
			break;
		before = class;
	}
	return token;
}

/* Letters that have no decomposition. */
static const char *
ascii_spelling(int32_t character)
{
	static const struct {
		int32_t character;
		const char *spelling;
	} spellings[] = {
		{0xc6, "AE"},  {0xd0, "D"},   {0xd8, "O"},    {0xde, "TH"},   {0xdf, "ss"},
		{0xe6, "ae"},  {0xf0, "d"},   {0xf8, "o"},    {0xfe, "th"},   {0x110, "D"},
		{0x111, "d"},  {0x126, "H"},  {0x127, "h"},   {0x131, "i"},   {0x141, "L"},
		{0x142, "l"},  {0x152, "OE"}, {0x153, "oe"},  {0x2013, "-"},  {0x2014, "-"},
		{0x2018, "'"}, {0x2019, "'"}, {0x201c, "\""}, {0x201d, "\""},
	};
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (spellings[i].character == character)
			return spellings[i].spelling;
	return NULL;
}

/* A character with no ASCII form stays as it is. */
static void
put_as_ascii(struct buffer *out, int32_t character)
{
	const char *spelling = ascii_spelling(character);
	if (spelling != NULL) {
		buffer_put_string(out, spelling);
		return;
	}
	int32_t parts[DECOMPOSITION_MAX];
	utf8proc_ssize_t count = utf8proc_decompose_char(
		character, parts, DECOMPOSITION_MAX,
		UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_STRIPMARK, NULL);
	bool follows_ascii = out->len > 0 && out->data[out->len - 1] < 0x80;
	if (count == 0 && follows_ascii)
		return;
	if (count <= 0 || count > DECOMPOSITION_MAX || parts[0] >= 0x80) {
		put_character(out, character);
		return;
	}
	for (utf8proc_ssize_t i = 0; i < count; i++)
		put_character(out, parts[i]);
}

static bool
is_ascii(struct slice text)
{
	uint8_t bits = 0;
	for (size_t i = 0; i < text.len; i++)
		bits |= text.ptr[i];
	return bits < 0x80;
}

/* Consume @text up to where a run of marks grows too long, or all of it. */
static struct slice
take_composable(struct slice *text)
{
	struct slice piece = *text;
	for (unsigned marks = 0; text->len > 0 && marks < MARKS_IN_A_ROW_MAX;) {
		utf8proc_category_t category = utf8proc_category(take_character(text));
		bool is_mark = category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
		marks = is_mark ? marks + 1 : 0;
	}
	piece.len -= text->len;
	return piece;
}

static struct slice
compose(struct buffer *out, struct slice text)
{
	for (out->len = 0; text.len > 0;) {
		struct slice piece = take_composable(&text);
		uint8_t *composed = NULL;
		utf8proc_ssize_t size = utf8proc_map(piece.ptr, (utf8proc_ssize_t)piece.len,
						     &composed, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
		buffer_put(out, size < 0 ? piece : slice_of(composed, (size_t)size));
		free(composed);
	}
	return buffer_slice(out);
}

static struct slice
apply_filters(struct analyzer *analyzer, struct slice token)
{
	unsigned filters = analyzer->rules.filters;
	if ((filters & FILTER_COMPOSE) && !is_ascii(token))
		token = compose(&analyzer->spare, token);
	if (!(filters & (FILTER_LOWER_CASE | FILTER_ASCII)))
		return token;
	struct buffer *out = &analyzer->token;
	for (out->len = 0; token.len > 0;) {
		int32_t character = take_character(&token);
		if (filters & FILTER_LOWER_CASE)
			character = utf8proc_tolower(character);
		if (character == RIGHT_QUOTE && analyzer->rules.tokenizer == TOKENIZER_WORDS)
			character = '\'';
		if ((filters & FILTER_ASCII) && character >= 0x80)
			put_as_ascii(out, character);
		else
			put_character(out, character);
	}
	return buffer_slice(out);
}

static bool
is_stop_word(struct slice token)
{
	static const char words[] = " a an and are as at be but by for if in into is it no not of "
				    "on or such that the their then there these they this to was "
				    "will with ";
	char spaced[8] = {' '};
	if (token.len + 2 > sizeof(spaced) || memchr(token.ptr, ' ', token.len))
		return false;
	*slice_store((uint8_t *)spaced + 1, token) = ' ';
	return memmem(words, sizeof(words) - 1, spaced, token.len + 2) != NULL;
}

static struct slice
stem(struct analyzer *analyzer, struct slice token)
{
	const char *algorithm = analyzer->rules.stemmer;
	if (analyzer->stemmer == NULL || strcmp(analyzer->algorithm, algorithm) != 0) {
		sb_stemmer_delete(analyzer->stemmer);
		analyzer->stemmer = sb_stemmer_new(algorithm, NULL);
		snprintf(analyzer->algorithm, sizeof(analyzer->algorithm), "%s", algorithm);
	}
	ASSERT(analyzer->stemmer != NULL);
	const sb_symbol *stemmed = sb_stemmer_stem(analyzer->stemmer, token.ptr, (int)token.len);
	ASSERT(stemmed != NULL);
	return slice_of(stemmed, (size_t)sb_stemmer_length(analyzer->stemmer));
}

void
analyzer_begin(struct analyzer *analyzer, const struct analysis_rules *rules, struct slice text)
{
	analyzer->rules = *rules;
	analyzer->rest = text;
}

bool
analyzer_next(struct analyzer *analyzer, struct slice *token)
{
	if (analyzer->rules.tokenizer == TOKENIZER_NONE) {
		if (slice_is_null(analyzer->rest))
			return false;
		*token = apply_filters(analyzer, analyzer->rest);
		analyzer->rest = SLICE_NULL;
		return true;
	}
	do {
		*token = cut_token(analyzer);
		if (token->len == 0)
			return false;
		*token = apply_filters(analyzer, *token);
	} while ((analyzer->rules.filters & FILTER_STOP_WORDS) && is_stop_word(*token));
	if (analyzer->rules.stemmer != NULL && token->len <= STEMMED_BYTES_MAX)
		*token = stem(analyzer, *token);
	return true;
}
