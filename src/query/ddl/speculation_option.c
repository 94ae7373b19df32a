/* speculation_option.c: NEVER, ALWAYS, 99p, 50ms, MIN(99p,50ms) and MAX(99p,50ms). */
#include <strings.h>

#include "cql/lexer.h"
#include "query/ddl/table_options.h"

/** With at most four decimals and no trailing zeros. */
static const char *
percentile_text(struct arena *arena, double percentile)
{
	char *digits = arena_printf(arena, "%.4f", percentile);
	size_t length = strlen(digits);
	while (digits[length - 1] == '0')
		length--;
	return arena_printf(arena, "%.*sp", (int)length - (digits[length - 1] == '.'), digits);
}

/** Spell a percentile or a delay into the one of the two that it is; false if it is neither. */
static bool
read_threshold(struct arena *arena, const char *text, const char **percentile, const char **delay)
{
	size_t digits = strspn(text, "0123456789.");
	double number;
	if (!text_to_number(arena_string(arena, slice_of(text, digits)), &number))
		return false;
	if (strcasecmp(text + digits, "ms") == 0) {
		*delay = arena_printf(arena, "%dms", (int32_t)MIN(number, INT32_MAX));
		return true;
	}
	/* The bounds are those of what four decimals can spell between 0 and 100. */
	if (!word_is_among(text + digits, "p percentile") || number < 0.0001 || number > 99.9999)
		return false;
	*percentile = percentile_text(arena, number);
	return true;
}

/** NULL unless @text is MIN or MAX of a percentile and a delay, in either order. */
static const char *
read_hybrid(struct arena *arena, const char *text)
{
	bool is_min = strncasecmp(text, "MIN(", 4) == 0;
	if ((!is_min && strncasecmp(text, "MAX(", 4) != 0) || text[strlen(text) - 1] != ')')
		return NULL;
	char *first = arena_string(arena, slice_of(text + 4, strlen(text) - 5));
	size_t length = strcspn(first, " ,");
	char *comma = first + length + strspn(first + length, " ");
	if (*comma != ',')
		return NULL;
	const char *second = comma + 1 + strspn(comma + 1, " ");
	first[length] = '\0';

	const char *percentile = NULL, *delay = NULL;
	if (!read_threshold(arena, first, &percentile, &delay) ||
	    !read_threshold(arena, second, &percentile, &delay) || !percentile || !delay)
		return NULL;
	return arena_printf(arena, "%s(%s,%s)", is_min ? "MIN" : "MAX", percentile, delay);
}

struct error *
speculation_option_read(struct arena *arena, const struct ast_option *option, const char **policy)
{
	const char *text;
	TRY(option_string(arena, option, &text));
	if (word_is_among(text, "NEVER NONE"))
		*policy = "NEVER";
	else if (word_is_among(text, "ALWAYS"))
		*policy = "ALWAYS";
	else if (!read_threshold(arena, text, policy, policy))
		*policy = read_hybrid(arena, text);
	if (*policy)
		return NULL;
	return error_config(
		arena,
		"Invalid value %s for option '%s': use NEVER, ALWAYS, a percentile below "
		"100 such as 99p, a delay such as 50ms, or MIN or MAX of one of each",
		text, option->name);
}
