#include "cli/transfer/file/records.h"

#include <inttypes.h>

#include "cli/transfer/file/csv_write.h"
#include "cli/transfer/file/escapes.h"
#include "cli/transfer/text/value_read.h"

#define PARSER_GROWTH_BYTES (256 * KIB)

enum {
	FIELDS_MAX = 16384
};

static int
is_never_space(unsigned char byte)
{
	(void)byte;
	return false;
}

static void
open_parser(struct splitter *splitter)
{
	csv_init(&splitter->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL);
	csv_set_delim(&splitter->parser, (unsigned char)splitter->dialect.separator);
	csv_set_blk_size(&splitter->parser, PARSER_GROWTH_BYTES);
	if (!splitter->dialect.is_padded)
		csv_set_space_func(&splitter->parser, is_never_space);
	splitter->is_open = true;
}

static void
close_parser(struct splitter *splitter)
{
	if (splitter->is_open)
		csv_free(&splitter->parser);
	splitter->is_open = false;
}

void
splitter_close(struct splitter *splitter)
{
	close_parser(splitter);
	vec_free(&splitter->fields);
	buffer_free(&splitter->text);
}

static void
on_field(void *bytes, size_t length, void *arg)
{
	struct splitter *splitter = arg;
	if (splitter->fields.count <= FIELDS_MAX)
		vec_push(NULL, &splitter->fields,
			 arena_copy(splitter->arena, slice_of(bytes, length)));
}

static void
on_record(int ending, void *splitter)
{
	(void)ending;
	((struct splitter *)splitter)->has_ended_record = true;
}

static bool
has_escapes(const struct dialect *dialect)
{
	return dialect->format == FORMAT_CQLSH || dialect->format == FORMAT_POSTGRES;
}

/* Take in one more @line of a record, or null at the end of the file. Gives a fault, or NULL. */
static const char *
feed(struct splitter *splitter, struct slice line)
{
	const struct dialect *dialect = &splitter->dialect;
	if (has_escapes(dialect)) {
		struct reader rest = reader_of(line_without_end(line));
		do {
			struct slice field = escaped_field(splitter->arena, dialect, &rest);
			if (splitter->fields.count <= FIELDS_MAX)
				vec_push(NULL, &splitter->fields, field);
		} while (reader_left(&rest) > 0 && reader_u8(&rest) != 0);
		splitter->has_ended_record = true;
		return rest.failed ? "the line ends inside quotes, or after a backslash" : NULL;
	}
	if (!splitter->is_open)
		open_parser(splitter);
	struct csv_parser *parser = &splitter->parser;
	bool is_read = slice_is_null(line) ? csv_fini(parser, on_field, on_record, splitter) == 0
					   : csv_parse(parser, line.ptr, line.len, on_field,
						       on_record, splitter) == line.len;
	if (is_read)
		return NULL;
	close_parser(splitter);
	return slice_is_null(line) ? "a quote is never closed"
				   : "a quote is out of place; a field that has one must be in "
				     "quotes, with that one doubled";
}

/* libcsv does not say which fields had quotes, but their lengths show where each lies in @text. */
static void
find_nulls(const struct dialect *dialect, struct slice text, struct slice *fields, size_t count)
{
	struct slice word = slice_of_string(dialect->null_word);
	bool tells_quotes = !has_escapes(dialect) && !dialect->is_padded;
	for (size_t i = 0, at = 0; i < count; i++) {
		bool is_quoted = tells_quotes && at < text.len && text.ptr[at] == '"';
		at += fields[i].len + 1 + (is_quoted ? 2 : 0);
		for (size_t j = 0; is_quoted && j < fields[i].len; j++)
			at += fields[i].ptr[j] == '"';
		if (!is_quoted && slice_equal(fields[i], word))
			fields[i] = SLICE_NULL;
	}
}

static bool
is_spelled_as_exported(struct slice text, const struct slice *fields, size_t count)
{
	SCOPED(buffer_free) struct buffer spelled = {0};
	for (size_t i = 0; i < count; i++) {
		csv_put_field(&spelled, fields[i], 0);
		buffer_put_u8(&spelled, i + 1 < count ? ',' : '\n');
	}
	return slice_equal(line_without_end(buffer_slice(&spelled)), line_without_end(text));
}

