#include "http/json_writer.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "types/calendar.h"
#include "types/json.h"

void
json_begin_value(struct buffer *out, const char *key)
{
	if (out->len > 0 && out->data[out->len - 1] != '{' && out->data[out->len - 1] != '[')
		buffer_put_u8(out, ',');
	if (key != NULL) {
		json_put_string(out, slice_of_string(key));
		buffer_put_u8(out, ':');
	}
}

void
json_open(struct buffer *out, const char *key, char bracket)
{
	json_begin_value(out, key);
	buffer_put_u8(out, (uint8_t)bracket);
}

void
json_close(struct buffer *out, char bracket)
{
	buffer_put_u8(out, (uint8_t)bracket);
}

void
json_add_string(struct buffer *out, const char *key, const char *text)
{
	json_begin_value(out, key);
	if (text != NULL)
		json_put_string(out, utf8_prefix(slice_of_string(text), SIZE_MAX));
	else
		buffer_put_string(out, "null");
}

void
json_add_text(struct buffer *out, const char *key, struct slice text)
{
	json_begin_value(out, key);
	json_put_string(out, text);
}

void
json_add_time(struct buffer *out, const char *key, int64_t unix_millis)
{
	json_begin_value(out, key);
	buffer_put_u8(out, '"');
	timestamp_put_text(out, unix_millis, 'T');
	buffer_put_u8(out, '"');
}

void
json_add_integer(struct buffer *out, const char *key, int64_t value)
{
	json_begin_value(out, key);
	buffer_printf(out, "%" PRId64, value);
}

void
json_add_count(struct buffer *out, const char *key, uint64_t count)
{
	json_begin_value(out, key);
	buffer_printf(out, "%" PRIu64, count);
}

void
json_add_fraction(struct buffer *out, const char *key, double fraction)
{
	json_begin_value(out, key);
	buffer_printf(out, "%.6f", fraction);
}

void
json_add_boolean(struct buffer *out, const char *key, bool value)
{
	json_begin_value(out, key);
	buffer_put_string(out, value ? "true" : "false");
}
