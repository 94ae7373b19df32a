#include "cli/admin/arguments.h"

#include <ctype.h>
#include <stdio.h>

#include "cli/admin/http_client.h"
#include "cli/settings/quantity.h"

static const struct admin_option common_options[] = {
	{"host", "h", "HOST"}, {"port", "p", "PORT"}, {"json"}, {"help"}, {0},
};

struct named_value {
	const char *name;
	const char *value;
};

typedef VEC(struct named_value) value_vec;

struct command_line {
	struct arena *arena;
	const struct admin_verb *verb;
	char **next;
	char **end;
	value_vec common;
	value_vec values;
	VEC(const char *) words;
};

static const char *
usage_of(struct arena *arena, const struct admin_verb *verb)
{
	return arena_printf(arena, "usage: manto [-h HOST[:PORT]] [-p PORT] %s [--json]%s%s%s",
			    verb->name, verb->options ? " [OPTION]..." : "",
			    verb->arguments ? " " : "", verb->arguments ?: "");
}

void
admin_print_help(struct arena *arena, const struct admin_verb *verb)
{
	printf("%s\n\n  %s\n%s", usage_of(arena, verb), verb->help, verb->options ? "\n" : "");
	for (const struct admin_option *option = verb->options; option && option->name; option++)
		printf("  %-36s %s\n",
		       arena_printf(arena, "%s--%s %s",
				    option->alias ? arena_printf(arena, "-%s, ", option->alias)
						  : "",
				    option->name, option->value ?: ""),
		       option->help);
}

static struct error *
misuse(const struct command_line *line, const char *complaint)
{
	return error_invalid(line->arena, "%s\n%s", complaint, usage_of(line->arena, line->verb));
}

static struct named_value *
find_value(const value_vec *values, const char *name)
{
	vec_for_each(item, values) {
		if (strcmp(item->name, name) == 0)
			return item;
	}
	return NULL;
}

static void
add_value(struct arena *arena, value_vec *values, const char *name, const char *value)
{
	struct named_value *earlier = find_value(values, name);
	if (earlier != NULL)
		earlier->value = arena_printf(arena, "%s,%s", earlier->value, value);
	else
		vec_push(arena, values, (struct named_value){name, value});
}

static const struct admin_option *
find_option(const struct admin_option *option, const char *spelling)
{
	bool is_long = spelling[1] == '-';
	for (; option != NULL && option->name != NULL; option++) {
		const char *name = is_long ? option->name : option->alias;
		if (name != NULL && strcmp(name, spelling + 1 + is_long) == 0)
			return option;
	}
	return NULL;
}

static struct error *
read_option(struct command_line *line, const char *word)
{
	struct arena *arena = line->arena;
	const char *equals = strchr(word, '=');
	const char *spelling = arena_string(arena, slice_of(word, strcspn(word, "=")));
	const struct admin_option *common = find_option(common_options, spelling);
	const struct admin_option *option = common ?: find_option(line->verb->options, spelling);
	if (option == NULL || (option->value == NULL && equals != NULL))
		return misuse(line, arena_printf(arena, "cannot use %s%s", spelling,
						 equals ? "=..." : ""));
	const char *value = equals != NULL ? equals + 1 : "true";
	if (option->value != NULL && equals == NULL) {
		if (line->next == line->end)
			return misuse(line, arena_printf(arena, "%s needs a value", word));
		value = *line->next++;
	}
	value_vec *values = common ? &line->common : &line->values;
	struct named_value *earlier = find_value(values, option->name);
	if (earlier != NULL && (common != NULL || option->value == NULL))
		earlier->value = value;
	else
		add_value(arena, values, option->name, value);
	return NULL;
}

static struct error *
name_words(struct command_line *line)
{
	admin_parameter_vec parameters = admin_parameters(line->arena, line->verb);
	size_t count = line->words.count;
	if (count < parameters.count && parameters.items[count].is_required)
		return misuse(line, "too few arguments");
	if (count > parameters.count &&
	    (parameters.count == 0 || !parameters.items[parameters.count - 1].repeats))
		return misuse(line, "too many arguments");
	for (size_t index = 0; index < count; index++)
		add_value(line->arena, &line->values,
			  parameters.items[MIN(index, parameters.count - 1)].name,
			  line->words.items[index]);
	return NULL;
}

static struct error *
read_common_options(const struct command_line *line, struct admin_arguments *read)
{
	const struct named_value *host = find_value(&line->common, "host");
	const struct named_value *port = find_value(&line->common, "port");
	uint64_t number = HTTP_DEFAULT_PORT;
	if (port && (!quantity_parse(QUANTITY_COUNT, port->value, &number) || number > UINT16_MAX))
		return error_invalid(line->arena, "'%s' is not a port", port->value);
	*read = (struct admin_arguments){
		.host = host ? host->value : "127.0.0.1",
		.port = (uint16_t)number,
		.wants_json = find_value(&line->common, "json") != NULL,
		.wants_help = find_value(&line->common, "help") != NULL,
	};
	return NULL;
}

struct error *
admin_arguments_read(struct arena *arena, const struct admin_verb *verb, int argc, char **argv,
		     struct admin_arguments *read)
{
	struct command_line line = {arena, verb, argv + 1, argv + argc};
	for (bool takes_options = true; line.next < line.end;) {
		const char *word = *line.next++;
		if (!takes_options || word[0] != '-' || word[1] == '\0' ||
		    isdigit((uint8_t)word[1]))
			vec_push(arena, &line.words, word);
		else if (strcmp(word, "--") == 0)
			takes_options = false;
		else
			TRY(read_option(&line, word));
	}
	TRY(read_common_options(&line, read));
	if (read->wants_help)
		return NULL;
	TRY(name_words(&line));
	struct buffer query = buffer_in(arena);
	vec_for_each(item, &line.values) {
		buffer_printf(&query, "%s=", item->name);
		url_put_escaped(&query, item->value);
		buffer_put_u8(&query, '&');
	}
	read->query = buffer_string(&query);
	return NULL;
}
