#include "cli/transfer/file/lines.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define READ_BYTES (256 * KIB)
#define BYTE_ORDER_MARK SLICE_LITERAL("\xef\xbb\xbf")

enum {
	SEARCH_BYTES = 512, /* At a time, or a file without LF would be searched to its end. */
	UTF8_BYTES_MAX = 4,
};

struct error *
lines_open(struct arena *arena, const char *path, const char *encoding, struct lines *lines)
{
	bool is_stdin = strcmp(path, "-") == 0;
	*lines = (struct lines){.name = is_stdin ? "standard input" : path,
				.descriptor = is_stdin ? dup(STDIN_FILENO)
						       : open(path, O_RDONLY | O_CLOEXEC)};
	struct stat status;
	if (lines->descriptor < 0 || fstat(lines->descriptor, &status) != 0)
		return error_os(arena, errno, "cannot open %s", lines->name);
	lines->size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
	if (encoding == NULL)
		return NULL;
	lines->decoder = iconv_open("UTF-8", encoding);
	if ((intptr_t)lines->decoder == -1)
		return error_invalid(arena, "there is no encoding %s; iconv -l lists them",
				     encoding);
	lines->encoding = encoding;
	return NULL;
}

void
lines_close(struct lines *lines)
{
	if (lines->descriptor >= 0)
		close(lines->descriptor);
	if (lines->encoding != NULL)
		iconv_close(lines->decoder);
	buffer_free(&lines->undecoded);
	buffer_free(&lines->text);
}

static void
drop_first(struct buffer *buffer, size_t count)
{
	buffer->len -= count;
	if (count > 0)
		memmove(buffer->data, buffer->data + count, buffer->len);
}

static struct error *
decode(struct lines *lines, struct arena *arena)
{
	size_t left = lines->undecoded.len, room = UTF8_BYTES_MAX * left;
	char *in = (char *)lines->undecoded.data, *out = (char *)buffer_reserve(&lines->text, room);
	bool is_malformed = iconv(lines->decoder, &in, &left, &out, &room) == (size_t)-1 &&
			    (errno == EILSEQ || lines->has_ended);
	lines->text.len = (size_t)((uint8_t *)out - lines->text.data);
	drop_first(&lines->undecoded, lines->undecoded.len - left);
	if (is_malformed)
		return error_invalid(arena, "%s is not %s at byte %" PRIu64, lines->name,
				     lines->encoding, lines->bytes_read - left);
	return NULL;
}

static struct error *
read_more(struct lines *lines, struct arena *arena)
{
	drop_first(&lines->text, lines->taken);
	lines->taken = 0;
	struct buffer *into = lines->encoding != NULL ? &lines->undecoded : &lines->text;
	ssize_t count = TEMP_FAILURE_RETRY(
		read(lines->descriptor, buffer_reserve(into, READ_BYTES), READ_BYTES));
	if (count < 0)
		return error_os(arena, errno, "cannot read %s", lines->name);
	into->len += (size_t)count;
	if (lines->encoding != NULL && lines->bytes_read == 0 &&
	    slice_starts_with(buffer_slice(into), BYTE_ORDER_MARK))
		return error_invalid(arena, "%s is UTF-8; leave out --encoding", lines->name);
	lines->bytes_read += (uint64_t)count;
	lines->has_ended = count == 0;
	return lines->encoding != NULL ? decode(lines, arena) : NULL;
}

/* The offset of the first CR or LF from @at on, or the length. */
static size_t
find_line_end(struct slice text, size_t at)
{
	for (; at < text.len; at += SEARCH_BYTES) {
		const uint8_t *start = text.ptr + at;
		size_t count = MIN(text.len - at, (size_t)SEARCH_BYTES);
		const uint8_t *feed = memchr(start, '\n', count);
		const uint8_t *end =
			memchr(start, '\r', feed ? (size_t)(feed - start) : count) ?: feed;
		if (end != NULL)
			return (size_t)(end - text.ptr);
	}
	return text.len;
}

static struct error *
read_line(struct lines *lines, struct arena *arena, struct slice *line)
{
	for (size_t end = 0;;) {
		struct slice rest = slice_skip(buffer_slice(&lines->text), lines->taken);
		end = find_line_end(rest, end);
		if (lines->has_ended || end + 1 < rest.len ||
		    (end < rest.len && rest.ptr[end] == '\n')) {
			bool is_pair = end + 1 < rest.len && rest.ptr[end] == '\r' &&
				       rest.ptr[end + 1] == '\n';
			*line = slice_of(rest.ptr, MIN(end + 1 + is_pair, rest.len));
			lines->taken += line->len;
			return NULL;
		}
		if (rest.len > RECORD_BYTES_MAX)
			return error_invalid(
				arena, "%s:%" PRIu64 ": the line is longer than %zu MiB",
				lines->name, lines->place.line + 1, RECORD_BYTES_MAX / MIB);
		TRY(read_more(lines, arena));
	}
}

struct error *
lines_next(struct lines *lines, struct arena *arena, struct slice *line)
{
	*line = lines->held;
	lines->held = SLICE_NULL;
	if (slice_is_null(*line))
		TRY(read_line(lines, arena, line));
	if (line->len == 0) {
		*line = SLICE_NULL;
		return NULL;
	}
	if (lines->place.line == 0 && slice_starts_with(*line, BYTE_ORDER_MARK)) {
		lines->has_byte_order_mark = true;
		*line = slice_skip(*line, BYTE_ORDER_MARK.len);
	}
	lines->place_before = lines->place;
	lines->place.line++;
	lines->place.hash = XXH3_64bits_withSeed(line->ptr, line->len, lines->place.hash);
	return NULL;
}

void
lines_put_back(struct lines *lines, struct slice line)
{
	lines->held = line;
	lines->place = lines->place_before;
}

bool
lines_may_wait(const struct lines *lines)
{
	struct slice rest = slice_skip(buffer_slice(&lines->text), lines->taken);
	return lines->size == 0 && find_line_end(rest, 0) == rest.len;
}

struct slice
line_without_end(struct slice line)
{
	while (line.len > 0 && (line.ptr[line.len - 1] == '\n' || line.ptr[line.len - 1] == '\r'))
		line.len--;
	return line;
}
