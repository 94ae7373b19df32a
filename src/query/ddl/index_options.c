#include "query/ddl/index_options.h"

#include <strings.h>
#include <utf8proc.h>

#include "query/ddl/analyzer_option.h"
#include "query/ddl/vector_options.h"
#include "row/search/analyzer.h"
#include "types/type_name.h"

#define SASI_PACKAGE "org.apache.cassandra.index.sasi."

struct reading {
	struct arena *arena;
	struct option_map left; /* The options that have not been taken. */
	struct analysis_rules *rules;
};

static const char *
take_option(struct reading *reading, const char *key)
{
	return option_map_take(reading->arena, &reading->left, key);
}

/* Leaves @truth as it is if the option is absent. */
static struct error *
take_boolean(struct reading *reading, const char *key, bool *truth)
{
	const char *value = take_option(reading, key);
	if (value == NULL)
		return NULL;
	*truth = strcasecmp(value, "true") == 0;
	if (*truth || strcasecmp(value, "false") == 0)
		return NULL;
	return error_invalid(reading->arena, "Illegal value for boolean option '%s': %s", key,
			     value);
}

static struct error *
take_filter(struct reading *reading, const char *key, bool when, enum text_filter filter)
{
	bool truth = !when;
	TRY(take_boolean(reading, key, &truth));
	reading->rules->filters |= truth == when ? filter : 0;
	return NULL;
}

static struct error *
read_sai_options(struct reading *reading)
{
	const char *analyzer = take_option(reading, "index_analyzer");
	if (analyzer != NULL)
		TRY(analyzer_option_read(reading->arena, analyzer, reading->rules));
	TRY(take_filter(reading, "case_sensitive", false, FILTER_LOWER_CASE));
	TRY(take_filter(reading, "normalize", true, FILTER_COMPOSE));
	return take_filter(reading, "ascii", true, FILTER_ASCII);
}

static struct error *
read_sasi_words(struct reading *reading)
{
	bool stems = false;
	const char *locale = take_option(reading, "tokenization_locale") ?: "en";
	const char *language =
		arena_lower_case(reading->arena, slice_of(locale, strcspn(locale, "_-")));
	reading->rules->tokenizer = TOKENIZER_WORDS;
	TRY(take_boolean(reading, "tokenization_enable_stemming", &stems));
	TRY(take_filter(reading, "tokenization_normalize_lowercase", true, FILTER_LOWER_CASE));
	TRY(take_filter(reading, "tokenization_normalize_uppercase", true, FILTER_LOWER_CASE));
	TRY(take_filter(reading, "tokenization_skip_stop_words", true, FILTER_STOP_WORDS));
	if ((reading->rules->filters & FILTER_STOP_WORDS) && strcmp(language, "en") != 0)
		return error_config(reading->arena, "Stop words are only known for English");
	reading->rules->stemmer = stems ? language : NULL;
	/* Stemmers know only lower case. */
	reading->rules->filters |= stems ? FILTER_LOWER_CASE : 0;
	return NULL;
}

static struct error *
read_sasi_delimiter(struct reading *reading)
{
	struct slice delimiter = slice_of_string(take_option(reading, "delimiter") ?: ",");
	int32_t character = 0;
	utf8proc_ssize_t size =
		utf8proc_iterate(delimiter.ptr, (utf8proc_ssize_t)delimiter.len, &character);
	if (size <= 0 || (size_t)size != delimiter.len)
		return error_config(reading->arena,
				    "Only single character delimiters supported, was %.*s",
				    SLICE_PRINT(delimiter));
	reading->rules->tokenizer = TOKENIZER_DELIMITER;
	reading->rules->delimiter = (uint32_t)character;
	return NULL;
}

static struct error *
read_sasi_options(struct reading *reading)
{
	const char *mode = take_option(reading, "mode") ?: "PREFIX";
	if (strcasecmp(mode, "PREFIX") != 0 && strcasecmp(mode, "CONTAINS") != 0 &&
	    strcasecmp(mode, "SPARSE") != 0)
		return error_config(reading->arena, "Incorrect index mode: %s", mode);
	take_option(reading, "analyzed");
	take_option(reading, "is_literal");
	take_option(reading, "max_compaction_flush_memory_in_mb");
	const char *class = take_option(reading, "analyzer_class");
	if (class == NULL || strcmp(class, SASI_PACKAGE "analyzer.NonTokenizingAnalyzer") == 0 ||
	    strcmp(class, SASI_PACKAGE "analyzer.NoOpAnalyzer") == 0) {
		TRY(take_filter(reading, "case_sensitive", false, FILTER_LOWER_CASE));
		TRY(take_filter(reading, "normalize_lowercase", true, FILTER_LOWER_CASE));
		return take_filter(reading, "normalize_uppercase", true, FILTER_LOWER_CASE);
	}
	/* The other analyzers ignore it in Cassandra too, and many schemas have it. */
	take_option(reading, "case_sensitive");
	if (strcmp(class, SASI_PACKAGE "analyzer.StandardAnalyzer") == 0)
		return read_sasi_words(reading);
	if (strcmp(class, SASI_PACKAGE "analyzer.DelimiterAnalyzer") == 0)
		return read_sasi_delimiter(reading);
	return error_config(
		reading->arena,
		"Invalid analyzer class option specified [%s]: write " SASI_PACKAGE
		"analyzer. and then NonTokenizingAnalyzer, StandardAnalyzer or DelimiterAnalyzer",
		class);
}

