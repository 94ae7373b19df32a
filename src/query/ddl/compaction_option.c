/* compaction_option.c: the classes and sub-options of a table's compaction option. */
#include <math.h>

#include "query/ddl/table_options.h"

static const struct entry_rule common_rules[] = {
	{"class", ENTRY_UNCHECKED},
	{"enabled", ENTRY_BOOLEAN},
	{"log_all", ENTRY_BOOLEAN},
	{"only_purge_repaired_tombstones", ENTRY_UNCHECKED},
	{"provide_overlapping_tombstones", ENTRY_WORD, .words = "NONE ROW CELL"},
	{"tombstone_compaction_interval", ENTRY_INTEGER, 0, INFINITY},
	{"tombstone_threshold", ENTRY_NUMBER, 0, INFINITY},
	{"unchecked_tombstone_compaction", ENTRY_BOOLEAN},
	{NULL},
};

static const struct entry_rule size_tiered_rules[] = {
	{"bucket_high", ENTRY_NUMBER, -INFINITY, INFINITY},
	{"bucket_low", ENTRY_NUMBER, -INFINITY, INFINITY},
	{"max_threshold", ENTRY_INTEGER, 0, INT32_MAX},
	{"min_sstable_size", ENTRY_INTEGER, 0, INFINITY},
	{"min_threshold", ENTRY_INTEGER, 0, INT32_MAX},
	{NULL},
};

static const struct entry_rule leveled_rules[] = {
	{"fanout_size", ENTRY_INTEGER, 1, INT32_MAX},
	{"single_sstable_uplevel", ENTRY_UNCHECKED},
	{"sstable_size_in_mb", ENTRY_INTEGER, 1, INT32_MAX},
	{NULL},
};

static const struct entry_rule time_window_rules[] = {
	{"compaction_window_size", ENTRY_INTEGER, 1, INT32_MAX},
	{"compaction_window_unit", ENTRY_EXACT_WORD, .words = "MINUTES HOURS DAYS"},
	{"expired_sstable_check_frequency_seconds", ENTRY_INTEGER, 0, INFINITY},
	{"timestamp_resolution", ENTRY_EXACT_WORD,
	 .words = "SECONDS MILLISECONDS MICROSECONDS NANOSECONDS"},
	{"unsafe_aggressive_sstable_expiration", ENTRY_WORD, .words = "false"},
	{NULL},
};

static const struct entry_rule unified_rules[] = {
	{"base_shard_count", ENTRY_INTEGER, 1, INT32_MAX},
	{"expired_sstable_check_frequency_seconds", ENTRY_INTEGER, 1, INFINITY},
	{"flush_size_override", ENTRY_BYTES, MIB, INFINITY},
	{"max_sstables_to_compact", ENTRY_INTEGER, INT32_MIN, INT32_MAX},
	{"min_sstable_size", ENTRY_BYTES, 0, INFINITY},
	{"overlap_inclusion_method", ENTRY_WORD, .words = "NONE SINGLE TRANSITIVE"},
	{"scaling_parameters", ENTRY_UNCHECKED},
	{"sstable_growth", ENTRY_UNCHECKED},
	{"target_sstable_size", ENTRY_BYTES, MIB, 0x1p62},
	{"unsafe_aggressive_sstable_expiration", ENTRY_BOOLEAN},
	{NULL},
};

static const struct compaction_class {
	const char *name;
	const struct entry_rule *rules;
	bool has_size_tiers;
} compaction_classes[] = {
	{COMPACTION_PACKAGE "SizeTieredCompactionStrategy", NULL, true},
	{COMPACTION_PACKAGE "LeveledCompactionStrategy", leveled_rules, true},
	{COMPACTION_PACKAGE "TimeWindowCompactionStrategy", time_window_rules, true},
	{COMPACTION_PACKAGE "UnifiedCompactionStrategy", unified_rules, false},
};

/** An entry that its rule has passed. */
static double
number_or(struct option_map map, const char *key, double absent)
{
	const char *text = option_map_get(map, key);
	return text ? strtod(text, NULL) : absent;
}

/** Also fills in the thresholds, which Cassandra always reads back. */
static struct error *
check_size_tiers(struct arena *arena, struct option_map *map)
{
	double low = number_or(*map, "bucket_low", 0.5), high = number_or(*map, "bucket_high", 1.5);
	if (high <= low)
		return error_config(
			arena,
			"bucket_high value (%s) is less than or equal to the bucket_low "
			"value (%s)",
			number_text(arena, high), number_text(arena, low));
	int min = (int)number_or(*map, "min_threshold", 4);
	int max = (int)number_or(*map, "max_threshold", 32);
	if (min == 0 || max == 0)
		return error_config(arena, "Disabling compaction by setting compaction thresholds "
					   "to 0 has been removed, set the compaction option "
					   "'enabled' to false instead.");
	if (min < 2)
		return error_config(arena,
				    "Min compaction threshold cannot be less than 2 (got %d)", min);
	if (min > max)
		return error_config(arena,
				    "Min compaction threshold (got %d) cannot be greater than max "
				    "compaction threshold (got %d)",
				    min, max);
	option_map_set(arena, map, "min_threshold", arena_printf(arena, "%d", min));
	option_map_set(arena, map, "max_threshold", arena_printf(arena, "%d", max));
	return NULL;
}

