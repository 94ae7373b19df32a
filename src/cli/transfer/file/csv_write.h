/*
 * csv_write.h: fields as export and the rejects file have them.
 *
 * Text that a spreadsheet would run as a formula is guarded by an apostrophe before it. So is such
 * text after apostrophes of its own, so that taking one off always gives the text back.
 */
#pragma once
#include "base/buffer.h"

enum csv_style {
	CSV_QUOTED = 1, /* Even where nothing in it needs that. */
	CSV_GUARDED = 2,
};

/** Null is nothing, and empty text is "". @style is a set of csv_style. */
void csv_put_field(struct buffer *out, struct slice text, unsigned style);
struct slice csv_without_guard(struct slice field);
