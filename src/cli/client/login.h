/* login.h: the name and password that a tool gives a server. */
#pragma once
#include "base/error.h"

/** For a tool's --help. */
#define LOGIN_USAGE                                                                                \
	"  -u, --username NAME       the role to log in as (MANTO_USERNAME)\n"                     \
	"  -pw, --password TEXT      its password (MANTO_PASSWORD), or else it is asked for\n"     \
	"  -pwf, --password-file FILE\n"                                                           \
	"                            lines of a name, a space and its password\n"

/** Zeroed, there is no login. */
struct login {
	const char *user;
	const char *password;
	const char *password_file;
};

/**
 * Take the options of LOGIN_USAGE out of @argv, and find the password. With a @prefix such as
 * "from-" they are --from-username and so on, and MANTO_FROM_USERNAME. Blocks.
 */
MUST_USE struct error *login_take(struct arena *arena, int *argc, char **argv, const char *prefix,
				  struct login *login);
/** Whether @word is one of those options, and the next word is its value. */
bool login_takes_value(const char *word);
