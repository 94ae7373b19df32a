/* yaml.c: settings from a file, which is one flat mapping. */
#include <yaml.h>

#include "base/buffer.h"
#include "cli/settings/table.h"

struct yaml_file {
	struct arena *arena;
	yaml_parser_t parser;
	/* The latest event. */
	yaml_event_type_t type;
	size_t line;
	const char *text; /* NULL unless it is a scalar. */
	bool is_null;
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

static struct error *
read_mapping(struct yaml_file *file, struct settings *settings)
{
	uint64_t seen = 0;
	for (;;) {
		TRY(advance(file));
		if (file->type == YAML_MAPPING_END_EVENT)
			return NULL;
		const char *key = file->text ?: "";
		const struct setting *setting = setting_rows;
		while (setting->key != NULL && strcmp(setting->key, key) != 0)
			setting++;
		if (setting->key == NULL || strcmp(key, "config") == 0)
			return error_new(file->arena, ERROR_CONFIG,
					 "there is no setting '%s'; see manto serve --help", key);
		ASSERT(setting - setting_rows < 64);
		uint64_t bit = (uint64_t)1 << (setting - setting_rows);
		if (seen & bit)
			return error_new(file->arena, ERROR_CONFIG, "%s is set twice", key);
		seen |= bit;
		struct error *error = read_value(file, setting, settings);
		if (error != NULL)
			return error_prefix(file->arena, error, "%s", key);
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
		TRY(read_mapping(file, settings));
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
