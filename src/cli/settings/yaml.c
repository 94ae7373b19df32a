/* yaml.c: settings from a file, which is one mapping. */
#include <yaml.h>

#include "base/buffer.h"
#include "base/vec.h"
#include "cli/settings/cassandra_yaml.h"
#include "cli/settings/table.h"

enum {
	NESTED_KEY_BYTES_MAX = 200
};

struct yaml_file {
	struct arena *arena;
	struct settings *settings;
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

static bool
is_group(const char *key)
{
	size_t length = strlen(key);
	for (const struct setting *setting = setting_rows; setting->key != NULL; setting++)
		if (strncmp(setting->key, key, length) == 0 && setting->key[length] == '.')
			return true;
	return false;
}

/** @text is NULL for a null, and has commas between the items of a list. */
static struct error *
take_value(struct yaml_file *file, const char *key, const char *text, bool is_list)
{
	const char *written = key;
	if (is_group(key))
		return text == NULL
			       ? NULL
			       : error_new(file->arena, ERROR_CONFIG,
					   "%s: expected indented lines of the form 'key: value'",
					   key);
	if (text == NULL && setting_named(key) == NULL)
		return NULL;
	if (text != NULL)
		TRY(cassandra_yaml_translate(file->arena, &key, &text, file->settings));
	if (key == NULL)
		return NULL;
	const struct setting *setting = setting_named(key);
	if (setting == NULL || strcmp(key, "config") == 0)
		return error_new(file->arena, ERROR_CONFIG,
				 "there is no setting '%s'; see manto serve --help", key);
	vec_for_each(earlier, &file->seen)
		if (*earlier == setting)
			return error_new(file->arena, ERROR_CONFIG, "%s is set twice", key);
	vec_push(file->arena, &file->seen, setting);
	struct error *error = NULL;
	if (is_list && key == written && setting->kind != SETTING_LIST)
		error = complain(file, "expected one plain value");
	else if (text != NULL)
		error = setting_store(file->arena, setting, text, file->settings);
	return error != NULL ? error_prefix(file->arena, error, "%s", written) : NULL;
}

static struct error *read_mapping(struct yaml_file *file, const char *prefix);

/* The mappings in a list count as one, as Cassandra has a list where it means one. */
static struct error *
read_sequence(struct yaml_file *file, const char *key)
{
	struct buffer items = buffer_in(file->arena);
	bool has_mappings = false;
	for (;;) {
		TRY(advance(file));
		has_mappings |= file->type == YAML_MAPPING_START_EVENT;
		if (file->type == YAML_MAPPING_START_EVENT)
			TRY(read_mapping(file, arena_printf(file->arena, "%s.", key)));
		else if (file->text != NULL)
			buffer_printf(&items, "%s%s", items.len > 0 ? "," : "", file->text);
		else
			break;
	}
	if (file->type != YAML_SEQUENCE_END_EVENT || (has_mappings && items.len > 0))
		return error_new(file->arena, ERROR_CONFIG, "%s: expected a list of plain values",
				 key);
	return has_mappings
		       ? NULL
		       : take_value(file, key, items.len > 0 ? buffer_string(&items) : NULL, true);
}

/** @prefix is empty, or the key of the enclosing mapping and a dot. */
static struct error *
read_mapping(struct yaml_file *file, const char *prefix)
{
	if (strlen(prefix) > NESTED_KEY_BYTES_MAX)
		return complain(file, "this is nested too deeply");
	for (;;) {
		TRY(advance(file));
		if (file->type == YAML_MAPPING_END_EVENT)
			return NULL;
		if (file->text == NULL)
			return complain(file, "expected a key");
		const char *key = arena_printf(file->arena, "%s%s", prefix, file->text);
		TRY(advance(file));
		if (file->type == YAML_MAPPING_START_EVENT)
			TRY(read_mapping(file, arena_printf(file->arena, "%s.", key)));
		else if (file->type == YAML_SEQUENCE_START_EVENT)
			TRY(read_sequence(file, key));
		else if (file->text != NULL)
			TRY(take_value(file, key, file->is_null ? NULL : file->text, false));
		else
			return error_new(file->arena, ERROR_CONFIG, "%s: an alias is not read",
					 key);
	}
}

static struct error *
read_stream(struct yaml_file *file)
{
	TRY(advance(file));
	TRY(advance(file));
	if (file->type == YAML_STREAM_END_EVENT)
		return NULL;
	TRY(advance(file));
	if (file->type == YAML_MAPPING_START_EVENT)
		TRY(read_mapping(file, ""));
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
	struct yaml_file file = {arena, settings};
	int initialized = yaml_parser_initialize(&file.parser);
	ASSERT(initialized);
	yaml_parser_set_input_file(&file.parser, input);
	struct error *error = read_stream(&file);
	yaml_parser_delete(&file.parser);
	fclose(input);
	if (error != NULL)
		return error_prefix(arena, error, "%s:%zu", path, file.line);
	error = cassandra_yaml_check(arena, settings);
	return error != NULL ? error_prefix(arena, error, "%s", path) : NULL;
}
