#include "http/admin.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

const char *
node_mode_name(enum node_mode mode)
{
	static const char *const names[] = {"starting", "joining", "normal", "leaving",
					    "draining", "drained", "removed"};
	return names[mode];
}

const char *
admin_argument(const struct admin_call *call, const char *name)
{
	return http_query_parameter(call->exchange, name);
}

bool
admin_flag(const struct admin_call *call, const char *name)
{
	return strcmp(admin_argument(call, name) ?: "", "true") == 0;
}

struct error *
admin_number(const struct admin_call *call, const char *name, uint64_t min, uint64_t max,
	     uint64_t *value)
{
	const char *text = admin_argument(call, name);
	if (text == NULL)
		return NULL;
	char *end;
	*value = strtoull(text, &end, 10);
	if (isdigit((uint8_t)text[0]) && *end == '\0' && *value >= min && *value <= max)
		return NULL;
	return error_invalid(call->arena,
			     "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			     name, min, max, text);
}

void
admin_step(struct admin_call *call, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(call->step, sizeof(call->step), format, args);
	va_end(args);
}

const struct admin_verb *
admin_find_verb(const char *name)
{
	const struct admin_verb *const *verb = admin_verbs;
	while (*verb != NULL && strcmp((*verb)->name, name) != 0)
		verb++;
	return *verb;
}

admin_parameter_vec
admin_parameters(struct arena *arena, const struct admin_verb *verb)
{
	admin_parameter_vec parameters = {0};
	char *rest = verb->arguments != NULL ? arena_strdup(arena, verb->arguments) : NULL;
	bool is_required = true;
	for (const char *word; (word = strsep(&rest, " ")) != NULL;) {
		is_required &= word[0] != '[';
		bool repeats = strstr(word, "...") != NULL;
		word += strspn(word, "[");
		char *name = arena_printf(arena, "%.*s%s", (int)strcspn(word, "]."), word,
					  repeats ? "s" : "");
		for (char *at = name; *at != '\0'; at++)
			*at = (char)tolower(*at);
		vec_push(arena, &parameters, (struct admin_parameter){name, is_required, repeats});
	}
	return parameters;
}

static bool
is_named(const admin_parameter_vec *parameters, const char *name)
{
	vec_for_each(parameter, parameters) {
		if (strcmp(parameter->name, name) == 0)
			return true;
	}
	return false;
}

static struct error *
check_given(const struct admin_call *call, const admin_parameter_vec *parameters, const char *name)
{
	const struct admin_option *option = call->verb->options;
	while (option != NULL && option->name != NULL && strcmp(option->name, name) != 0)
		option++;
	bool is_option = option != NULL && option->name != NULL;
	if (!is_option && !is_named(parameters, name) && strcmp(name, "job") != 0)
		return error_invalid(call->arena, "%s takes no '%s'", call->verb->name, name);
	const char *value = admin_argument(call, name);
	if (value == NULL)
		return error_invalid(call->arena, "%s needs a value", name);
	if (is_option && option->value == NULL && strcmp(value, "true") != 0 &&
	    strcmp(value, "false") != 0)
		return error_invalid(call->arena, "%s must be true or false, not '%s'", name,
				     value);
	return NULL;
}

struct error *
admin_check_arguments(const struct admin_call *call)
{
	const struct admin_verb *verb = call->verb;
	admin_parameter_vec parameters = admin_parameters(call->arena, verb);
	vec_for_each(parameter, &parameters) {
		if (parameter->is_required && admin_argument(call, parameter->name) == NULL)
			return error_invalid(call->arena, "%s needs the argument %s", verb->name,
					     parameter->name);
	}
	/* The routes of the tools and the console, which are not listed, declare no arguments. */
	if (!verb->changes || admin_find_verb(verb->name) == NULL)
		return NULL;
	const char *name;
	for (size_t index = 0; (name = http_query_name(call->exchange, index)) != NULL; index++)
		TRY(check_given(call, &parameters, name));
	return NULL;
}
