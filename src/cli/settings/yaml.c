/* yaml.c: settings from a file, which is one mapping. */
#include <yaml.h>

#include "base/buffer.h"
#include "base/vec.h"
#include "cli/settings/table.h"

struct yaml_file {
	struct arena *arena;
	yaml_parser_t parser;
	/* The latest event. */
	yaml_event_type_t type;
	size_t line;
	const char *text; /* NULL unless it is a scalar. */
	bool is_null;
	VEC(const struct setting *) seen;
};

static struct error *
complain(struct yaml_file *file, const char *problem)
{
	return error_new(file->arena, ERROR_CONFIG, "%s", problem);
}

static struct error *
advance(struct yaml_file *file)
{
	yaml_event_t event;
	if (!yaml_parser_parse(&file->parser, &event)) {
		file->line = file->parser.problem_mark.line + 1;
		return complain(file, file->parser.problem ?: "this is not YAML");
	}
	file->type = event.type;
	file->line = event.start_mark.line + 1;
	file->text = NULL;
	file->is_null = false;
	if (event.type == YAML_SCALAR_EVENT) {
		const char *text = arena_string(
			file->arena, slice_of(event.data.scalar.value, event.data.scalar.length));
		file->text = text;
		file->is_null =
			event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
			(*text == '\0' || strcmp(text, "~") == 0 || strcmp(text, "null") == 0);
	}
	yaml_event_delete(&event);
	return NULL;
}

/** Leaves the items in file->text, with commas between them. */
static struct error *
join_sequence(struct yaml_file *file)
{
	struct buffer items = buffer_in(file->arena);
	for (;;) {
		TRY(advance(file));
		if (file->text == NULL)
			break;
		buffer_printf(&items, "%s%s", items.len > 0 ? "," : "", file->text);
	}
	if (file->type != YAML_SEQUENCE_END_EVENT)
		return complain(file, "expected a list of plain values");
	file->text = buffer_string(&items);
	return NULL;
}

static struct error *
read_value(struct yaml_file *file, const struct setting *setting, struct settings *settings)
{
	TRY(advance(file));
	if (file->type == YAML_SEQUENCE_START_EVENT && setting->kind == SETTING_LIST)
		TRY(join_sequence(file));
	if (file->text == NULL)
		return complain(file, "expected one plain value");
	return file->is_null ? NULL : setting_store(file->arena, setting, file->text, settings);
}

static bool
is_group(const char *key)
{
	size_t length = strlen(key);
	for (const struct setting *setting = setting_rows; setting->key != NULL; setting++)
		if (strncmp(setting->key, key, length) == 0 && setting->key[length] == '.')
			return true;
	return false;
}

static struct error *
read_setting(struct yaml_file *file, const char *key, struct settings *settings)
{
	const struct setting *setting = setting_rows;
	while (setting->key != NULL && strcmp(setting->key, key) != 0)
		setting++;
	if (setting->key == NULL || strcmp(key, "config") == 0)
		return error_new(file->arena, ERROR_CONFIG,
				 "there is no setting '%s'; see manto serve --help", key);
	vec_for_each(earlier, &file->seen)
		if (*earlier == setting)
			return error_new(file->arena, ERROR_CONFIG, "%s is set twice", key);
	vec_push(file->arena, &file->seen, setting);
	struct error *error = read_value(file, setting, settings);
	return error != NULL ? error_prefix(file->arena, error, "%s", key) : NULL;
}

/** @prefix is empty, or the key of the enclosing mapping and a dot. */
static struct error *
read_mapping(struct yaml_file *file, const char *prefix, struct settings *settings)
{
	for (;;) {
		TRY(advance(file));
		if (file->type == YAML_MAPPING_END_EVENT)
			return NULL;
		const char *key = arena_printf(file->arena, "%s%s", prefix, file->text ?: "");
		if (!is_group(key)) {
			TRY(read_setting(file, key, settings));
			continue;
		}
		TRY(advance(file));
		if (file->type == YAML_MAPPING_START_EVENT)
			TRY(read_mapping(file, arena_printf(file->arena, "%s.", key), settings));
		else if (!file->is_null)
			return error_new(file->arena, ERROR_CONFIG,
					 "%s: expected indented lines of the form 'key: value'",
					 key);
	}
}

static struct error *
read_stream(struct yaml_file *file, struct settings *settings)
{
	TRY(advance(file));
	TRY(advance(file));
	if (file->type == YAML_STREAM_END_EVENT)
		return NULL;
	TRY(advance(file));
	if (file->type == YAML_MAPPING_START_EVENT)
		TRY(read_mapping(file, "", settings));
	else if (!file->is_null)
		return complain(file, "expected lines of the form 'key: value'");
	TRY(advance(file));
	TRY(advance(file));
	return file->type == YAML_STREAM_END_EVENT ? NULL : complain(file, "expected one document");
}

struct error *
settings_read_yaml(struct arena *arena, const char *path, struct settings *settings)
{
	FILE *input = fopen(path, "re");
	if (input == NULL)
		return error_os(arena, errno, "cannot read %s", path);
	struct yaml_file file = {.arena = arena};
	int initialized = yaml_parser_initialize(&file.parser);
	ASSERT(initialized);
	yaml_parser_set_input_file(&file.parser, input);
	struct error *error = read_stream(&file, settings);
	yaml_parser_delete(&file.parser);
	fclose(input);
	return error != NULL ? error_prefix(arena, error, "%s:%zu", path, file.line) : NULL;
}
