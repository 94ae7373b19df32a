/* console.h: the web console's files, and what it asks for beside the admin verbs. */
#pragma once
#include "http/admin.h"

struct console_file {
	const char *name; /* NULL ends the list. */
	const char *bytes;
	size_t size;
};

/** Those in page/, which the build embeds. */
extern const struct console_file console_files[];

/** NULL unless @path is the page or one of its files. */
const struct console_file *console_find_file(const char *path);
MUST_USE struct error *console_serve_file(struct admin_call *call);
/** The counters and latencies so far, from which the page works out rates. Yields. */
MUST_USE struct error *console_serve_pulse(struct admin_call *call);
/** Run the first statement of a script as the caller, for one page. Yields. */
MUST_USE struct error *console_serve_query(struct admin_call *call);