/** A list of N, L10, T4 or -8. */
static bool
are_scaling_parameters(struct arena *arena, const char *text)
{
	char *rest = arena_strdup(arena, text);
	for (char *item; (item = strsep(&rest, ","));) {
		item += strspn(item, " ");
		for (size_t end = strlen(item); end > 0 && item[end - 1] == ' ';)
			item[--end] = '\0';
		int64_t number;
		bool is_fan_out = item[0] == 'L' || item[0] == 'T';
		if (strcmp(item, "N") != 0 &&
		    !text_to_integer_within(item + is_fan_out, is_fan_out ? 2 : INT32_MIN,
					    INT32_MAX, &number))
			return false;
	}
	return true;
}

/** From 0 to 1, or from 0% to 100%. */
static bool
is_fraction(struct arena *arena, const char *text)
{
	size_t length = strlen(text);
	bool percent = length > 0 && text[length - 1] == '%';
	double number;
	return text_to_number(arena_string(arena, slice_of(text, length - percent)), &number) &&
	       number >= 0 && number <= (percent ? 100 : 1);
}

static struct error *
check_unified(struct arena *arena, struct option_map map)
{
	const char *scaling = option_map_get(map, "scaling_parameters");
	if (scaling && !are_scaling_parameters(arena, scaling))
		return error_config(arena,
				    "Scaling parameter %s must be a list of N, L<fan-out>, "
				    "T<fan-out> or integers, with fan-outs of at least 2",
				    scaling);
	const char *growth = option_map_get(map, "sstable_growth");
	if (growth && !is_fraction(arena, growth))
		return error_config(arena, "sstable_growth %s must be between 0 and 1", growth);
	double min, target;
	if (text_to_bytes(option_map_get(map, "min_sstable_size") ?: "0B", &min) &&
	    text_to_bytes(option_map_get(map, "target_sstable_size") ?: "1GiB", &target) &&
	    min >= target * M_SQRT1_2)
		return error_config(arena, "Invalid configuration, min_sstable_size should be less "
					   "than 70%% of target_sstable_size");
	return NULL;
}

static struct error *
find_class(struct arena *arena, const char *name, const struct compaction_class **class)
{
	if (name == NULL)
		return error_config(arena,
				    "Missing sub-option 'class' for the 'compaction' option");
	name = class_in_package(arena, COMPACTION_PACKAGE, name);
	for (size_t i = 0; i < ARRAY_SIZE(compaction_classes); i++) {
		*class = &compaction_classes[i];
		if (strcmp((*class)->name, name) == 0)
			return NULL;
	}
	return error_config(arena,
			    "Unable to find compaction strategy class '%s': use "
			    "SizeTieredCompactionStrategy, LeveledCompactionStrategy, "
			    "TimeWindowCompactionStrategy or UnifiedCompactionStrategy",
			    name);
}

struct error *
compaction_option_read_class(struct arena *arena, const struct ast_option *option,
			     struct option_map *map)
{
	const struct compaction_class *class;
	TRY(find_class(arena, option_entry(option, "class"), &class));
	option_map_set(arena, map, "class", class->name);
	/* Cassandra checks this one entry as early as the class. */
	const struct entry_rule *rule =
		entry_rule_find(common_rules, "provide_overlapping_tombstones");
	const char *value = option_entry(option, rule->key);
	return value ? entry_rule_check(arena, rule, value) : NULL;
}

struct error *
compaction_option_read(struct arena *arena, const struct ast_option *option, struct option_map *map)
{
	const struct compaction_class *class;
	TRY(find_class(arena, option_entry(option, "class"), &class));
	vec_for_each(entry, &option->entries) {
		const struct entry_rule *rule =
			entry_rule_find(common_rules, entry->key)
				?: entry_rule_find(class->rules, entry->key);
		if (rule == NULL && class->has_size_tiers)
			rule = entry_rule_find(size_tiered_rules, entry->key);
		if (rule == NULL)
			return error_config(arena,
					    "Properties specified [%s] are not understood by %s",
					    entry->key, class->name + strlen(COMPACTION_PACKAGE));
		TRY(entry_rule_check(arena, rule, entry->value));
		option_map_set(arena, map, entry->key, entry->value);
	}
	option_map_set(arena, map, "class", class->name);
	return class->has_size_tiers ? check_size_tiers(arena, map) : check_unified(arena, *map);
}
