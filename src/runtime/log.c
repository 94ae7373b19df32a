#include <stdio.h>
#include <time.h>

#include "runtime/scheduler.h"

enum {
	LINE_BYTES_MAX = 2048
};

/** Messages quote users' text, which must not be able to forge a line or drive a terminal. */
static void
escape(const char *text, char line[LINE_BYTES_MAX])
{
	size_t length = 0;
	for (; *text != '\0' && length + sizeof("\\x00") <= LINE_BYTES_MAX; text++) {
		uint8_t byte = (uint8_t)*text;
		if (byte < ' ' || byte == 0x7f)
			length += (size_t)snprintf(line + length, sizeof("\\x00"), "\\x%02x", byte);
		else
			line[length++] = *text;
	}
	line[length] = '\0';
}

void
log_print(int64_t wall_us, enum log_level level, const char *source, const char *line)
{
	static const char *const level_names[] = {"DEBUG", "INFO", "WARN", "ERROR"};
	time_t seconds = wall_us / 1000000;
	struct tm time;
	char stamp[32];
	(void)strftime(stamp, sizeof(stamp), "%FT%T", gmtime_r(&seconds, &time));
	(void)fprintf(stderr, "%s.%03dZ %-5s %s%s\n", stamp, (int)(wall_us / 1000 % 1000),
		      level_names[level], source, line);
}

void
log_write(enum log_level level, const char *format, ...)
{
	struct core *core = this_core();
	if (level < (core != NULL ? core->log_level : LOG_LEVEL_INFO))
		return;
	char text[LINE_BYTES_MAX];
	char line[LINE_BYTES_MAX];
	va_list args;
	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	escape(text, line);
	if (core != NULL)
		core->backend->log(core, level, line);
	else
		log_print((int64_t)time(NULL) * 1000000, level, "", line);
}
