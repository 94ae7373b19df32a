/* arguments.h: an admin verb's command line, whose options nodetool spells as -pr or --name. */
#pragma once
#include "http/admin.h"

struct admin_arguments {
	const char *host;
	uint16_t port;
	bool wants_json;
	bool wants_help;
	const char *query; /* Escaped, and each part ends with '&'. */
};

/** @argv[0] is the verb. */
MUST_USE struct error *admin_arguments_read(struct arena *arena, const struct admin_verb *verb,
					    int argc, char **argv, struct admin_arguments *read);
void admin_print_help(struct arena *arena, const struct admin_verb *verb);
