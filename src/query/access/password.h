/* password.h: bcrypt, on a thread apart, and in the form that Cassandra stores. */
#pragma once
#include "base/error.h"

enum {
	/** bcrypt reads no more of a password than this. */
	PASSWORD_BYTES_USED = 72,
	/** Each step doubles the time that one login keeps all others waiting. */
	PASSWORD_COST_MAX = 14,
};

struct password_hash {
	char text[61];
};

/** With a new salt. Yields. */
struct password_hash password_hash(struct slice password);
/** Takes the time of a usual hash also if @hash is empty. Yields. */
bool password_matches(struct slice password, const struct password_hash *hash);
/** For HASHED PASSWORD. The error does not quote @text. */
MUST_USE struct error *password_parse_hash(struct arena *arena, const char *text,
					   struct password_hash *hash);
