/* value.c: one setting's names, and its value to and from text. */
#include <ctype.h>
#include <strings.h>

#include "cli/settings/quantity.h"
#include "cli/settings/table.h"

const struct setting *
setting_named(const char *key)
{
	for (const struct setting *setting = setting_rows; setting->key != NULL; setting++)
		if (strcmp(setting->key, key) == 0)
			return setting;
	return NULL;
}

const char *
setting_flag(struct arena *arena, const struct setting *setting)
{
	char *flag = arena_strdup(arena, setting->short_flag ?: setting->key);
	for (char *at = flag; (at = strchr(at, '_')) != NULL;)
		*at = '-';
	return flag;
}

const char *
setting_variable(struct arena *arena, const struct setting *setting)
{
	char *name = arena_printf(arena, "MANTO_%s", setting->short_flag ?: setting->key);
	for (char *at = name; *at != '\0'; at++)
		*at = (char)toupper(*at);
	return name;
}

static enum quantity_kind
quantity_of(const struct setting *setting)
{
	if (setting->kind == SETTING_SIZE)
		return QUANTITY_BYTES;
	return setting->kind == SETTING_DURATION ? QUANTITY_MILLISECONDS : QUANTITY_COUNT;
}

/** Null past the last. */
static struct slice
choice_word(const struct setting *setting, uint64_t index)
{
	const char *word = setting->argument;
	for (; index > 0; index--) {
		word = strchr(word, '|');
		if (word++ == NULL)
			return SLICE_NULL;
	}
	return slice_of(word, strcspn(word, "|"));
}

static struct error *
parse_choice(struct arena *arena, const struct setting *setting, const char *text, uint64_t *index)
{
	for (*index = 0; !slice_is_null(choice_word(setting, *index)); ++*index) {
		if (slice_equal(choice_word(setting, *index), slice_of_string(text)))
			return NULL;
	}
	return error_new(arena, ERROR_CONFIG, "'%s' is not one of %s", text, setting->argument);
}

static struct error *
parse_switch(struct arena *arena, const char *text, bool *value)
{
	*value = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
	if (*value || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0)
		return NULL;
	return error_new(arena, ERROR_CONFIG, "'%s' is neither true nor false", text);
}

static struct error *
out_of_range(struct arena *arena, const struct setting *setting, const char *text)
{
	static const char *const nouns[] = {"a number", "a size with a unit", "a time with a unit"};
	enum quantity_kind kind = quantity_of(setting);
	return error_new(arena, ERROR_CONFIG, "'%s' is not %s from %s to %s", text, nouns[kind],
			 quantity_format(arena, kind, setting->min),
			 quantity_format(arena, kind, setting->max));
}

static struct error *
parse_quantity(struct arena *arena, const struct setting *setting, const char *text,
	       uint64_t *value)
{
	if (quantity_parse(quantity_of(setting), text, value) && *value >= setting->min &&
	    *value <= setting->max)
		return NULL;
	return out_of_range(arena, setting, text);
}

static struct error *
parse_decimal(struct arena *arena, const struct setting *setting, const char *text, double *value)
{
	char *end;
	*value = strtod(text, &end);
	if (*end == '\0' && *value >= (double)setting->min && *value <= (double)setting->max)
		return NULL;
	return out_of_range(arena, setting, text);
}

struct error *
setting_store(struct arena *arena, const struct setting *setting, const char *text,
	      struct settings *settings)
{
	void *field = (char *)settings + setting->field;
	switch (setting->kind) {
	case SETTING_TEXT:
	case SETTING_SECRET:
	case SETTING_LIST:
		if (*text == '\0' && setting->kind != SETTING_LIST)
			return error_new(arena, ERROR_CONFIG, "the value is empty");
		*(const char **)field = arena_strdup(arena, text);
		return NULL;
	case SETTING_SWITCH:
		return parse_switch(arena, text, field);
	case SETTING_DECIMAL:
		return parse_decimal(arena, setting, text, field);
	case SETTING_CHOICE:
		return parse_choice(arena, setting, text, field);
	default:
		return parse_quantity(arena, setting, text, field);
	}
}

const char *
setting_format(struct arena *arena, const struct setting *setting, const struct settings *settings)
{
	const void *field = (const char *)settings + setting->field;
	switch (setting->kind) {
	case SETTING_TEXT:
	case SETTING_LIST:
		return *(const char *const *)field;
	case SETTING_SECRET:
		return *(const char *const *)field != NULL ? "<REDACTED>" : NULL;
	case SETTING_SWITCH:
		return *(const bool *)field ? "true" : "false";
	case SETTING_DECIMAL:
		return arena_printf(arena, "%g", *(const double *)field);
	case SETTING_CHOICE:
		return arena_string(arena, choice_word(setting, *(const uint64_t *)field));
	default:
		if (setting->initial == NULL && *(const uint64_t *)field == 0)
			return NULL;
		return quantity_format(arena, quantity_of(setting), *(const uint64_t *)field);
	}
}
