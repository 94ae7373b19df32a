/* error.h: a fallible function returns one of these, or NULL on success. */
#pragma once
#include <errno.h>

#include "base/arena.h"

/** The native protocol's codes. */
enum error_code {
	ERROR_SERVER = 0x0000,
	ERROR_PROTOCOL = 0x000A,
	ERROR_BAD_CREDENTIALS = 0x0100,
	ERROR_UNAVAILABLE = 0x1000,
	ERROR_OVERLOADED = 0x1001,
	ERROR_BOOTSTRAPPING = 0x1002,
	ERROR_TRUNCATE = 0x1003,
	ERROR_WRITE_TIMEOUT = 0x1100,
	ERROR_READ_TIMEOUT = 0x1200,
	ERROR_READ_FAILURE = 0x1300,
	ERROR_FUNCTION_FAILURE = 0x1400,
	ERROR_WRITE_FAILURE = 0x1500,
	ERROR_CAS_WRITE_UNKNOWN = 0x1700,
	ERROR_SYNTAX = 0x2000,
	ERROR_UNAUTHORIZED = 0x2100,
	ERROR_INVALID = 0x2200,
	ERROR_CONFIG = 0x2300,
	ERROR_ALREADY_EXISTS = 0x2400,
	ERROR_UNPREPARED = 0x2500,
};

struct replica_failure {
	struct slice address; /* 4 or 16 bytes. */
	uint16_t reason;
};

/** Lives in an arena, so nobody frees it. Copy it out before that arena is reset. */
struct error {
	enum error_code code;
	const char *message;
	int os_error; /* The errno behind it, or 0. */

	/* Unavailable, timeouts and failures. */
	uint16_t consistency;
	int32_t received; /* For Unavailable, the replicas alive. */
	int32_t required;
	bool data_present;
	const char *write_type;
	uint16_t contentions;
	struct replica_failure *failures;
	size_t failure_count;

	/* Already exists and function failure. */
	const char *keyspace;
	const char *name;
	const char **argument_types;
	size_t argument_count;

	struct slice statement_id; /* Unprepared. */
};

#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *try_error_ = (call);                                                 \
		if (unlikely(try_error_ != NULL))                                                  \
			return try_error_;                                                         \
	} while (0)

#define MAKES_ERROR MUST_USE __attribute__((returns_nonnull, cold))

MAKES_ERROR PRINTF(3, 4) struct error *error_new(struct arena *arena, enum error_code code,
						 const char *format, ...);
/** A server error for errno @os_error: the formatted text, a colon and the system's words. */
MAKES_ERROR PRINTF(3, 4) struct error *error_os(struct arena *arena, int os_error,
						const char *format, ...);
/** Put the formatted text and a colon before @error's message, and return it. */
MAKES_ERROR PRINTF(3, 4) struct error *error_prefix(struct arena *arena, struct error *error,
						    const char *format, ...);
/** A deep copy; NULL stays NULL. */
MUST_USE struct error *error_copy(struct arena *arena, const struct error *error);

#define error_invalid(arena, ...) error_new(arena, ERROR_INVALID, __VA_ARGS__)
/** For damaged stored data. Name the file. */
#define error_corrupt(arena, ...) error_os(arena, EBADMSG, __VA_ARGS__)
