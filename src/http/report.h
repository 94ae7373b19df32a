/* report.h: for laying a verb's answer out on standard output, in the tool. */
#pragma once
#include <stdio.h>

#include "types/json.h"

/** A JSON null if @object lacks @key. */
const struct json *report_member(const struct json *object, const char *key);
bool report_has_value(const struct json *object, const char *key, const char *value);
bool report_has_text(const struct json *object, const char *key);
/** 0 unless it is a number. */
double report_number(const struct json *object, const char *key);
/** Without control characters: names come from other nodes, and must not drive the terminal. */
const char *report_printable(struct arena *arena, const struct json *value);
/** "KEYSPACE.TABLE", from the members of those names. */
const char *report_table_name(struct arena *arena, const struct json *object);
/** As "1.50 MiB". */
const char *report_size(struct arena *arena, double bytes);

typedef const char *report_format(struct arena *arena, const struct json *object, const char *key);

report_format report_text;
report_format report_bytes;

struct report_field {
	const char *label;
	const char *key;
	report_format *format;
};

/** A line for each, with the labels padded to @width. */
void report_fields(struct arena *arena, const struct json *object, const char *indent, int width,
		   const struct report_field *fields, size_t count);