static struct error *
read_class(struct arena *arena, const struct ast_create_index *syntax, enum index_dialect *dialect)
{
	const char *class = syntax->class_name ?: "legacy_local_table";
	if (strcasecmp(class, "legacy_local_table") == 0 && !syntax->custom)
		*dialect = DIALECT_PLAIN;
	else if (strcasecmp(class, "sai") == 0 || strcasecmp(class, "StorageAttachedIndex") == 0 ||
		 strcmp(class, "org.apache.cassandra.index.sai.StorageAttachedIndex") == 0)
		*dialect = DIALECT_SAI;
	else if (strcmp(class, SASI_PACKAGE "SASIIndex") == 0)
		*dialect = DIALECT_SASI;
	else
		return error_config(arena, "Unable to find custom indexer class '%s'", class);
	return NULL;
}

static struct error *
collect_options(struct arena *arena, const struct ast_create_index *syntax, struct option_map *map)
{
	const size_t options_max = 64;
	vec_for_each(option, &syntax->options) {
		if (strcmp(option->name, "options") != 0)
			return error_new(arena, ERROR_SYNTAX, "Unknown property '%s'",
					 option->name);
		if (option->value != NULL)
			return error_new(
				arena, ERROR_SYNTAX,
				"Invalid value for property 'options'. It should be a map.");
		if (option->entries.count > options_max)
			return error_invalid(arena, "An index has at most %zu options",
					     options_max);
		vec_for_each(entry, &option->entries) {
			if (strcmp(entry->key, "target") == 0 ||
			    strcmp(entry->key, "class_name") == 0)
				return error_invalid(arena, "Cannot specify %s as a CUSTOM option",
						     entry->key);
			option_map_set(arena, map, entry->key, entry->value);
		}
	}
	return NULL;
}

static struct error *
check_analysis(struct arena *arena, const struct type *type, const struct table_index *index)
{
	const struct analysis_rules *rules = &index->analysis;
	if ((rules->filters != 0 || index_is_tokenized(index)) && !type_is_text(type))
		return error_invalid(arena, "CQL type %s cannot be analyzed.",
				     type_name(arena, type));
	if (index_is_tokenized(index) && index->part == PART_ENTRIES)
		return error_invalid(arena, "The entries of a map cannot be split into words");
	if (!index_is_tokenized(index) && (rules->stemmer || (rules->filters & FILTER_STOP_WORDS)))
		return error_invalid(arena,
				     "Stemming and stop words need a tokenizer that gives words");
	if (rules->stemmer != NULL && !analyzer_has_stemmer(rules->stemmer))
		return error_invalid(arena, "There is no stemmer for the language '%s'",
				     rules->stemmer);
	return NULL;
}

struct error *
index_options_apply(struct arena *arena, const struct ast_create_index *syntax,
		    const struct type *type, struct table_index *index)
{
	TRY(collect_options(arena, syntax, &index->options));
	TRY(read_class(arena, syntax, &index->dialect));
	if (index->dialect == DIALECT_PLAIN)
		return syntax->options.count > 0
			       ? error_invalid(arena,
					       "Cannot specify options for a non-CUSTOM index")
			       : NULL;
	struct reading reading = {arena, index->options, &index->analysis};
	if (index->dialect == DIALECT_SAI)
		TRY(vector_options_take(arena, &reading.left, type, index));
	TRY(index->dialect == DIALECT_SAI ? read_sai_options(&reading)
					  : read_sasi_options(&reading));
	if (reading.left.count > 0)
		return error_config(arena, "Properties specified [%s] are not understood by %s",
				    reading.left.items->key,
				    index->dialect == DIALECT_SAI ? "StorageAttachedIndex"
								  : "SASIIndex");
	option_map_set(arena, &index->options, "class_name", syntax->class_name);
	return check_analysis(arena, type, index);
}
