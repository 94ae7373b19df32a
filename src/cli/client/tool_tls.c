#include "cli/client/tool_tls.h"

#include <ctype.h>
#include <strings.h>

#include "runtime/host.h"

enum tls_option {
	OPTION_CA,
	OPTION_CERT,
	OPTION_KEY,
	OPTION_ON, /* The switches begin here. */
	OPTION_NO_VERIFY,
	OPTION_COUNT,
};

static const char *const option_names[OPTION_COUNT] = {"tls-ca", "tls-cert", "tls-key", "tls",
						       "tls-no-verify"};

/* NULL if it is unset or empty. */
static const char *
variable(struct arena *arena, const char *prefix, const char *option)
{
	char *name = arena_printf(arena, "MANTO_%s%s", prefix, option);
	for (char *at = name; *at != '\0'; at++)
		*at = (char)(*at == '-' ? '_' : toupper(*at));
	const char *value = getenv(name);
	return value != NULL && *value != '\0' ? value : NULL;
}

/* OPTION_COUNT for any other word. */
static enum tls_option
find_option(const char *word, const char *prefix)
{
	if (strncmp(word, "--", 2) != 0 || strncmp(word + 2, prefix, strlen(prefix)) != 0)
		return OPTION_COUNT;
	word += 2 + strlen(prefix);
	struct slice name = slice_of(word, strcspn(word, "="));
	enum tls_option option = 0;
	while (option < OPTION_COUNT && !slice_equal(name, slice_of_string(option_names[option])))
		option++;
	return option;
}

bool
tool_tls_takes_value(const char *word)
{
	return find_option(word, "") < OPTION_ON && strchr(word, '=') == NULL;
}

static struct error *
take_flags(struct arena *arena, int *argc, char **argv, const char *prefix, const char **values)
{
	int kept = 1;
	bool are_options = true;
	for (int at = 1; at < *argc; at++) {
		are_options &= strcmp(argv[at], "--") != 0;
		enum tls_option option = are_options ? find_option(argv[at], prefix) : OPTION_COUNT;
		const char *equals = strchr(argv[at], '=');
		if (option == OPTION_COUNT)
			argv[kept++] = argv[at];
		else if (equals != NULL)
			values[option] = equals + 1;
		else if (option >= OPTION_ON)
			values[option] = "true";
		else if (at + 1 < *argc)
			values[option] = argv[++at];
		else
			return error_invalid(arena, "%s needs a file", argv[at]);
	}
	argv[kept] = NULL;
	*argc = kept;
	return NULL;
}

/* Leaves *@value as it is if @text is NULL. */
static struct error *
read_switch(struct arena *arena, const char *name, const char *text, bool *value)
{
	if (text == NULL)
		return NULL;
	*value = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
	if (*value || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0)
		return NULL;
	return error_invalid(arena, "--%s: '%s' is neither true nor false", name, text);
}

struct error *
tool_tls_take(struct arena *arena, int *argc, char **argv, const char *prefix, struct tls **tls)
{
	*tls = NULL;
	const char *values[OPTION_COUNT];
	for (enum tls_option option = 0; option < OPTION_COUNT; option++)
		values[option] = variable(arena, prefix, option_names[option]);
	TRY(take_flags(arena, argc, argv, prefix, values));
	bool is_trusting = false;
	TRY(read_switch(arena, "tls-no-verify", values[OPTION_NO_VERIFY], &is_trusting));
	bool is_on = is_trusting || values[OPTION_CA] || values[OPTION_CERT] || values[OPTION_KEY];
	TRY(read_switch(arena, "tls", values[OPTION_ON], &is_on));
	if (!is_on)
		return NULL;
	if (values[OPTION_KEY] != NULL && values[OPTION_CERT] == NULL)
		return error_invalid(arena, "--%stls-key needs --%stls-cert", prefix, prefix);
	struct tls_options options = {
		.certificate = values[OPTION_CERT],
		.key = values[OPTION_KEY],
		.key_password = variable(arena, prefix, "tls-key-password"),
		.authorities = values[OPTION_CA],
		.checks_peer = !is_trusting,
		.checks_address = !is_trusting,
	};
	return tls_open(arena, &options, tls);
}

void
tool_tls_release(struct tls **tls)
{
	tls_close(*tls);
}

struct error *
tool_resolve(struct arena *arena, struct tls *tls, const char *host, uint16_t default_port,
	     struct address *address)
{
	if (address_parse(slice_of_string(host), default_port, address))
		return NULL;
	TRY(host_resolve(arena, host, default_port, address));
	if (tls != NULL)
		tls_expect_name(tls, *address,
				arena_string(arena, slice_of(host, strcspn(host, ":"))));
	return NULL;
}
