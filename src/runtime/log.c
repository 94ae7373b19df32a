#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "runtime/log_format.h"
#include "runtime/scheduler.h"

enum {
	TEXT_BYTES_MAX = 2048
};

static enum log_format log_format;

void
log_set_format(enum log_format format)
{
	log_format = format;
}

/* C0, DEL, or the first byte of a C1 control. */
static bool
is_control(const uint8_t *at)
{
	return at[0] < ' ' || at[0] == 0x7f || (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0);
}

/* Users' text must not be able to forge a line or a field, spoil JSON, or drive a terminal. */
static void
put_escaped(struct buffer *line, const char *text, bool is_quoted)
{
	size_t end = line->len + TEXT_BYTES_MAX - sizeof("\\\\x00");
	struct slice rest = slice_of_string(text);
	size_t valid = 0;
	for (; rest.len > 0; rest = slice_skip(rest, 1)) {
		uint8_t byte = rest.ptr[0];
		if (line->len >= end && (valid == 0 || (byte & 0xc0) != 0x80))
			break;
		valid = valid ?: utf8_prefix(rest, TEXT_BYTES_MAX).len;
		if (valid == 0 || is_control(rest.ptr)) {
			buffer_printf(line, "%sx%02x", is_quoted ? "\\\\" : "\\", byte);
			valid = 0;
			continue;
		}
		if (is_quoted && (byte == '"' || byte == '\\'))
			buffer_put_u8(line, '\\');
		buffer_put_u8(line, byte);
		valid--;
	}
}

static void
put_field(struct buffer *line, const struct log_field *field)
{
	buffer_printf(line, log_format == LOG_FORMAT_JSON ? ",\"%s\":" : " %s=", field->name);
	if (field->text == NULL) {
		buffer_printf(line, "%" PRIu64, field->number);
		return;
	}
	buffer_put_u8(line, '"');
	put_escaped(line, field->text, true);
	buffer_put_u8(line, '"');
}

void
log_print(int64_t wall_us, enum log_level level, const char *source, const char *line)
{
	static const char *const level_names[] = {"DEBUG", "INFO", "WARN", "ERROR"};
	time_t seconds = wall_us / 1000000;
	int milliseconds = (int)(wall_us / 1000 % 1000);
	struct tm time;
	char stamp[32];
	(void)strftime(stamp, sizeof(stamp), "%FT%T", gmtime_r(&seconds, &time));
	if (log_format == LOG_FORMAT_JSON)
		(void)fprintf(stderr, "{\"time\":\"%s.%03dZ\",\"level\":\"%s\"%s}\n", stamp,
			      milliseconds, level_names[level], line);
	else
		(void)fprintf(stderr, "%s.%03dZ %-5s %s%s\n", stamp, milliseconds,
			      level_names[level], source, line);
}

static bool
is_wanted(enum log_level level)
{
	return level >= (this_core() != NULL ? this_core()->log_level : LOG_LEVEL_INFO);
}

void
log_with_fields(enum log_level level, const char *message, const struct log_field *fields,
		size_t count)
{
	if (!is_wanted(level))
		return;
	struct core *core = this_core();
	SCOPED(buffer_free) struct buffer line = {0};
	if (log_format == LOG_FORMAT_PLAIN) {
		put_escaped(&line, message, false);
	} else {
		if (core != NULL)
			put_field(&line, &(struct log_field){"shard", NULL, core->view.index});
		put_field(&line, &(struct log_field){"message", message});
	}
	for (size_t index = 0; index < count; index++)
		put_field(&line, &fields[index]);
	if (core != NULL)
		core->backend->log(core, level, buffer_string(&line));
	else
		log_print((int64_t)time(NULL) * 1000000, level, "", buffer_string(&line));
}

void
log_write(enum log_level level, const char *format, ...)
{
	if (!is_wanted(level))
		return;
	char text[TEXT_BYTES_MAX];
	va_list args;
	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	log_with_fields(level, text, NULL, 0);
}
