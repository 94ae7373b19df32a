#include "query/ddl/analyzer_option.h"

#include "row/search/analyzer.h"
#include "types/json.h"

#define WORD_FILTERS (FILTER_COMPOSE | FILTER_LOWER_CASE)

static bool
find_named_analyzer(const char *name, struct analysis_rules *rules)
{
	static const struct {
		const char *name;
		struct analysis_rules rules;
	} analyzers[] = {
		{"standard", {TOKENIZER_WORDS, WORD_FILTERS, .stemmer = "english"}},
		{"english",
		 {TOKENIZER_WORDS, WORD_FILTERS | FILTER_STOP_WORDS, .stemmer = "english"}},
		{"simple", {TOKENIZER_LETTERS, FILTER_LOWER_CASE}},
		{"stop", {TOKENIZER_LETTERS, FILTER_LOWER_CASE | FILTER_STOP_WORDS}},
		{"whitespace", {TOKENIZER_WHITESPACE}},
		{"lowercase", {TOKENIZER_NONE, FILTER_LOWER_CASE}},
		{"keyword", {TOKENIZER_NONE}},
	};
	for (size_t i = 0; i < ARRAY_SIZE(analyzers); i++) {
		if (strcmp(name, analyzers[i].name) == 0) {
			*rules = analyzers[i].rules;
			return true;
		}
	}
	*rules = (struct analysis_rules){TOKENIZER_WORDS, WORD_FILTERS, .stemmer = name};
	return analyzer_has_stemmer(name);
}

static const char *
member_text(struct arena *arena, const struct json *object, const char *key)
{
	const struct json *member =
		object && object->kind == JSON_OBJECT ? json_member(object, key) : NULL;
	return member && member->kind == JSON_STRING ? arena_lower_case(arena, member->text) : "";
}

static size_t
argument_count(const struct json *component)
{
	const struct json *arguments = json_member(component, "args");
	return arguments != NULL ? arguments->count : 0;
}

static struct error *
read_tokenizer(struct arena *arena, const struct json *tokenizer, struct analysis_rules *rules)
{
	static const char *const names[] = {[TOKENIZER_NONE] = "keyword",
					    [TOKENIZER_WORDS] = "standard",
					    [TOKENIZER_LETTERS] = "letter",
					    [TOKENIZER_WHITESPACE] = "whitespace"};
	const char *name = member_text(arena, tokenizer, "name");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		rules->tokenizer = i;
		if (strcmp(name, names[i]) == 0 && argument_count(tokenizer) == 0)
			return NULL;
	}
	return error_invalid(
		arena,
		"Unsupported tokenizer '%s': there are standard, letter, whitespace and "
		"keyword, without args",
		name);
}

static struct error *
read_filter(struct arena *arena, const struct json *filter, struct analysis_rules *rules)
{
	const char *name = member_text(arena, filter, "name");
	bool is_bare = name[0] != '\0' && argument_count(filter) == 0;
	if (is_bare && strcmp(name, "lowercase") == 0)
		rules->filters |= FILTER_LOWER_CASE;
	else if (is_bare && strcmp(name, "asciifolding") == 0)
		rules->filters |= FILTER_ASCII;
	else if (is_bare && strcmp(name, "stop") == 0)
		rules->filters |= FILTER_STOP_WORDS;
	else if (is_bare && strcmp(name, "porterstem") == 0)
		rules->stemmer = "porter";
	else if (strcmp(name, "snowballporter") == 0)
		rules->stemmer =
			is_bare ? "english"
				: member_text(arena, json_member(filter, "args"), "language");
	else
		return error_invalid(
			arena,
			"Unsupported filter '%s': there are lowercase, asciifolding, stop and "
			"porterstem, without args, and snowballporter with a language",
			name);
	return NULL;
}

struct error *
analyzer_option_read(struct arena *arena, const char *text, struct analysis_rules *rules)
{
	if (text[strspn(text, " \t\r\n")] != '{') {
		if (find_named_analyzer(arena_lower_case(arena, slice_of_string(text)), rules))
			return NULL;
		return error_invalid(
			arena,
			"Unknown index_analyzer '%s': there are standard, simple, stop, "
			"whitespace, lowercase, keyword and languages such as english",
			text);
	}
	const struct json *root;
	struct error *error = json_parse(arena, slice_of_string(text), &root);
	if (error != NULL)
		return error_prefix(arena, error, "Invalid index_analyzer");
	json_for_each(member, root) {
		if (slice_equal(member->key, SLICE_LITERAL("tokenizer"))) {
			TRY(read_tokenizer(arena, member, rules));
		} else if (slice_equal(member->key, SLICE_LITERAL("filters")) &&
			   member->kind == JSON_ARRAY) {
			json_for_each(filter, member)
				TRY(read_filter(arena, filter, rules));
		} else if (!slice_equal(member->key, SLICE_LITERAL("charFilters")) ||
			   member->count > 0) {
			return error_invalid(
				arena,
				"Unsupported '%.*s' in index_analyzer, which takes a tokenizer "
				"and a list of filters",
				SLICE_PRINT(member->key));
		}
	}
	return NULL;
}
