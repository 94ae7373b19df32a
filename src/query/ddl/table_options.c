#include "query/ddl/table_options.h"

#include <strings.h>

#include "cql/lexer.h"
#include "schema/collection.h"
#include "types/hex.h"

/* The chance that Cassandra's largest filter, of 20 bits a key, gives. */
#define BLOOM_FILTER_FP_CHANCE_MIN 6.71e-5
#define BLOOM_FILTER_FP_CHANCE 0.01
#define BLOOM_FILTER_FP_CHANCE_LEVELED 0.1

static struct error *
read_cached_rows(struct arena *arena, const char *text, const char **rows)
{
	int64_t count = strcasecmp(text, "ALL") == 0 ? INT32_MAX : 0;
	if (!word_is_among(text, "ALL NONE") && !text_to_integer_within(text, 0, INT32_MAX, &count))
		return error_config(
			arena,
			"Invalid value '%s' for caching sub-option 'rows_per_partition': "
			"only 'ALL', 'NONE', and integer values are allowed",
			text);
	*rows = count == 0	     ? "NONE"
		: count == INT32_MAX ? "ALL"
				     : arena_printf(arena, "%d", (int)count);
	return NULL;
}

static struct error *
read_caching(struct arena *arena, const struct ast_option *option, struct option_map *map)
{
	const char *keys = "NONE", *rows = "NONE";
	vec_for_each(entry, &option->entries) {
		if (strcmp(entry->key, "rows_per_partition") == 0)
			TRY(read_cached_rows(arena, entry->value, &rows));
		else if (strcmp(entry->key, "keys") != 0)
			return error_config(arena,
					    "Invalid caching sub-options [%s]: only 'keys' and "
					    "'rows_per_partition' are allowed",
					    entry->key);
		else if (word_is_among(entry->value, "ALL NONE"))
			keys = strcasecmp(entry->value, "ALL") == 0 ? "ALL" : "NONE";
		else
			return error_config(
				arena,
				"Invalid value '%s' for caching sub-option 'keys': only "
				"'ALL' and 'NONE' are allowed",
				entry->value);
	}
	option_map_set(arena, map, "keys", keys);
	option_map_set(arena, map, "rows_per_partition", rows);
	return NULL;
}

static struct error *
read_memtable(struct arena *arena, const struct ast_option *option, const char **name)
{
	TRY(option_string(arena, option, name));
	/* The configurations in the cassandra.yaml that Cassandra ships. */
	if (strcmp(*name, "default") == 0 || strcmp(*name, "skiplist") == 0 ||
	    strcmp(*name, "trie") == 0)
		return NULL;
	return error_config(
		arena, "Memtable configuration \"%s\" not found. Use default, skiplist or trie",
		*name);
}

static struct error *
read_read_repair(struct arena *arena, const struct ast_option *option, const char **strategy)
{
	const char *text;
	TRY(option_string(arena, option, &text));
	if (!word_is_among(text, "BLOCKING NONE"))
		return error_config(
			arena, "Invalid value %s for option 'read_repair': use BLOCKING or NONE",
			text);
	*strategy = strcasecmp(text, "NONE") == 0 ? "NONE" : "BLOCKING";
	return NULL;
}

static bool
creates(const struct schema_edit *edit)
{
	return edit->syntax->kind == AST_CREATE_TABLE || edit->syntax->kind == AST_CREATE_VIEW;
}

struct error *
edit_table_id(struct schema_edit *edit, const ast_options *given, struct table_draft *draft)
{
	const struct ast_option *option = option_find(given, "id");
	if (option == NULL)
		return NULL;
	const char *text;
	TRY(option_string(edit->arena, option, &text));
	if (!uuid_parse(slice_of_string(text), &draft->id))
		return error_config(edit->arena, "Invalid table id");
	if (!creates(edit))
		return error_config(edit->arena, "Cannot alter table id.");
	return NULL;
}

/* Cassandra keeps none, though DESCRIBE prints them. A new table keeps a collection's settings. */
static struct error *
read_extensions(struct schema_edit *edit, const struct ast_option *option, struct option_map *kept)
{
	vec_for_each(entry, &option->entries) {
		struct slice bytes;
		if (edit->syntax->kind != AST_CREATE_TABLE ||
		    strcmp(entry->key, COLLECTION_EXTENSION) != 0)
			continue;
		if (!hex_parse(edit->arena, slice_of_string(entry->value), &bytes))
			return error_config(edit->arena,
					    "The extension '%s' must be hexadecimal digits",
					    entry->key);
		option_map_set(edit->arena, kept, entry->key, entry->value);
	}
	return NULL;
}

/** How one option is read into its field. Exactly one of the readers is set. */
struct option_rule {
	const char *name;
	size_t offset; /* In struct table_options. */
	struct error *(*boolean)(struct arena *, const struct ast_option *, bool *);
	struct error *(*integer)(struct arena *, const struct ast_option *, int32_t *);
	struct error *(*number)(struct arena *, const struct ast_option *, double *);
	struct error *(*text)(struct arena *, const struct ast_option *, const char **);
	struct error *(*map)(struct arena *, const struct ast_option *, struct option_map *);
};

#define FIELD(name) #name, offsetof(struct table_options, name)

