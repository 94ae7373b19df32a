#include "base/error.h"

#define FORMAT_ARGUMENTS(arena, format)                                                            \
	({                                                                                         \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		const char *formatted = arena_vprintf(arena, format, args);                        \
		va_end(args);                                                                      \
		formatted;                                                                         \
	})

struct error *
error_new(struct arena *arena, enum error_code code, const char *format, ...)
{
	struct error *error = arena_new(arena, struct error);
	error->code = code;
	error->message = FORMAT_ARGUMENTS(arena, format);
	return error;
}

struct error *
error_os(struct arena *arena, int os_error, const char *format, ...)
{
	char scratch[128];
	const char *cause = os_error == EBADMSG ? "the data is damaged"
						: strerror_r(os_error, scratch, sizeof(scratch));
	struct error *error =
		error_new(arena, ERROR_SERVER, "%s: %s", FORMAT_ARGUMENTS(arena, format), cause);
	error->os_error = os_error;
	return error;
}

struct error *
error_prefix(struct arena *arena, struct error *error, const char *format, ...)
{
	error->message =
		arena_printf(arena, "%s: %s", FORMAT_ARGUMENTS(arena, format), error->message);
	return error;
}

static const char *
copy_optional(struct arena *arena, const char *text)
{
	return text ? arena_strdup(arena, text) : NULL;
}

struct error *
error_copy(struct arena *arena, const struct error *error)
{
	if (error == NULL)
		return NULL;
	struct error *copy = arena_new(arena, struct error);
	*copy = *error;
	copy->message = arena_strdup(arena, error->message);
	copy->write_type = copy_optional(arena, error->write_type);
	copy->keyspace = copy_optional(arena, error->keyspace);
	copy->name = copy_optional(arena, error->name);
	copy->statement_id = arena_copy(arena, error->statement_id);
	copy->failures = arena_array(arena, struct replica_failure, error->failure_count);
	for (size_t i = 0; i < error->failure_count; i++) {
		copy->failures[i].address = arena_copy(arena, error->failures[i].address);
		copy->failures[i].reason = error->failures[i].reason;
	}
	copy->argument_types = arena_array(arena, const char *, error->argument_count);
	for (size_t i = 0; i < error->argument_count; i++)
		copy->argument_types[i] = arena_strdup(arena, error->argument_types[i]);
	return copy;
}
