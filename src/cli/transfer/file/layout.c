#include "cli/transfer/file/layout.h"

#include <inttypes.h>

#include "cli/transfer/job/meter.h"
#include "cli/transfer/text/value_read.h"
#include "types/value.h"

#define SEPARATORS ",;\t|"

enum {
	LINES_ABOVE_HEADER_MAX = 30
};

/* Take the first name off a @list with commas; null after the last. */
static struct slice
next_name(const char **list)
{
	if (*list == NULL)
		return SLICE_NULL;
	struct slice name = slice_of(*list, strcspn(*list, ","));
	*list = strchr(*list, ',') ? *list + name.len + 1 : NULL;
	return without_blanks(name);
}

int
file_layout_column(const struct file_layout *layout, struct slice name)
{
	const struct shape *shape = layout->shape;
	const char *list = layout->ignored;
	for (struct slice ignored; !slice_is_null(ignored = next_name(&list));)
		if (ignored.len > 0 && slice_equal(ignored, without_blanks(name)))
			return FIELD_IGNORED;
	for (size_t i = 0; i < shape->count; i++)
		if (slice_equal(name, slice_of_string(shape->columns[i].name)))
			return (int)i;
	if (names_are_alike(name, REJECTED_LINE) || names_are_alike(name, REJECTED_CAUSE))
		return FIELD_IGNORED;
	int found = FIELD_UNKNOWN;
	for (size_t i = 0; i < shape->count; i++) {
		if (!names_are_alike(name, shape->columns[i].name))
			continue;
		if (found >= 0)
			return FIELD_UNKNOWN;
		found = (int)i;
	}
	return found;
}

struct error *
file_layout_unknown(const struct file_layout *layout, struct arena *arena, struct slice name)
{
	const struct shape *shape = layout->shape;
	return misspelled(
		arena, name,
		arena_printf(arena, "is not a column of %s (%s); rename it, or name it in --ignore",
			     shape->name, shape_names(shape, arena, shape->count)));
}

/* Returns how many of @names are columns. */
static size_t
name_fields(struct arena *arena, struct file_layout *layout, const struct slice *names,
	    size_t count)
{
	int *columns = arena_array(arena, int, count);
	size_t known = 0;
	for (size_t i = 0; i < count; i++) {
		columns[i] = file_layout_column(layout, names[i]);
		known += columns[i] >= 0;
	}
	layout->count = count;
	layout->names = names;
	layout->columns = columns;
	return known;
}

static size_t
count_fields_of(const struct file_layout *layout, size_t column)
{
	size_t count = 0;
	for (size_t i = 0; i < layout->count; i++)
		count += layout->columns[i] == (int)column;
	return count;
}

/* NULL if the fields have the whole key. */
static const char *
missing_key(const struct file_layout *layout)
{
	for (size_t column = 0; column < layout->shape->key_count; column++)
		if (count_fields_of(layout, column) == 0)
			return layout->shape->columns[column].quoted;
	return NULL;
}

/* A name that is no column may be a misspelling, unless every column has its field. */
static bool
has_every_column(const struct file_layout *layout)
{
	size_t known = 0;
	for (size_t i = 0; i < layout->count; i++)
		known += layout->columns[i] >= 0;
	return known == layout->shape->count;
}

static void
ignore_extra_fields(struct file_layout *layout, struct arena *arena, const struct lines *lines)
{
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->columns[i] != FIELD_UNKNOWN ||
		    without_blanks(layout->names[i]).len == 0)
			continue;
		layout->columns[i] = FIELD_IGNORED;
		say("%s: %s", lines->name,
		    misspelled(arena, layout->names[i], "is left out: the table has no such column")
			    ->message);
	}
}

static struct error *
check_fields(const struct file_layout *layout, struct arena *arena)
{
	const char *missing = missing_key(layout);
	if (missing != NULL)
		return error_invalid(arena, "no field is named %s, which is part of the key of %s",
				     missing, layout->shape->name);
	for (size_t i = 0; i < layout->count; i++) {
		int column = layout->columns[i];
		if (column == FIELD_UNKNOWN && without_blanks(layout->names[i]).len > 0 &&
		    !has_every_column(layout))
			return file_layout_unknown(layout, arena, layout->names[i]);
		if (column >= 0 && count_fields_of(layout, (size_t)column) > 1)
			return misspelled(arena, layout->names[i], "is named twice");
	}
	return NULL;
}

