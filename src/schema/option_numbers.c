#include "schema/option_numbers.h"

#include <math.h>

/** The text after the decimal number that @text starts with, or NULL if there is none. */
static const char *
read_number(const char *text, double *value)
{
	char *end;
	*value = strtod(text, &end);
	bool decimal = strspn(text, "0123456789+-.eE") >= (size_t)(end - text);
	return end != text && decimal && isfinite(*value) ? end : NULL;
}

bool
text_to_number(const char *text, double *value)
{
	const char *rest = read_number(text, value);
	return rest && *rest == '\0';
}

bool
text_to_bytes(const char *text, double *value)
{
	static const char prefixes[] = "KMGTPE";
	const char *unit = read_number(text, value);
	if (unit == NULL)
		return false;
	unit += strspn(unit, " ");
	const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
	if (prefix) {
		bool binary = unit[1] == 'i';
		*value *= pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
		unit += 1 + binary;
	}
	return strcmp(unit, "B") == 0;
}
