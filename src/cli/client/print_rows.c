#include "cli/client/print_rows.h"

#include <utf8proc.h>

#include "native/wire/notation.h"
#include "types/literal.h"
#include "types/value.h"
#include "types/value_json.h"

/* One long value does not widen the whole of its column. */
enum {
	PADDED_WIDTH_MAX = 200
};

struct table_cell {
	struct slice text;
	size_t width;
};

bool
rows_are_statements(const struct reply *reply)
{
	return reply->column_count == 4 && strcmp(reply->columns[3].name, "create_statement") == 0;
}

static struct error *
read_values(struct arena *arena, const struct reply *reply, struct slice **values)
{
	size_t count = reply->row_count * reply->column_count;
	*values = arena_array(arena, struct slice, count);
	struct reader reader = reader_of(reply->rows);
	for (size_t i = 0; i < count; i++) {
		(*values)[i] = wire_read_bytes(&reader);
		TRY(value_validate(arena, reply->columns[i % reply->column_count].type,
				   (*values)[i]));
	}
	if (!reader_finished(&reader))
		return error_new(arena, ERROR_PROTOCOL, "the server sent malformed rows");
	return NULL;
}

/* Stored text must not steer the terminal, so control characters are spelled out. */
static struct table_cell
cell_of(struct arena *arena, struct slice text)
{
	struct buffer shown = buffer_in(arena);
	size_t width = 0;
	while (text.len > 0) {
		utf8proc_int32_t character;
		utf8proc_ssize_t length =
			utf8proc_iterate(text.ptr, (utf8proc_ssize_t)text.len, &character);
		size_t before = shown.len;
		if (length > 0 && utf8proc_category(character) != UTF8PROC_CATEGORY_CC) {
			buffer_put(&shown, slice_of(text.ptr, (size_t)length));
			width += (size_t)utf8proc_charwidth(character);
		} else {
			if (character == '\n' || character == '\t')
				buffer_put_string(&shown, character == '\n' ? "\\n" : "\\t");
			else
				buffer_printf(&shown, "\\x%02x",
					      length > 0 ? character : text.ptr[0]);
			width += shown.len - before;
		}
		text = slice_skip(text, length > 0 ? (size_t)length : 1);
	}
	return (struct table_cell){buffer_slice(&shown), width};
}

static void
put_repeated(struct buffer *out, char character, size_t count)
{
	memset(buffer_extend(out, count), character, count);
}

static void
put_line(struct buffer *out, const struct table_cell *cells, const size_t *widths, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buffer_put_string(out, i == 0 ? " " : " | ");
		buffer_put(out, cells[i].text);
		if (i + 1 < count && cells[i].width < widths[i])
			put_repeated(out, ' ', widths[i] - cells[i].width);
	}
	buffer_put_u8(out, '\n');
}

static void
put_table(struct buffer *out, struct arena *arena, const struct reply *reply,
	  const struct slice *values, bool first_page)
{
	size_t columns = reply->column_count;
	size_t count = (reply->row_count + 1) * columns;
	struct table_cell *cells = arena_array(arena, struct table_cell, count);
	size_t *widths = arena_array(arena, size_t, columns);
	struct buffer text = buffer_in(arena);
	for (size_t i = 0; i < count; i++) {
		const struct reply_column *column = &reply->columns[i % columns];
		text.len = 0;
		if (i < columns)
			buffer_put_string(&text, column->name);
		else
			value_put_text(&text, column->type, values[i - columns]);
		cells[i] = cell_of(arena, buffer_slice(&text));
		size_t width = MIN(cells[i].width, PADDED_WIDTH_MAX);
		widths[i % columns] = MAX(widths[i % columns], width);
	}
	if (first_page) {
		put_line(out, cells, widths, columns);
		for (size_t i = 0; i < columns; i++) {
			put_repeated(out, '-', widths[i] + 2);
			buffer_put_u8(out, i + 1 < columns ? '+' : '\n');
		}
	}
	for (size_t row = 1; row <= reply->row_count; row++)
		put_line(out, cells + row * columns, widths, columns);
}

static void
put_json(struct buffer *out, const struct reply *reply, const struct slice *values)
{
	for (size_t row = 0; row < reply->row_count; row++) {
		for (size_t i = 0; i < reply->column_count; i++) {
			buffer_put_string(out, i == 0 ? "{" : ", ");
			json_put_string(out, slice_of_string(reply->columns[i].name));
			buffer_put_string(out, ": ");
			value_put_json(out, reply->columns[i].type, *values++);
		}
		buffer_put_string(out, "}\n");
	}
}

struct error *
print_rows(struct buffer *out, struct arena *arena, const struct reply *reply, enum row_style style,
	   bool first_page)
{
	if (reply->columns == NULL)
		return error_new(arena, ERROR_PROTOCOL,
				 "the server sent rows without their columns");
	struct slice *values;
	TRY(read_values(arena, reply, &values));
	if (style == ROWS_AS_JSON)
		put_json(out, reply, values);
	else if (!rows_are_statements(reply))
		put_table(out, arena, reply, values, first_page);
	else
		for (size_t row = 0; row < reply->row_count; row++)
			buffer_printf(out, "%.*s\n\n", SLICE_PRINT(values[row * 4 + 3]));
	return NULL;
}