static const char *
possible_separators(struct arena *arena, const struct dialect *dialect)
{
	if (dialect->separator != 0)
		return arena_printf(arena, "%c", dialect->separator);
	return dialect->format == FORMAT_POSTGRES ? "\t" : SEPARATORS;
}

static bool
is_padded_header(struct slice line, char separator)
{
	return memmem(line.ptr, line.len, (char[]){separator, ' '}, 2) != NULL;
}

/* Take @line for a header, cut so that it names the most columns, and return how many. */
static size_t
read_as_header(struct arena *arena, struct slice line, struct file_layout *layout)
{
	const struct file_layout given = *layout;
	size_t most = 0;
	for (const char *at = possible_separators(arena, &given.dialect); *at != '\0'; at++) {
		struct file_layout tried = given;
		tried.dialect.separator = *at;
		/* Export quotes every name, but so do others. */
		if (given.dialect.guarding == GUARDS_UNSAID && line.ptr[0] == '"' &&
		    given.dialect.format <= FORMAT_CSV)
			tried.dialect.guarding = GUARDS_IF_EXPORTED;
		tried.dialect.is_padded = line.ptr[0] != '"' && is_padded_header(line, *at);
		tried.has_header = true;
		struct dialect cutting = tried.dialect;
		cutting.null_word = NULL;
		struct record header = split_line(arena, cutting, line);
		size_t known = name_fields(arena, &tried, header.fields, header.count);
		if (header.fault == NULL && known > most) {
			most = known;
			*layout = tried;
		}
	}
	return most;
}

static struct error *
next_filled_line(struct lines *lines, struct arena *arena, struct slice *line)
{
	do
		TRY(lines_next(lines, arena, line));
	while (!slice_is_null(*line) && without_blanks(*line).len == 0);
	return NULL;
}

static bool
is_utf8_text(struct arena *arena, struct slice line)
{
	return memchr(line.ptr, 0, line.len) == NULL &&
	       value_validate(arena, type_native(TYPE_TEXT), line) == NULL;
}

static struct error *
find_header(struct arena *arena, struct lines *lines, struct slice line, struct file_layout *layout)
{
	const struct file_layout given = *layout;
	size_t most = 0;
	uint64_t header_line = 0;
	bool is_text = is_utf8_text(arena, line);
	for (unsigned above = 0; above <= LINES_ABOVE_HEADER_MAX && !slice_is_null(line); above++) {
		struct file_layout tried = given;
		size_t known = read_as_header(arena, line, &tried);
		bool has_key = known > 0 && missing_key(&tried) == NULL;
		if (known > most || has_key) {
			most = known;
			header_line = lines->place.line;
			*layout = tried;
		}
		if (has_key && above > 0)
			say("%s: the header is line %" PRIu64 ", and what is above it is left out",
			    lines->name, header_line);
		if (has_key)
			break;
		TRY(next_filled_line(lines, arena, &line));
	}
	struct error *error = most > 0 ? check_fields(layout, arena) : NULL;
	if (most > 0 && (error == NULL || is_text))
		return error ? error_prefix(arena, error, "%s:%" PRIu64, lines->name, header_line)
			     : NULL;
	if (!is_text)
		return error_invalid(
			arena,
			"%s is not UTF-8 text; give --encoding, such as UTF-16, or if it "
			"is a workbook or is compressed, save it as CSV",
			lines->name);
	return error_invalid(
		arena,
		"%s has no header that names the columns of %s (%s); give those of the "
		"file in their order with --columns, or if cqlsh wrote it, --format cqlsh",
		lines->name, given.shape->name,
		shape_names(given.shape, arena, given.shape->count));
}

/* The first that cuts @line into as many fields as there are names, or else into the most. */
static char
choose_separator(struct arena *arena, const struct file_layout *layout, struct slice line)
{
	struct dialect dialect = layout->dialect;
	size_t most = 0;
	const char *at = possible_separators(arena, &dialect);
	char best = *at;
	for (; *at != '\0'; at++) {
		dialect.separator = *at;
		struct record record = split_line(arena, dialect, line);
		if (record.fault == NULL && record.count == layout->count)
			return *at;
		if (record.count > most) {
			most = record.count;
			best = *at;
		}
	}
	return best;
}

