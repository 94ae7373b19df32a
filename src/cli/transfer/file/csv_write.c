#include "cli/transfer/file/csv_write.h"

#include <csv.h>
#include <ctype.h>

static bool
needs_guard(struct slice text)
{
	size_t at = 0;
	while (at < text.len && text.ptr[at] == '\'')
		at++;
	return at < text.len && text.ptr[at] != '\0' && strchr("=+-@\t\r", text.ptr[at]) != NULL;
}

/* A spreadsheet in some countries cuts at semicolons, and could find a formula after one. */
static bool
needs_quotes(struct slice text)
{
	for (size_t i = 0; i < text.len; i++)
		if (text.ptr[i] < ' ' || text.ptr[i] == ',' || text.ptr[i] == '"' ||
		    text.ptr[i] == ';' || text.ptr[i] == '\\')
			return true;
	return text.len == 0 || isspace(text.ptr[0]) || isspace(text.ptr[text.len - 1]);
}

void
csv_put_field(struct buffer *out, struct slice text, unsigned style)
{
	if (slice_is_null(text))
		return;
	SCOPED(buffer_free) struct buffer guarded = {0};
	if (style & CSV_GUARDED && needs_guard(text)) {
		buffer_put_u8(&guarded, '\'');
		buffer_put(&guarded, text);
		text = buffer_slice(&guarded);
	}
	if (style & CSV_QUOTED || needs_quotes(text)) {
		size_t room = 2 * text.len + 2;
		uint8_t *space = buffer_reserve(out, room);
		out->len += csv_write(space, room, text.ptr, text.len);
	} else {
		buffer_put(out, text);
	}
}

struct slice
csv_without_guard(struct slice field)
{
	bool is_guarded = field.len > 0 && field.ptr[0] == '\'' && needs_guard(field);
	return slice_skip(field, is_guarded);
}
