/* json_writer.h: writing JSON piece by piece. A key is NULL inside an array, or at the top. */
#pragma once
#include "base/buffer.h"

/** The caller then appends the value. */
void json_begin_value(struct buffer *out, const char *key);
/** @bracket is '{' or '['. */
void json_open(struct buffer *out, const char *key, char bracket);
/** @bracket is '}' or ']'. */
void json_close(struct buffer *out, char bracket);
/** A NULL @text gives null. */
void json_add_string(struct buffer *out, const char *key, const char *text);
/** @text is UTF-8, and may hold NUL. */
void json_add_text(struct buffer *out, const char *key, struct slice text);
/** As "2026-01-31T12:00:00.000Z". */
void json_add_time(struct buffer *out, const char *key, int64_t unix_millis);
void json_add_integer(struct buffer *out, const char *key, int64_t value);
void json_add_count(struct buffer *out, const char *key, uint64_t count);
void json_add_fraction(struct buffer *out, const char *key, double fraction);
void json_add_boolean(struct buffer *out, const char *key, bool value);
