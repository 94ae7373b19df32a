#include "http/data/errors.h"

#include "base/utf8.h"
#include "http/json_writer.h"
#include "runtime/random.h"
#include "types/json.h"

enum {
	QUOTED_BYTES_MAX = 200
};

struct description {
	const char *code;
	const char *scope;
	const char *title;
	bool is_servers;
};

static const struct description descriptions[] = {
#define X(code, scope, title) {#code, scope, title},
	DATA_ERRORS(X)
#undef X
};

struct error *
data_error(struct arena *arena, enum data_error_code code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct error *error = error_invalid(arena, "%s", arena_vprintf(arena, format, arguments));
	va_end(arguments);
	error->name = descriptions[code].code;
	return error;
}

bool
data_error_is(const struct error *error, enum data_error_code code)
{
	return error->code == ERROR_INVALID && error->name != NULL &&
	       strcmp(error->name, descriptions[code].code) == 0;
}

const char *
data_quote(struct arena *arena, struct slice text)
{
	struct buffer out = buffer_in(arena);
	struct slice shown = utf8_prefix(text, QUOTED_BYTES_MAX);
	json_put_string(&out, shown);
	if (shown.len < text.len)
		buffer_put_string(&out, "...");
	return buffer_string(&out);
}

static struct description
of_database(const char *code, const char *title)
{
	return (struct description){code, "DATABASE", title, true};
}

static struct description
describe(const struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(descriptions); i++)
		if (data_error_is(error, (enum data_error_code)i))
			return descriptions[i];
	switch (error->code) {
	case ERROR_BAD_CREDENTIALS:
		return descriptions[DATA_UNAUTHENTICATED_REQUEST];
	case ERROR_UNAUTHORIZED:
		return descriptions[DATA_UNAUTHORIZED_ACCESS];
	case ERROR_INVALID:
	case ERROR_CONFIG:
	case ERROR_SYNTAX:
	case ERROR_ALREADY_EXISTS:
		return (struct description){"INVALID_DATABASE_QUERY", "DATABASE",
					    "The database refused the command"};
	case ERROR_UNAVAILABLE:
	case ERROR_OVERLOADED:
	case ERROR_BOOTSTRAPPING:
		return of_database("UNAVAILABLE_DATABASE", "The database is unavailable");
	case ERROR_READ_TIMEOUT:
		return of_database("TIMEOUT_READING_DATA", "A read timed out");
	case ERROR_WRITE_TIMEOUT:
	case ERROR_CAS_WRITE_UNKNOWN:
		return of_database("TIMEOUT_WRITING_DATA", "A write may or may not have applied");
	case ERROR_READ_FAILURE:
		return of_database("FAILED_READ_REQUEST", "A read failed");
	case ERROR_WRITE_FAILURE:
		return of_database("FAILED_WRITE_REQUEST", "A write failed, and may have applied");
	case ERROR_TRUNCATE:
		return of_database("FAILED_TRUNCATION", "A truncation failed");
	default:
		return (struct description){"UNEXPECTED_SERVER_ERROR", "", "The server failed",
					    true};
	}
}

void
data_error_put(struct buffer *out, const struct error *error)
{
	struct description description = describe(error);
	json_add_string(out, "id", uuid_format(random_uuid()).text);
	json_add_string(out, "family", description.is_servers ? "SERVER" : "REQUEST");
	json_add_string(out, "scope", description.scope);
	json_add_string(out, "errorCode", description.code);
	json_add_string(out, "title", description.title);
	json_add_string(out, "message", error->message);
}
