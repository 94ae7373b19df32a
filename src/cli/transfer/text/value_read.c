/* value_read.c: native values. */
#include "cli/transfer/text/value_read.h"

#include <math.h>

#include "base/utf8.h"
#include "cli/transfer/text/composite_read.h"
#include "cli/transfer/text/time_read.h"
#include "types/hex.h"
#include "types/literal.h"
#include "types/number.h"
#include "types/scanner.h"
#include "types/type_name.h"
#include "types/value.h"

enum {
	QUOTED_BYTES_MAX = 60,
	NUMBER_BYTES_MAX = 64, /* Of an integer that is written with a point. */
};

struct error *
misspelled(struct arena *arena, struct slice text, const char *complaint)
{
	struct slice shown = utf8_prefix(text, QUOTED_BYTES_MAX);
	return error_invalid(arena, "'%.*s%s' %s", SLICE_PRINT(shown),
			     shown.len < text.len ? "..." : "", complaint);
}

static bool
is_blank(uint8_t byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

struct slice
without_blanks(struct slice text)
{
	while (text.len > 0 && is_blank(text.ptr[text.len - 1]))
		text.len--;
	while (text.len > 0 && is_blank(text.ptr[0]))
		text = slice_skip(text, 1);
	return text;
}

static int
next_letter(struct reader *text)
{
	while (isspace(scan_peek(text)) || ispunct(scan_peek(text)))
		text->at++;
	return reader_left(text) > 0 ? tolower(reader_u8(text)) : -1;
}

bool
names_are_alike(struct slice written, const char *name)
{
	struct reader a = reader_of(written), b = reader_of(slice_of_string(name));
	for (size_t count = 0;; count++) {
		int letter = next_letter(&a);
		if (letter != next_letter(&b))
			return false;
		if (letter < 0)
			return count > 0;
	}
}

static bool
has_byte(struct slice text, char byte)
{
	return memchr(text.ptr, byte, text.len) != NULL;
}

/* @text is not empty, and no word begins with a capital. */
static bool
is_among(struct slice text, const char *const *words)
{
	int first = tolower(text.ptr[0]);
	while (*words != NULL && (first != **words || !text_is_word(text, *words)))
		words++;
	return *words != NULL;
}

static struct error *
is_not_a(struct arena *arena, const struct type *type, struct slice text, const char *advice)
{
	return misspelled(
		arena, text,
		arena_printf(arena, "is not a valid %s%s", type_name(arena, type), advice));
}

static struct error *
read_boolean(struct arena *arena, struct slice text, struct slice *value)
{
	static const char *const truths[] = {"t", "true", "1", "yes", "y", "on", NULL};
	static const char *const falsehoods[] = {"f", "false", "0", "no", "n", "off", NULL};
	*value = value_of_boolean(is_among(text, truths));
	if (value_as_boolean(*value) || is_among(text, falsehoods))
		return NULL;
	return misspelled(arena, text, "is neither true nor false");
}

/* 12.0 and 1.2E+01 are 12. */
static NOINLINE struct error *
read_whole(struct arena *arena, const struct type *type, struct slice text, struct slice *value)
{
	SCOPED(decimal_clear) struct decimal decimal = decimal_of_integer(0);
	if (text.len > NUMBER_BYTES_MAX || !decimal_parse(text, &decimal))
		return is_not_a(arena, type, text, "");
	if (decimal.scale < 0)
		return misspelled(arena, text,
				  "may have lost digits, as in a spreadsheet; write it in full");
	if (decimal.scale == 3 && text.ptr[text.len - 4] == '.')
		return is_not_a(arena, type, text, "; leave out a thousands mark");
	for (; decimal.scale > 0 && mpz_sgn(decimal.unscaled) != 0; decimal.scale--)
		if (mpz_tdiv_q_ui(decimal.unscaled, decimal.unscaled, 10) != 0)
			return is_not_a(arena, type, text, ": it is not a whole number");
	decimal.scale = 0;
	struct buffer digits = buffer_in(arena);
	decimal_put_text(&digits, &decimal);
	if (value_parse(arena, type, buffer_slice(&digits), value) != NULL)
		return is_not_a(arena, type, text, ": it is too large");
	return NULL;
}

static struct error *
read_number(struct reading *reading, const struct type *type, struct slice written,
	    struct slice *value)
{
	struct arena *arena = reading->arena;
	struct slice text = written;
	if (reading->spelling.has_decimal_comma) {
		if (has_byte(text, '.'))
			return misspelled(arena, text, "has a point; leave out thousands marks");
		text = arena_copy(arena, text);
		uint8_t *comma = memchr(text.ptr, ',', text.len);
		if (comma != NULL)
			*comma = '.';
	}
	if (value_parse(arena, type, text, value) == NULL) {
		bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
		if (is_real && isinf(value_as_double(*value)) && !has_byte(text, 'I'))
			return is_not_a(arena, type, written, ": it is too large");
		return NULL;
	}
	if (has_byte(text, ','))
		return misspelled(
			arena, written,
			"has a comma; give --decimal-comma, or leave out thousands marks");
	return type_is_integer(type) ? read_whole(arena, type, text, value)
				     : is_not_a(arena, type, written, "");
}

/* Any value may be given as its bytes, which is the only way to spell an empty number. */
static struct error *
read_bytes(struct arena *arena, const struct type *type, struct slice text, struct slice *value)
{
	if (hex_parse(arena, slice_skip(text, 2), value) &&
	    value_normalize(arena, type, value) == NULL)
		return NULL;
	return is_not_a(arena, type, text, " in hexadecimal");
}

/* CQL takes 10.1 for 10.0.0.1, but in a file that is a mistake. */
static bool
is_short_address(struct slice text)
{
	size_t dots = 0;
	for (size_t i = 0; i < text.len; i++)
		dots += text.ptr[i] == '.';
	return dots != 3 && !has_byte(text, ':');
}

static struct error *
read_spelled(struct reading *reading, const struct type *type, struct slice text,
	     struct slice *value)
{
	struct arena *arena = reading->arena;
	if (text.len >= 2 && text.ptr[1] == 'x' &&
	    (text.ptr[0] == '0' || (text.ptr[0] == '\\' && type->kind == TYPE_BLOB)))
		return read_bytes(arena, type, text, value);
	if (!type_is_native(type))
		return composite_read(reading, type, text, value);
	if (type_is_number(type))
		return read_number(reading, type, text, value);
	switch (type->kind) {
	case TYPE_BLOB:
		return is_not_a(arena, type, text, "; write 0x or \\x and then hexadecimal digits");
	case TYPE_BOOLEAN:
		return read_boolean(arena, text, value);
	case TYPE_TIMESTAMP:
		return timestamp_read(reading, text, value);
	case TYPE_DATE:
		return date_read(reading, text, value);
	case TYPE_TIME:
		return time_read(arena, text, value);
	case TYPE_DURATION:
		return interval_read(arena, text, value);
	default:
		if ((type->kind == TYPE_INET && is_short_address(text)) ||
		    value_parse(arena, type, text, value) != NULL)
			return is_not_a(arena, type, text, "");
		return NULL;
	}
}

struct error *
value_read(struct reading *reading, const struct type *type, struct slice text, struct slice *value)
{
	static const char *const nulls[] = {"null", "\\N", "na", "n/a", "none", "nil", NULL};
	struct arena *arena = reading->arena;
	if (type_is_text(type)) {
		*value = text;
		if (value_validate(arena, type, text) == NULL)
			return NULL;
		return misspelled(arena, text,
				  type->kind == TYPE_ASCII
					  ? "is not ASCII"
					  : "is not UTF-8; give --encoding, such as WINDOWS-1252");
	}
	*value = SLICE_NULL;
	text = without_blanks(text);
	struct error *error = text.len > 0 ? read_spelled(reading, type, text, value) : NULL;
	if (error != NULL && is_among(text, nulls))
		return is_not_a(arena, type, text,
				arena_printf(arena, "; if it means null, give --null '%.*s'",
					     SLICE_PRINT(text)));
	return error;
}

struct error *
value_read_json(struct reading *reading, const struct type *type, const struct json *json,
		struct slice *value)
{
	if (json->kind != JSON_ARRAY && json->kind != JSON_OBJECT)
		return value_read(reading, type, json->kind == JSON_NULL ? SLICE_NULL : json->text,
				  value);
	if (!type_is_native(type))
		return composite_read_json(reading, type, json, value);
	struct buffer text = buffer_in(reading->arena);
	json_put(&text, json);
	return value_read(reading, type, buffer_slice(&text), value);
}
