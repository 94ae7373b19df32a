#include "cli/client/login.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

static const struct login_option {
	const char *name;
	const char *alias;
	size_t field;
} options[] = {
	{"username", "-u", offsetof(struct login, user)},
	{"password", "-pw", offsetof(struct login, password)},
	{"password-file", "-pwf", offsetof(struct login, password_file)},
};

static const struct login_option *
find_option(struct arena *arena, const char *word, const char *prefix)
{
	const char *spelling = arena_string(arena, slice_of(word, strcspn(word, "=")));
	for (const struct login_option *option = options; option < options + ARRAY_SIZE(options);
	     option++)
		if (strcmp(spelling, arena_printf(arena, "--%s%s", prefix, option->name)) == 0 ||
		    (prefix[0] == '\0' && strcmp(spelling, option->alias) == 0))
			return option;
	return NULL;
}

bool
login_takes_value(const char *word)
{
	SCOPED(arena_free) struct arena arena = {0};
	return strchr(word, '=') == NULL && find_option(&arena, word, "") != NULL;
}

static struct error *
take_options(struct arena *arena, int *argc, char **argv, const char *prefix, struct login *login)
{
	int kept = 1;
	bool takes_options = true;
	for (int at = 1; at < *argc; at++) {
		takes_options &= strcmp(argv[at], "--") != 0;
		const struct login_option *option =
			takes_options ? find_option(arena, argv[at], prefix) : NULL;
		if (option == NULL) {
			argv[kept++] = argv[at];
			continue;
		}
		char *value = strchr(argv[at], '=');
		if (value == NULL && at + 1 == *argc)
			return error_invalid(arena, "%s needs a value", argv[at]);
		value = value ? value + 1 : argv[++at];
		*(const char **)((char *)login + option->field) = arena_strdup(arena, value);
		/* Others on the machine can read a command line for as long as it runs. */
		if (option->field == offsetof(struct login, password))
			memset(value, '*', strlen(value));
	}
	argv[ *argc = kept] = NULL;
	return NULL;
}

static const char *
variable(struct arena *arena, const char *prefix, const char *name)
{
	char *full = arena_printf(arena, "MANTO_%s%s", prefix, name);
	for (char *at = full; *at != '\0'; at++)
		*at = (char)(*at == '-' ? '_' : toupper(*at));
	const char *value = getenv(full);
	return value != NULL && value[0] != '\0' ? value : NULL;
}

static struct error *
read_password_file(struct arena *arena, struct login *login)
{
	FILE *file = fopen(login->password_file, "re");
	if (file == NULL)
		return error_os(arena, errno, "cannot read %s", login->password_file);
	char *line = NULL;
	size_t capacity = 0, length = strlen(login->user);
	while (login->password == NULL && getline(&line, &capacity, file) >= 0) {
		char *text = line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
		text[strcspn(text, "\r\n")] = '\0';
		if (strncmp(text, login->user, length) == 0 && isblank((uint8_t)text[length]))
			login->password =
				arena_strdup(arena, text + length + strspn(text + length, " \t"));
	}
	free(line);
	fclose(file);
	if (login->password == NULL)
		return error_invalid(arena, "%s has no line with %s, a space and a password",
				     login->password_file, login->user);
	return NULL;
}

struct error *
login_take(struct arena *arena, int *argc, char **argv, const char *prefix, struct login *login)
{
	*login = (struct login){0};
	TRY(take_options(arena, argc, argv, prefix, login));
	login->user = login->user ?: variable(arena, prefix, "USERNAME");
	if (login->user == NULL)
		return login->password == NULL && login->password_file == NULL
			       ? NULL
			       : error_invalid(arena, "a password needs --%susername", prefix);
	if (login->password == NULL && login->password_file != NULL)
		TRY(read_password_file(arena, login));
	login->password = login->password ?: variable(arena, prefix, "PASSWORD");
	if (login->password == NULL && isatty(STDIN_FILENO))
		login->password = arena_strdup(
			arena, getpass(arena_printf(arena, "Password of %s: ", login->user)) ?: "");
	if (login->password == NULL)
		return error_invalid(arena, "%s needs a password: give --%spassword-file FILE",
				     login->user, prefix);
	return NULL;
}
