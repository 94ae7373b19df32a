/* option_values.h: reading the text of options, which Cassandra does with Java's parsers. */
#pragma once
#include "query/ddl/schema_edit.h"
#include "schema/option_numbers.h"

/** False unless all of @text is an integer in the range. */
bool text_to_integer_within(const char *text, int64_t min, int64_t max, int64_t *value);

/** As Java prints it. */
const char *number_text(struct arena *arena, double number);
/** @name with @package before it, unless it names a package of its own. */
const char *class_in_package(struct arena *arena, const char *package, const char *name);

/** NULL if the statement does not give it. */
const struct ast_option *option_find(const ast_options *given, const char *name);

/* An option of the wrong shape or type is a syntax error. */
MUST_USE struct error *option_string(struct arena *arena, const struct ast_option *option,
				     const char **value);
MUST_USE struct error *option_boolean(struct arena *arena, const struct ast_option *option,
				      bool *value);
MUST_USE struct error *option_integer(struct arena *arena, const struct ast_option *option,
				      int32_t *value);
MUST_USE struct error *option_number(struct arena *arena, const struct ast_option *option,
				     double *value);
MUST_USE struct error *option_require_map(struct arena *arena, const struct ast_option *option);
MAKES_ERROR struct error *option_unknown(struct arena *arena, const struct ast_option *option);
/** The value under @key in a map, or NULL. */
const char *option_entry(const struct ast_option *option, const char *key);

enum entry_form {
	ENTRY_INTEGER,
	ENTRY_NUMBER,
	ENTRY_BYTES,
	ENTRY_BOOLEAN,
	ENTRY_WORD,	  /* One of words, in any case. */
	ENTRY_EXACT_WORD, /* One of words. */
	ENTRY_UNCHECKED,  /* Its owner checks it. */
};

/** What an entry of a map may hold. A list of rules ends with one that has no key. */
struct entry_rule {
	const char *key;
	enum entry_form form;
	double min;
	double max;
	const char *words; /* With single spaces between them. */
};

/** NULL if @rules, which may be NULL, has none for @key. */
const struct entry_rule *entry_rule_find(const struct entry_rule *rules, const char *key);
MUST_USE struct error *entry_rule_check(struct arena *arena, const struct entry_rule *rule,
					const char *value);
