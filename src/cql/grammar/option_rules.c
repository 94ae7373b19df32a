/* option_rules.c: the grammar of what follows WITH in a schema statement. */
#include "base/hash_map.h"
#include "cql/grammar/rules.h"
#include "cql/keywords.h"

static const char *
rule_option_constant(struct cursor *cursor)
{
	if (sees_constant(cursor, AST_CONSTANT_STRING))
		return cursor_string(cursor);
	if (sees_marker(cursor))
		cursor->advice = "Bind variables are not supported in DDL queries";
	else if (lexeme_is_name(&cursor->token))
		cursor->advice = "Text goes in single quotes";
	return (const char *)rule_constant(cursor)->text.ptr;
}

/** Add @name, which was written at @place, to @seen. */
static void
check_first_use(struct cursor *cursor, struct hash_map *seen, const char *name, struct slice place)
{
	if (hash_map_put(seen, slice_of_string(name), cursor))
		cursor_fail(cursor, place, "Multiple definition for property '%s'", name);
}

/** What follows the opening brace. */
static void
rule_entries(struct cursor *cursor, struct ast_option *option)
{
	if (take(cursor, "}"))
		return;
	struct hash_map seen = {0};
	do {
		struct ast_option_entry entry = {.key = rule_option_constant(cursor)};
		check_first_use(cursor, &seen, entry.key, cursor->previous);
		require(cursor, ":");
		entry.value = rule_option_constant(cursor);
		vec_push(cursor->arena, &option->entries, entry);
	} while (take(cursor, ","));
	require(cursor, "}");
	hash_map_free(&seen);
}

static struct ast_option
rule_option(struct cursor *cursor, struct hash_map *seen)
{
	struct ast_option option = {.name = cursor_name(cursor, "an option")};
	check_first_use(cursor, seen, option.name, cursor->previous);
	require(cursor, "=");
	if (take(cursor, "{")) {
		rule_entries(cursor, &option);
	} else if (word_is_among(cursor->token.spelling, KEYWORDS_UNRESERVED)) {
		option.value = arena_string(cursor->arena, cursor->token.text);
		cursor_advance(cursor);
	} else {
		option.value = rule_option_constant(cursor);
	}
	return option;
}

static void
rule_clustering_order(struct cursor *cursor, ast_orderings *order)
{
	require(cursor, "BY");
	require(cursor, "(");
	do {
		struct ast_ordering ordering = {.column = cursor_name(cursor, "a column name")};
		ordering.descending = !take(cursor, "ASC");
		if (ordering.descending)
			require(cursor, "DESC");
		vec_push(cursor->arena, order, ordering);
	} while (take(cursor, ","));
	require(cursor, ")");
}

void
rule_options(struct cursor *cursor, ast_options *options, struct ast_definition *table)
{
	struct hash_map seen = {0};
	do {
		bool may_be_clause = table && !cursor_ahead_is(cursor, 1, "=");
		if (may_be_clause && take_pair(cursor, "CLUSTERING", "ORDER"))
			rule_clustering_order(cursor, &table->clustering_order);
		else if (may_be_clause && take_pair(cursor, "COMPACT", "STORAGE"))
			table->compact_storage = true;
		else
			vec_push(cursor->arena, options, rule_option(cursor, &seen));
	} while (take(cursor, "AND"));
	if (sees(cursor, ","))
		cursor->advice = "Options are joined with AND";
	hash_map_free(&seen);
}
