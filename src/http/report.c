#include "http/report.h"

const struct json *
report_member(const struct json *object, const char *key)
{
	static const struct json missing = {.kind = JSON_NULL};
	return (object->kind == JSON_OBJECT ? json_member(object, key) : NULL) ?: &missing;
}

const char *
report_printable(struct arena *arena, const struct json *value)
{
	if (value->kind == JSON_NULL || slice_is_null(value->text))
		return "?";
	char *text = arena_string(arena, value->text);
	for (char *at = text; *at != '\0'; at++) {
		if ((uint8_t)*at < ' ' || *at == 0x7f)
			*at = '?';
	}
	return text;
}

const char *
report_text(struct arena *arena, const struct json *object, const char *key)
{
	return report_printable(arena, report_member(object, key));
}

const char *
report_table_name(struct arena *arena, const struct json *object)
{
	return arena_printf(arena, "%s.%s", report_text(arena, object, "keyspace"),
			    report_text(arena, object, "table"));
}

bool
report_has_value(const struct json *object, const char *key, const char *value)
{
	return slice_equal(report_member(object, key)->text, slice_of_string(value));
}

bool
report_has_text(const struct json *object, const char *key)
{
	return report_member(object, key)->kind == JSON_STRING;
}

double
report_number(const struct json *object, const char *key)
{
	SCOPED(arena_free) struct arena arena = {0};
	return strtod(report_text(&arena, object, key), NULL);
}

const char *
report_size(struct arena *arena, double bytes)
{
	static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
	size_t unit = 0;
	for (; bytes >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	return arena_printf(arena, "%.*f %s", unit > 0 ? 2 : 0, bytes, units[unit]);
}

const char *
report_bytes(struct arena *arena, const struct json *object, const char *key)
{
	return report_size(arena, report_number(object, key));
}

void
report_fields(struct arena *arena, const struct json *object, const char *indent, int width,
	      const struct report_field *fields, size_t count)
{
	for (const struct report_field *field = fields; field < fields + count; field++)
		printf("%s%-*s: %s\n", indent, width, field->label,
		       field->format(arena, object, field->key));
}
