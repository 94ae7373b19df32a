#include "cli/transfer/file/escapes.h"

#include <utf8proc.h>

#include "types/hex.h"
#include "types/scanner.h"

static uint8_t
unescaped(uint8_t letter)
{
	static const char controls[] = {
		['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t', ['v'] = '\v'};
	return letter < sizeof(controls) && controls[letter] != 0 ? (uint8_t)controls[letter]
								  : letter;
}

static struct slice
postgres_field(struct arena *arena, char separator, struct reader *line)
{
	const uint8_t *start = line->at;
	struct buffer field = buffer_in(arena);
	while (reader_left(line) > 0 && scan_peek(line) != separator) {
		uint8_t byte = reader_u8(line);
		buffer_put_u8(&field, byte == '\\' ? unescaped(reader_u8(line)) : byte);
	}
	bool is_null =
		slice_equal(slice_of(start, (size_t)(line->at - start)), SLICE_LITERAL("\\N"));
	return is_null ? SLICE_NULL : buffer_slice(&field);
}

/* cqlsh shows control characters as Python does, before its CSV writer escapes all once more. */
static struct slice
without_python_escapes(struct arena *arena, struct slice shown)
{
	struct reader text = reader_of(shown);
	struct buffer field = buffer_in(arena);
	while (reader_left(&text) > 0) {
		uint8_t byte = reader_u8(&text);
		struct slice code;
		if (byte != '\\' || reader_left(&text) == 0) {
			buffer_put_u8(&field, byte);
		} else if (reader_left(&text) >= 3 && scan_peek(&text) == 'x' &&
			   hex_parse(arena, slice_of(text.at + 1, 2), &code)) {
			uint8_t *space = buffer_reserve(&field, 2);
			field.len += (size_t)utf8proc_encode_char(code.ptr[0], space);
			text.at += 3;
		} else {
			buffer_put_u8(&field, unescaped(reader_u8(&text)));
		}
	}
	return buffer_slice(&field);
}

static struct slice
cqlsh_field(struct arena *arena, char separator, struct reader *line)
{
	struct buffer shown = buffer_in(arena);
	bool is_in_quotes = false;
	while (reader_left(line) > 0 && (is_in_quotes || scan_peek(line) != separator)) {
		uint8_t byte = reader_u8(line);
		if (byte == '"')
			is_in_quotes = !is_in_quotes;
		else
			buffer_put_u8(&shown, byte == '\\' ? reader_u8(line) : byte);
	}
	if (is_in_quotes)
		reader_fail(line);
	return shown.len == 0 ? SLICE_NULL : without_python_escapes(arena, buffer_slice(&shown));
}

struct slice
escaped_field(struct arena *arena, const struct dialect *dialect, struct reader *line)
{
	return (dialect->format == FORMAT_CQLSH ? cqlsh_field
						: postgres_field)(arena, dialect->separator, line);
}

static bool
escapes_only(struct slice line, const char *escaped)
{
	for (size_t i = 0; i + 1 < line.len; i++)
		if (line.ptr[i] == '\\' && strchr(escaped, line.ptr[++i]) == NULL)
			return false;
	return true;
}

const char *
escapes_suspected(const struct dialect *dialect, struct slice line)
{
	if (dialect->format != FORMAT_UNSAID || memchr(line.ptr, '\\', line.len) == NULL)
		return NULL;
	if (line.len - line_without_end(line).len == 2 && escapes_only(line, "\\\""))
		return "cqlsh";
	return dialect->separator == '\t' && escapes_only(line, "\\Nbfnrtv") ? "postgres" : NULL;
}