/* Cassandra reads them in this order, which decides the error code when several are wrong. */
static const struct option_rule option_rules[] = {
	{FIELD(allow_auto_snapshot), .boolean = option_boolean},
	{FIELD(bloom_filter_fp_chance), .number = option_number},
	{FIELD(caching), .map = read_caching},
	{FIELD(comment), .text = option_string},
	{FIELD(compaction), .map = compaction_option_read_class},
	{FIELD(compression), .map = compression_option_read},
	{FIELD(memtable), .text = read_memtable},
	{FIELD(default_time_to_live), .integer = option_integer},
	{FIELD(gc_grace_seconds), .integer = option_integer},
	{FIELD(incremental_backups), .boolean = option_boolean},
	{FIELD(max_index_interval), .integer = option_integer},
	{FIELD(memtable_flush_period_in_ms), .integer = option_integer},
	{FIELD(min_index_interval), .integer = option_integer},
	{FIELD(speculative_retry), .text = speculation_option_read},
	{FIELD(additional_write_policy), .text = speculation_option_read},
	{FIELD(crc_check_chance), .number = option_number},
	{FIELD(cdc), .boolean = option_boolean},
	{FIELD(read_repair), .text = read_read_repair},
};

static struct error *
read_option(struct arena *arena, const struct option_rule *rule, const struct ast_option *option,
	    struct table_options *options)
{
	void *field = (char *)options + rule->offset;
	if (rule->boolean != NULL)
		return rule->boolean(arena, option, field);
	if (rule->integer != NULL)
		return rule->integer(arena, option, field);
	if (rule->number != NULL)
		return rule->number(arena, option, field);
	if (rule->text != NULL)
		return rule->text(arena, option, field);
	TRY(option_require_map(arena, option));
	*(struct option_map *)field = (struct option_map){0};
	return rule->map(arena, option, field);
}

static struct error *
read_options(struct schema_edit *edit, const ast_options *given, struct table_options *options)
{
	for (size_t i = 0; i < ARRAY_SIZE(option_rules); i++) {
		const struct ast_option *option = option_find(given, option_rules[i].name);
		if (option != NULL)
			TRY(read_option(edit->arena, &option_rules[i], option, options));
	}
	const struct ast_option *extensions = option_find(given, "extensions");
	return extensions ? read_extensions(edit, extensions, &options->extensions) : NULL;
}

struct error *
edit_check_option_forms(struct schema_edit *edit, const ast_options *given)
{
	return read_options(edit, given, &(struct table_options){0});
}

static bool
is_known(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(option_rules); i++)
		if (strcmp(name, option_rules[i].name) == 0)
			return true;
	return strcmp(name, "extensions") == 0 || strcmp(name, "id") == 0;
}

static struct error *
check_at_least(struct arena *arena, const char *name, int32_t value, int32_t min)
{
	if (value >= min)
		return NULL;
	return error_config(arena, "%s must be greater than or equal to %d (got %d)", name, min,
			    value);
}

static struct error *
check_ranges(struct arena *arena, const struct table_options *options)
{
	double chance = options->bloom_filter_fp_chance;
	if (chance <= BLOOM_FILTER_FP_CHANCE_MIN || chance > 1)
		return error_config(
			arena,
			"bloom_filter_fp_chance must be larger than %s and less than or "
			"equal to 1.0 (got %s)",
			number_text(arena, BLOOM_FILTER_FP_CHANCE_MIN), number_text(arena, chance));
	if (options->crc_check_chance < 0 || options->crc_check_chance > 1)
		return error_config(
			arena,
			"crc_check_chance must be larger than or equal to 0 and smaller "
			"than or equal to 1.0 (got %s)",
			number_text(arena, options->crc_check_chance));
	TRY(check_at_least(arena, "default_time_to_live", options->default_time_to_live, 0));
	if (options->default_time_to_live > TTL_SECONDS_MAX)
		return error_config(
			arena, "default_time_to_live must be less than or equal to %d (got %d)",
			TTL_SECONDS_MAX, options->default_time_to_live);
	TRY(check_at_least(arena, "gc_grace_seconds", options->gc_grace_seconds, 0));
	TRY(check_at_least(arena, "min_index_interval", options->min_index_interval, 1));
	if (options->max_index_interval < options->min_index_interval)
		return error_config(arena,
				    "max_index_interval must be greater than or equal to "
				    "min_index_interval (%d) (got %d)",
				    options->min_index_interval, options->max_index_interval);
	return check_at_least(arena, "memtable_flush_period_in_ms",
			      options->memtable_flush_period_in_ms, 0);
}

struct error *
edit_table_options(struct schema_edit *edit, const ast_options *given, struct table_draft *draft)
{
	struct table_options *options = &draft->options;
	vec_for_each(option, given)
		if (!is_known(option->name))
			return option_unknown(edit->arena, option);
	TRY(read_options(edit, given, options));
	const struct ast_option *compaction = option_find(given, "compaction");
	if (compaction != NULL)
		TRY(compaction_option_read(edit->arena, compaction, &options->compaction));
	const char *strategy = option_map_get(options->compaction, "class");
	bool is_leveled = strcmp(strategy, COMPACTION_PACKAGE "LeveledCompactionStrategy") == 0;
	/* To Cassandra, -1 stands for the default. */
	if (options->bloom_filter_fp_chance == -1 ||
	    (creates(edit) && !option_find(given, "bloom_filter_fp_chance")))
		options->bloom_filter_fp_chance =
			is_leveled ? BLOOM_FILTER_FP_CHANCE_LEVELED : BLOOM_FILTER_FP_CHANCE;
	TRY(check_ranges(edit->arena, options));
	if (options->cdc && option_find(given, "cdc"))
		vec_push(edit->arena, &edit->warnings,
			 "cdc = true has no effect: Manto has no change data capture");
	if (compaction != NULL && options->default_time_to_live == 0 &&
	    strcmp(strategy, COMPACTION_PACKAGE "TimeWindowCompactionStrategy") == 0)
		vec_push(edit->arena, &edit->warnings,
			 "0 default_time_to_live on a table with TimeWindowCompactionStrategy "
			 "compaction strategy: rows expire only if they are written with a TTL");
	return NULL;
}
