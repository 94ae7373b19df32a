/* lines.h: a file or pipe, line by line, in UTF-8. The calls block. */
#pragma once
#include <iconv.h>

#include "base/buffer.h"
#include "base/error.h"

/** Of a line or a record: room for the hexadecimal digits of the largest write. */
#define RECORD_BYTES_MAX (64 * MIB)

/** How far a file has been read, and enough to tell whether another begins the same way. */
struct file_place {
	uint64_t line;
	uint64_t hash;
};

struct lines {
	const char *name; /* For messages. */
	int descriptor;
	uint64_t size; /* 0 unless it is a regular file. */
	uint64_t bytes_read;
	bool has_ended;
	bool has_byte_order_mark;

	const char *encoding; /* NULL for UTF-8. */
	iconv_t decoder;
	struct buffer undecoded;
	struct buffer text;
	size_t taken; /* Of text. */

	struct file_place place; /* After the last line given. */
	struct slice held;	 /* That line, if it is to be given again. */
	struct file_place place_before;
};

/** "-" is standard input. Close it even after an error. */
MUST_USE struct error *lines_open(struct arena *arena, const char *path, const char *encoding,
				  struct lines *lines);
void lines_close(struct lines *lines);
/** With its CR, LF or CR LF; null at the end. Valid until the next call. */
MUST_USE struct error *lines_next(struct lines *lines, struct arena *arena, struct slice *line);
/** Give @line, which was the last, once more. */
void lines_put_back(struct lines *lines, struct slice line);
/** Whether the next call may wait for a pipe's writer. */
bool lines_may_wait(const struct lines *lines);
struct slice line_without_end(struct slice line);