/* False if it cannot be told whether they are guards. */
static bool
drop_guards(enum guarding guarding, struct slice text, struct slice *fields, size_t count)
{
	bool has_guard = false;
	for (size_t i = 0; guarding != GUARDS_UNSAID && guarding != GUARDS_KEPT && i < count; i++)
		has_guard |= csv_without_guard(fields[i]).len < fields[i].len;
	if (!has_guard)
		return true;
	if (guarding == GUARDS_IN_DOUBT ||
	    (guarding == GUARDS_IF_EXPORTED && !is_spelled_as_exported(text, fields, count)))
		return false;
	for (size_t i = 0; i < count; i++)
		fields[i] = csv_without_guard(fields[i]);
	return true;
}

static void
take_fields(struct splitter *splitter, struct slice text, struct record *record)
{
	const struct dialect *dialect = &splitter->dialect;
	size_t count = splitter->fields.count;
	struct slice *fields = arena_alloc(splitter->arena, count * sizeof(*fields));
	for (size_t i = 0; i < count; i++)
		fields[i] = splitter->fields.items[i];
	if (dialect->null_word != NULL)
		find_nulls(dialect, text, fields, count);
	record->has_doubtful_guard = !drop_guards(dialect->guarding, text, fields, count);
	record->fields = fields;
	record->count = count;
}

struct record
split_line(struct arena *arena, struct dialect dialect, struct slice line)
{
	SCOPED(splitter_close) struct splitter splitter = {dialect, .arena = arena};
	struct record record = {.fault = feed(&splitter, line)};
	if (record.fault == NULL && !splitter.has_ended_record)
		record.fault = feed(&splitter, SLICE_NULL);
	take_fields(&splitter, line, &record);
	return record;
}

static void
keep_whole(struct arena *arena, struct slice text, struct record *record)
{
	struct slice *whole = arena_new(arena, struct slice);
	*whole = arena_copy(arena, line_without_end(text));
	record->fields = whole;
	record->count = 1;
}

static struct error *
read_record(struct splitter *splitter, struct lines *lines, struct slice line,
	    struct record *record)
{
	struct arena *arena = splitter->arena;
	const char *writer = escapes_suspected(&splitter->dialect, line);
	if (writer != NULL)
		return error_invalid(arena,
				     "%s:%" PRIu64
				     ": the backslashes may be escapes; give --format "
				     "%s if they are, and --format csv if not",
				     lines->name, record->line, writer);
	splitter->fields.count = 0;
	splitter->has_ended_record = false;
	splitter->text.len = 0;
	while ((record->fault = feed(splitter, line)) == NULL && !splitter->has_ended_record &&
	       !slice_is_null(line)) {
		if (splitter->text.len == 0)
			buffer_put(&splitter->text, line);
		TRY(lines_next(lines, arena, &line));
		buffer_put(&splitter->text, line);
		if (splitter->text.len > RECORD_BYTES_MAX)
			return error_invalid(arena,
					     "%s:%" PRIu64 ": a quote is not closed in %zu MiB",
					     lines->name, record->line, RECORD_BYTES_MAX / MIB);
	}
	struct slice text = splitter->text.len > 0 ? buffer_slice(&splitter->text) : line;
	record->bytes = text.len;
	if (splitter->fields.count > FIELDS_MAX)
		record->fault = "it has far too many fields";
	if (record->fault != NULL)
		keep_whole(arena, text, record);
	else
		take_fields(splitter, text, record);
	return NULL;
}

struct error *
splitter_next(struct splitter *splitter, struct lines *lines, struct arena *arena,
	      struct record *record)
{
	splitter->arena = arena;
	enum file_format format = splitter->dialect.format;
	for (struct slice line;;) {
		TRY(lines_next(lines, arena, &line));
		*record = (struct record){slice_is_null(line) ? 0 : lines->place.line, line.len};
		if (record->line == 0)
			return NULL;
		/* Postgres may end its text with this mark. */
		if (without_blanks(line).len == 0 ||
		    (format == FORMAT_POSTGRES &&
		     slice_equal(line_without_end(line), SLICE_LITERAL("\\."))))
			continue;
		if (format != FORMAT_JSONL)
			return read_record(splitter, lines, line, record);
		keep_whole(arena, line, record);
		return NULL;
	}
}
