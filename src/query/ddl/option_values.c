#include "query/ddl/option_values.h"

#include "cql/lexer.h"
#include "types/number.h"
#include "types/scanner.h"

bool
text_to_integer_within(const char *text, int64_t min, int64_t max, int64_t *value)
{
	return text_to_integer(slice_of_string(text), value) && *value >= min && *value <= max;
}

const char *
number_text(struct arena *arena, double number)
{
	struct buffer text = buffer_in(arena);
	real_put_text(&text, number, false);
	return buffer_string(&text);
}

const char *
class_in_package(struct arena *arena, const char *package, const char *name)
{
	return strchr(name, '.') ? name : arena_printf(arena, "%s%s", package, name);
}

const struct ast_option *
option_find(const ast_options *given, const char *name)
{
	vec_for_each(option, given)
		if (strcmp(option->name, name) == 0)
			return option;
	return NULL;
}

struct error *
option_string(struct arena *arena, const struct ast_option *option, const char **value)
{
	*value = option->value;
	if (option->value)
		return NULL;
	return error_new(arena, ERROR_SYNTAX,
			 "Invalid value for property '%s'. It should be a string", option->name);
}

struct error *
option_boolean(struct arena *arena, const struct ast_option *option, bool *value)
{
	const char *text;
	TRY(option_string(arena, option, &text));
	*value = word_is_among(text, "true yes 1");
	if (*value || word_is_among(text, "false no 0"))
		return NULL;
	return error_new(arena, ERROR_SYNTAX,
			 "Invalid boolean value %s for '%s': use true or false", text,
			 option->name);
}

struct error *
option_integer(struct arena *arena, const struct ast_option *option, int32_t *value)
{
	const char *text;
	int64_t number;
	TRY(option_string(arena, option, &text));
	if (!text_to_integer_within(text, INT32_MIN, INT32_MAX, &number))
		return error_new(arena, ERROR_SYNTAX, "Invalid integer value %s for '%s'", text,
				 option->name);
	*value = (int32_t)number;
	return NULL;
}

struct error *
option_number(struct arena *arena, const struct ast_option *option, double *value)
{
	const char *text;
	TRY(option_string(arena, option, &text));
	if (text_to_number(text, value))
		return NULL;
	return error_new(arena, ERROR_SYNTAX, "Invalid double value %s for '%s'", text,
			 option->name);
}

struct error *
option_require_map(struct arena *arena, const struct ast_option *option)
{
	if (option->value == NULL)
		return NULL;
	return error_new(arena, ERROR_SYNTAX,
			 "Invalid value for property '%s'. It should be a map.", option->name);
}

struct error *
option_unknown(struct arena *arena, const struct ast_option *option)
{
	bool removed = word_is_among(option->name, "read_repair_chance dclocal_read_repair_chance");
	return error_new(arena, ERROR_SYNTAX, "Unknown property '%s'%s", option->name,
			 removed ? ": Cassandra 4.0 removed it, so leave it out" : "");
}

const char *
option_entry(const struct ast_option *option, const char *key)
{
	vec_for_each(entry, &option->entries)
		if (strcmp(entry->key, key) == 0)
			return entry->value;
	return NULL;
}

const struct entry_rule *
entry_rule_find(const struct entry_rule *rules, const char *key)
{
	for (; rules && rules->key; rules++)
		if (strcmp(rules->key, key) == 0)
			return rules;
	return NULL;
}

/** What @value should have been, or NULL if it is of the rule's form. */
static const char *
wanted_form(struct arena *arena, const struct entry_rule *rule, const char *value, double *number)
{
	int64_t integer;
	switch (rule->form) {
	case ENTRY_INTEGER:
		if (!text_to_integer_within(value, INT64_MIN, INT64_MAX, &integer))
			return "an integer";
		*number = (double)integer;
		return NULL;
	case ENTRY_NUMBER:
		return text_to_number(value, number) ? NULL : "a number";
	case ENTRY_BYTES:
		return text_to_bytes(value, number) ? NULL : "a size in bytes, such as 100MiB";
	case ENTRY_BOOLEAN:
		return word_is_among(value, "true false") ? NULL : "either 'true' or 'false'";
	case ENTRY_WORD:
	case ENTRY_EXACT_WORD:
		if (word_is_among(value, rule->words) &&
		    (rule->form == ENTRY_WORD || strstr(rule->words, value)))
			return NULL;
		return arena_printf(arena, "one of %s", rule->words);
	case ENTRY_UNCHECKED:
		return NULL;
	}
	UNREACHABLE();
}

struct error *
entry_rule_check(struct arena *arena, const struct entry_rule *rule, const char *value)
{
	double number = rule->min;
	const char *wanted = wanted_form(arena, rule, value, &number);
	if (wanted == NULL && number < rule->min)
		wanted = arena_printf(arena, "at least %.0f", rule->min);
	if (wanted == NULL && number > rule->max)
		wanted = arena_printf(arena, "at most %.0f", rule->max);
	if (wanted == NULL)
		return NULL;
	return error_config(arena, "Invalid value '%s' for sub-option '%s': it must be %s", value,
			    rule->key, wanted);
}
