/* print_rows.h: a page of rows as text. */
#pragma once
#include "base/buffer.h"
#include "cli/client/reply.h"

enum row_style {
	ROWS_AS_TABLE,
	ROWS_AS_JSON, /* An object on each line. */
};

/** Append @reply's rows. A table has a heading if @first_page. Fails on a malformed value. */
MUST_USE struct error *print_rows(struct buffer *out, struct arena *arena,
				  const struct reply *reply, enum row_style style, bool first_page);
/** Whether @reply is DESCRIBE's list of statements, which a table style prints as a script. */
bool rows_are_statements(const struct reply *reply);
