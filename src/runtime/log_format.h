/* log_format.h: plain or JSON lines, and lines with named fields. */
#pragma once
#include "base/log.h"

enum log_format {
	LOG_FORMAT_PLAIN,
	LOG_FORMAT_JSON,
};

/** For the whole process, whose standard error is one. Call it before any thread starts. */
void log_set_format(enum log_format format);

struct log_field {
	const char *name;
	const char *text; /* NULL if it is the number. */
	uint64_t number;
};

/** As log_write(). The fields follow as name="text", or are members of the JSON object. */
void log_with_fields(enum log_level level, const char *message, const struct log_field *fields,
		     size_t count);