/* With --columns, or in the order of cqlsh. Even so, @line may be a header. */
static struct error *
use_given_names(struct arena *arena, struct lines *lines, struct slice line, const char *list,
		struct file_layout *layout)
{
	const struct shape *shape = layout->shape;
	struct file_layout headed = *layout;
	VEC(struct slice) names = {0};
	for (size_t i = 0; list == NULL && i < shape->count; i++)
		vec_push(arena, &names, slice_of_string(shape->columns[i].name));
	for (struct slice name; !slice_is_null(name = next_name(&list));)
		vec_push(arena, &names, name);
	size_t known = name_fields(arena, layout, names.items, names.count);
	struct error *error = check_fields(layout, arena);
	if (error != NULL)
		return error_prefix(arena, error, "--columns");
	layout->dialect.separator = choose_separator(arena, layout, line);
	if (read_as_header(arena, line, &headed) < known || check_fields(&headed, arena) != NULL) {
		lines_put_back(lines, line);
		return NULL;
	}
	*layout = headed;
	return NULL;
}

static bool
is_rejects_header(struct slice line)
{
	return slice_starts_with(slice_skip(line, line.ptr[0] == '"'),
				 SLICE_LITERAL(REJECTED_LINE));
}

static struct error *
begin_json(struct arena *arena, struct lines *lines, struct slice line,
	   const struct layout_options *options, struct file_layout *layout)
{
	if (options->columns || options->dialect.separator || options->dialect.null_word ||
	    options->dialect.guarding)
		return error_invalid(
			arena, "--columns, --separator, --null and --apostrophes are not for JSON");
	struct slice start = without_blanks(line);
	if (start.ptr[0] == '[' || slice_equal(start, SLICE_LITERAL("{")))
		return error_invalid(
			arena,
			"%s is not JSON Lines, which has one whole object on each line; "
			"jq -c '.[]' makes that of an array",
			lines->name);
	layout->dialect.format = FORMAT_JSONL;
	lines_put_back(lines, line);
	return NULL;
}

static struct error *
read_start(struct arena *arena, struct lines *lines, const struct layout_options *options,
	   struct file_layout *layout)
{
	struct slice line;
	TRY(next_filled_line(lines, arena, &line));
	enum file_format format = options->dialect.format;
	/* It has a form of its own, whatever that of the file that it came from. */
	if (!slice_is_null(line) && is_rejects_header(line)) {
		if (options->dialect.guarding == GUARDS_DROPPED)
			return error_invalid(
				arena,
				"--apostrophes drop is for the file that these rows came from");
		layout->dialect = (struct dialect){FORMAT_CSV, .guarding = GUARDS_DROPPED,
						   .null_word = options->dialect.null_word};
		return find_header(arena, lines, line, layout);
	}
	bool is_rejected_json = slice_starts_with(line, SLICE_LITERAL("{\"" REJECTED_LINE));
	while (!slice_is_null(line) && !is_rejected_json &&
	       lines->place.line <= options->skipped_lines)
		TRY(next_filled_line(lines, arena, &line));
	if (slice_is_null(line)) {
		/* These have no header, so that is what an empty table gives. */
		if (format == FORMAT_JSONL || format == FORMAT_CQLSH || options->columns != NULL)
			return NULL;
		return error_invalid(arena, "%s is empty", lines->name);
	}
	uint8_t first = without_blanks(line).ptr[0];
	if (format == FORMAT_JSONL ||
	    (format == FORMAT_UNSAID && options->columns == NULL && (first == '{' || first == '[')))
		return begin_json(arena, lines, line, options, layout);

	/* A spreadsheet wrote it, perhaps from an export. */
	if (layout->dialect.guarding == GUARDS_UNSAID && lines->has_byte_order_mark)
		layout->dialect.guarding = GUARDS_IN_DOUBT;
	struct file_layout headed = *layout;
	if (options->columns != NULL ||
	    (format == FORMAT_CQLSH &&
	     (read_as_header(arena, line, &headed) == 0 || missing_key(&headed) != NULL)))
		return use_given_names(arena, lines, line, options->columns, layout);
	return find_header(arena, lines, line, layout);
}

struct error *
file_layout_read(struct arena *arena, struct lines *lines, const struct shape *shape,
		 const struct layout_options *options, struct file_layout *layout)
{
	*layout = (struct file_layout){shape, options->ignored, options->dialect};
	TRY(read_start(arena, lines, options, layout));
	ignore_extra_fields(layout, arena, lines);
	return NULL;
}
