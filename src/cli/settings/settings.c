#include "base/buffer.h"
#include "base/log.h"
#include "base/vec.h"
#include "cli/settings/table.h"
#include "query/system/system_tables.h"

static struct error *
store_from(struct arena *arena, const struct setting *setting, const char *text, const char *source,
	   struct settings *settings)
{
	struct error *error = setting_store(arena, setting, text, settings);
	return error != NULL ? error_prefix(arena, error, "%s", source) : NULL;
}

static struct error *
read_environment(struct arena *arena, char *const *environment, struct settings *settings)
{
	for (const struct setting *setting = setting_rows; setting->key != NULL; setting++) {
		const char *name = setting_variable(arena, setting);
		size_t length = strlen(name);
		for (char *const *entry = environment; *entry != NULL; entry++) {
			/*
			 * An empty variable counts as unset, as container tools often leave them.
			 */
			if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=' &&
			    (*entry)[length + 1] != '\0')
				TRY(store_from(arena, setting, *entry + length + 1, name,
					       settings));
		}
	}
	return NULL;
}

static const struct setting *
find_flag(struct arena *arena, const char *flag)
{
	for (const struct setting *setting = setting_rows; setting->key != NULL; setting++) {
		if (strncmp(flag, "--", 2) == 0 &&
		    strcmp(flag + 2, setting_flag(arena, setting)) == 0)
			return setting;
	}
	return NULL;
}

static struct error *
read_flags(struct arena *arena, char *const *flags, struct settings *settings)
{
	for (; *flags != NULL; flags++) {
		const char *flag = arena_string(arena, slice_of(*flags, strcspn(*flags, "=")));
		const struct setting *setting = find_flag(arena, flag);
		if (setting == NULL)
			return error_new(arena, ERROR_CONFIG,
					 "there is no option %s; see manto serve --help", flag);
		if (setting->kind == SETTING_SECRET)
			return error_new(arena, ERROR_CONFIG,
					 "give %s in the variable %s or in the YAML file, not on "
					 "the command line, which all users can see",
					 flag, setting_variable(arena, setting));
		const char *text = strchr(*flags, '=');
		if (text != NULL)
			text++;
		else if (flags[1] != NULL && strncmp(flags[1], "--", 2) != 0)
			text = *++flags;
		else if (setting->kind == SETTING_SWITCH)
			text = "true";
		else
			return error_new(arena, ERROR_CONFIG, "%s needs a value: %s", flag,
					 setting->argument);
		TRY(store_from(arena, setting, text, flag, settings));
	}
	return NULL;
}

struct error *
settings_load(struct arena *arena, char *const *flags, char *const *environment,
	      struct settings *settings)
{
	/* The file comes first, but only the others can say where it is. */
	struct settings overrides = {0};
	TRY(read_environment(arena, environment, &overrides));
	TRY(read_flags(arena, flags, &overrides));

	*settings = (struct settings){0};
	for (const struct setting *setting = setting_rows; setting->key != NULL; setting++) {
		if (setting->initial != NULL)
			TRY(store_from(arena, setting, setting->initial, setting->key, settings));
	}
	if (overrides.config != NULL)
		TRY(settings_read_yaml(arena, overrides.config, settings));
	TRY(read_environment(arena, environment, settings));
	return read_flags(arena, flags, settings);
}

void
settings_log_remarks(const struct settings *settings)
{
	SCOPED(buffer_free) struct buffer names = {0};
	for (size_t i = 0; i < settings->idle_keys.count; i++) {
		buffer_printf(&names, "%s%s", names.len > 0 ? ", " : "",
			      settings->idle_keys.items[i]);
		if (names.len < KIB && i + 1 < settings->idle_keys.count)
			continue;
		log_warn("these keys of %s have no effect: %s", settings->config,
			 buffer_string(&names));
		names.len = 0;
	}
	if (settings->idle_keys.count > 0 && settings->commitlog_sync == COMMITLOG_SYNC_PERIODIC)
		log_warn("commitlog_sync is periodic, so a crash can lose acknowledged writes; "
			 "leave it out to sync each one");
}

void
settings_print_help(FILE *out)
{
	SCOPED(arena_free) struct arena arena = {0};
	const int column = 24;
	for (const struct setting *setting = setting_rows; setting->key != NULL; setting++) {
		if (setting->heading != NULL)
			fprintf(out, "\n%s:\n", setting->heading);
		int width = fprintf(out, "  --%s%s%s", setting_flag(&arena, setting),
				    *setting->argument ? " " : "", setting->argument);
		if (width >= column)
			fprintf(out, "\n%*s", column, "");
		fprintf(out, "%*s%s", MAX(column - width, 0), "", setting->help);
		if (setting->initial != NULL)
			fprintf(out, " [%s]", setting->initial);
		fputc('\n', out);
	}
}

const struct setting_value *
settings_describe(struct arena *arena, const struct settings *settings, size_t *count)
{
	VEC(struct setting_value) values = {0};
	for (const struct setting *setting = setting_rows; setting->key != NULL; setting++)
		vec_push(arena, &values,
			 (struct setting_value){setting->key,
						setting_format(arena, setting, settings)});
	*count = values.count;
	return values.items;
}
