/* compression_option.c: the classes and sub-options of a table's compression option. */
#include <strings.h>

#include "query/ddl/table_options.h"

#define COMPRESSION_PACKAGE "org.apache.cassandra.io.compress."

static const struct entry_rule common_rules[] = {
	{"chunk_length_in_kb", ENTRY_UNCHECKED},
	{"class", ENTRY_UNCHECKED},
	{"enabled", ENTRY_UNCHECKED},
	{"min_compress_ratio", ENTRY_UNCHECKED},
	{NULL},
};

static const struct entry_rule lz4_rules[] = {
	{"lz4_compressor_type", ENTRY_EXACT_WORD, .words = "fast high"},
	{"lz4_high_compressor_level", ENTRY_INTEGER, 1, 17},
	{NULL},
};

static const struct entry_rule zstd_rules[] = {
	{"compression_level", ENTRY_INTEGER, -131072, 22},
	{NULL},
};

static const struct compression_class {
	const char *name;
	const struct entry_rule *rules;
} compression_classes[] = {
	{COMPRESSION_PACKAGE "LZ4Compressor", lz4_rules},
	{COMPRESSION_PACKAGE "ZstdCompressor", zstd_rules},
	{COMPRESSION_PACKAGE "SnappyCompressor"},
	{COMPRESSION_PACKAGE "DeflateCompressor"},
	{COMPRESSION_PACKAGE "NoopCompressor"},
};

static struct error *
find_class(struct arena *arena, const char *name, const struct compression_class **class)
{
	if (name == NULL)
		return error_config(arena,
				    "Missing sub-option 'class' for the 'compression' option.");
	if (name[0] == '\0')
		return error_config(arena, "The 'class' option must not be empty. To disable "
					   "compression use 'enabled' : false");
	name = class_in_package(arena, COMPRESSION_PACKAGE, name);
	for (size_t i = 0; i < ARRAY_SIZE(compression_classes); i++) {
		*class = &compression_classes[i];
		if (strcmp((*class)->name, name) == 0)
			return NULL;
	}
	return error_config(arena,
			    "Could not create Compression for type %s: use LZ4Compressor, "
			    "ZstdCompressor, SnappyCompressor, DeflateCompressor or NoopCompressor",
			    name);
}

static struct error *
read_chunk_length(struct arena *arena, const char *text, struct option_map *map)
{
	int64_t kib;
	if (!text_to_integer_within(text, INT32_MIN, INT32_MAX, &kib))
		return error_config(arena, "Invalid value for chunk_length_in_kb");
	if (kib > INT32_MAX / 1024)
		return error_config(arena, "Value of chunk_length_in_kb is too large (%s)", text);
	if (kib <= 0)
		return error_config(arena, "Invalid negative or null chunk_length_in_kb");
	if (kib & (kib - 1))
		return error_config(arena, "chunk_length_in_kb must be a power of 2");
	option_map_set(arena, map, "chunk_length_in_kb", arena_printf(arena, "%d", (int)kib));
	return NULL;
}

static struct error *
read_ratio(struct arena *arena, const char *text, struct option_map *map)
{
	double ratio;
	if (!text_to_number(text, &ratio))
		return error_config(arena, "Invalid value for min_compress_ratio");
	if (ratio < 0)
		return error_config(arena, "Invalid negative min_compress_ratio");
	if (ratio > 0 && ratio < 1)
		return error_config(
			arena, "min_compress_ratio can either be 0 or greater than or equal to 1");
	option_map_set(arena, map, "min_compress_ratio",
		       ratio > 0 ? number_text(arena, ratio) : NULL);
	return NULL;
}

struct error *
compression_option_read(struct arena *arena, const struct ast_option *option,
			struct option_map *map)
{
	const char *enabled = option_entry(option, "enabled");
	if (option->entries.count == 0 || (enabled && strcasecmp(enabled, "true") != 0)) {
		if (option->entries.count > 1)
			return error_config(arena,
					    "If the 'enabled' option is set to false no other "
					    "options must be specified");
		option_map_set(arena, map, "enabled", "false");
		return NULL;
	}

	const struct compression_class *class;
	TRY(find_class(arena, option_entry(option, "class"), &class));
	vec_for_each(entry, &option->entries) {
		const struct entry_rule *rule =
			entry_rule_find(common_rules, entry->key)
				?: entry_rule_find(class->rules, entry->key);
		if (rule == NULL)
			return error_config(arena, "Unknown compression options %s", entry->key);
		TRY(entry_rule_check(arena, rule, entry->value));
		option_map_set(arena, map, entry->key, entry->value);
	}
	option_map_set(arena, map, "class", class->name);
	option_map_set(arena, map, "enabled", NULL);
	TRY(read_chunk_length(arena, option_entry(option, "chunk_length_in_kb") ?: "16", map));
	return read_ratio(arena, option_entry(option, "min_compress_ratio") ?: "0", map);
}
