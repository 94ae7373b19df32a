#include "cli/transfer/file/rejects.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/transfer/file/csv_write.h"
#include "cli/transfer/job/meter.h"
#include "cli/transfer/text/value_read.h"
#include "types/scanner.h"

enum {
	SHOWN_MAX = 5
};

static bool
is_json(const struct rejects *rejects)
{
	return rejects->layout->dialect.format == FORMAT_JSONL;
}

/* Those of an earlier rejects file give way to the new ones. */
static size_t
first_field(const struct file_layout *layout)
{
	return layout->count > 2 && names_are_alike(layout->names[0], REJECTED_LINE) &&
			       names_are_alike(layout->names[1], REJECTED_CAUSE)
		       ? 2
		       : 0;
}

static struct error *
create(struct rejects *rejects, struct arena *arena, struct buffer *out)
{
	const char *extension = is_json(rejects) ? "jsonl" : "csv";
	const char *path = arena_printf(arena, "%s.%s", rejects->stem, extension);
	for (unsigned number = 2; (rejects->file = fopen(path, "wxe")) == NULL; number++) {
		if (errno != EEXIST)
			return error_os(arena, errno, "cannot make %s for the rejected rows", path);
		path = arena_printf(arena, "%s.%u.%s", rejects->stem, number, extension);
	}
	rejects->path = xstrdup(path);
	/* The mark keeps it from being decoded a second time. */
	if (rejects->input->encoding != NULL || rejects->input->has_byte_order_mark)
		buffer_put_string(out, "\xef\xbb\xbf");
	if (is_json(rejects))
		return NULL;
	const struct file_layout *layout = rejects->layout;
	buffer_put_string(out, "\"" REJECTED_LINE "\",\"" REJECTED_CAUSE "\"");
	for (size_t i = first_field(layout); i < layout->count; i++) {
		buffer_put_u8(out, ',');
		csv_put_field(out, layout->names[i], CSV_QUOTED | CSV_GUARDED);
	}
	buffer_put_u8(out, '\n');
	return NULL;
}

static bool
is_plain_number(struct slice field)
{
	struct reader text = reader_of(field);
	scan_accept(&text, '-');
	bool has_digits = scan_digits(&text).len > 0;
	if (scan_accept(&text, '.'))
		scan_digits(&text);
	return has_digits && reader_finished(&text);
}

static void
put_field(struct buffer *out, const struct dialect *dialect, struct slice field)
{
	bool is_null_word = dialect->null_word != NULL &&
			    slice_equal(field, slice_of_string(dialect->null_word));
	buffer_put_u8(out, ',');
	csv_put_field(out, field,
		      (is_plain_number(field) ? 0 : CSV_GUARDED) | (is_null_word ? CSV_QUOTED : 0));
}

static void
begin_row(struct buffer *out, uint64_t line, const char *cause)
{
	buffer_printf(out, "%" PRIu64 ",", line);
	csv_put_field(out, slice_of_string(cause), CSV_QUOTED | CSV_GUARDED);
}

/* Each line is a row, cut at every separator, and its quotes stay as they were written. */
static void
put_malformed(struct rejects *rejects, struct buffer *out, const struct record *record)
{
	const struct dialect *dialect = &rejects->layout->dialect;
	struct reader text = reader_of(record->fields[0]);
	uint64_t line = record->line;
	begin_row(out, line, record->fault);
	for (const uint8_t *start = text.at;; text.at++) {
		int byte = scan_peek(&text);
		if (byte >= 0 && byte != '\r' && byte != '\n' && byte != dialect->separator)
			continue;
		put_field(out, dialect,
			  text.at > start ? slice_of(start, (size_t)(text.at - start))
					  : SLICE_NULL);
		if (byte < 0)
			return;
		if (byte != dialect->separator) {
			text.at += byte == '\r' && reader_left(&text) > 1 && text.at[1] == '\n';
			buffer_put_u8(out, '\n');
			begin_row(out, ++line, "it is inside a quote that an earlier line opened");
			rejects->count++;
		}
		start = text.at + 1;
	}
}

static void
put_json(struct buffer *out, const struct record *record, const char *cause)
{
	buffer_printf(out,
		      "{\"" REJECTED_LINE "\":%" PRIu64 ",\"" REJECTED_CAUSE "\":", record->line);
	json_put_string(out, slice_of_string(cause));
	struct slice text = without_blanks(record->fields[0]);
	bool is_object = text.ptr[0] == '{';
	buffer_put_string(out, is_object ? "," : "} ");
	buffer_put(out, slice_skip(text, is_object));
}

struct error *
rejects_add(struct rejects *rejects, struct arena *arena, const struct record *record,
	    const char *cause)
{
	SCOPED(buffer_free) struct buffer out = {0};
	if (rejects->file == NULL)
		TRY(create(rejects, arena, &out));
	if (rejects->count++ < SHOWN_MAX)
		say("%s:%" PRIu64 ": %s", rejects->input->name, record->line, cause);
	if (is_json(rejects)) {
		put_json(&out, record, cause);
	} else if (record->fault != NULL) {
		put_malformed(rejects, &out, record);
	} else {
		begin_row(&out, record->line, cause);
		for (size_t i = first_field(rejects->layout); i < record->count; i++)
			put_field(&out, &rejects->layout->dialect, record->fields[i]);
	}
	buffer_put_u8(&out, '\n');
	if (fwrite(out.data, 1, out.len, rejects->file) < out.len)
		return error_os(arena, errno, "cannot write %s", rejects->path);
	return NULL;
}

struct error *
rejects_sync(struct rejects *rejects, struct arena *arena)
{
	FILE *file = rejects->file;
	if (file != NULL && (fflush(file) != 0 || ferror(file) || fdatasync(fileno(file)) != 0))
		return error_os(arena, errno, "cannot write %s", rejects->path);
	return NULL;
}

void
rejects_close(struct rejects *rejects)
{
	if (rejects->file != NULL)
		fclose(rejects->file);
	free(rejects->path);
}
