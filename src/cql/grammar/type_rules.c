/* type_rules.c: the grammar of type names. */
#include "cql/foreign_types.h"
#include "cql/grammar/advice.h"
#include "cql/grammar/rules.h"
#include "cql/keywords.h"

struct ast_name
rule_user_type_name(struct cursor *cursor)
{
	struct ast_name name = {0};
	if (cursor_ahead_is(cursor, 1, ".")) {
		name.keyspace = cursor_name(cursor, "a keyspace name");
		cursor_advance(cursor);
	}
	const char *word = cursor->token.spelling;
	const char *hint = cql_foreign_type_hint(word);
	if (word_is_among(word, KEYWORDS_FUTURE_TYPES))
		cursor_fail(cursor, cursor->token.text,
			    "Invalid (reserved) user type name %.*s%s%s",
			    SLICE_PRINT(cursor->token.text), hint ? ". " : "", hint ? hint : "");
	if (word_is_among(word, KEYWORDS_NO_TYPE)) {
		cursor->advice = hint ? hint : "A user type has this name only in double quotes";
		reject_expecting(cursor, "a type");
	}
	name.name = cursor_name(cursor, "a type");
	return name;
}

struct ast_type *
rule_native_type(struct cursor *cursor)
{
	struct ast_type *type = arena_new(cursor->arena, struct ast_type);
	if (!word_is_among(cursor->token.spelling, KEYWORDS_NATIVE_TYPES)) {
		cursor->advice = cql_foreign_type_hint(cursor->token.spelling);
		reject_expecting(cursor, "a native type");
	}
	type->name.name = cursor_name(cursor, "a native type");
	return type;
}

static int32_t
rule_dimension(struct cursor *cursor)
{
	if (!sees_constant(cursor, AST_CONSTANT_INTEGER)) {
		reject_expecting(cursor, "the vector's dimension");
		return 0;
	}
	long long dimension = strtoll(arena_string(cursor->arena, cursor->token.text), NULL, 10);
	if (dimension < INT32_MIN || dimension > INT32_MAX)
		cursor_fail(cursor, cursor->token.text, "the dimension does not fit in an int");
	cursor_advance(cursor);
	return (int32_t)dimension;
}

static void
rule_parameters(struct cursor *cursor, struct ast_type *type)
{
	require(cursor, "<");
	struct slice place = cursor->token.text;
	vec_push(cursor->arena, &type->parameters, rule_type(cursor));
	const struct ast_type *first = type->parameters.items[0];

	if (type->kind == AST_TYPE_MAP) {
		require(cursor, ",");
		vec_push(cursor->arena, &type->parameters, rule_type(cursor));
	} else if (type->kind == AST_TYPE_TUPLE) {
		while (take(cursor, ","))
			vec_push(cursor->arena, &type->parameters, rule_type(cursor));
	} else if (type->kind == AST_TYPE_VECTOR) {
		require(cursor, ",");
		type->dimension = rule_dimension(cursor);
	} else if (type->kind == AST_TYPE_FROZEN &&
		   (first->kind == AST_TYPE_NATIVE || first->kind == AST_TYPE_CUSTOM)) {
		cursor_fail(cursor, place,
			    "frozen<> is only allowed on collections, tuples, and user-defined "
			    "types (got %s)",
			    first->name.name);
	}
	require(cursor, ">");
}

/** AST_TYPE_USER unless the current word takes parameters. */
static enum ast_type_kind
generic_kind(const struct cursor *cursor)
{
	static const char *const words[] = {
		[AST_TYPE_LIST] = "LIST",     [AST_TYPE_SET] = "SET",
		[AST_TYPE_MAP] = "MAP",	      [AST_TYPE_TUPLE] = "TUPLE",
		[AST_TYPE_VECTOR] = "VECTOR", [AST_TYPE_FROZEN] = "FROZEN",
	};
	for (enum ast_type_kind kind = AST_TYPE_LIST; kind <= AST_TYPE_FROZEN; kind++)
		if (sees(cursor, words[kind]) &&
		    (kind == AST_TYPE_SET || cursor_ahead_is(cursor, 1, "<")))
			return kind;
	return AST_TYPE_USER;
}

static struct ast_type *
rule_any_type(struct cursor *cursor)
{
	if (word_is_among(cursor->token.spelling, KEYWORDS_NATIVE_TYPES) &&
	    !cursor_ahead_is(cursor, 1, "."))
		return rule_native_type(cursor);

	struct ast_type *type = arena_new(cursor->arena, struct ast_type);
	type->kind = generic_kind(cursor);
	if (type->kind != AST_TYPE_USER) {
		cursor_advance(cursor);
		rule_parameters(cursor, type);
	} else if (sees_constant(cursor, AST_CONSTANT_STRING)) {
		type->kind = AST_TYPE_CUSTOM;
		type->name.name = cursor_string(cursor);
	} else {
		type->name = rule_user_type_name(cursor);
	}
	return type;
}

struct ast_type *
rule_type(struct cursor *cursor)
{
	descend(cursor);
	struct ast_type *type = rule_any_type(cursor);
	ascend(cursor);
	cursor->advice = advice_after_type(cursor, type);
	return type;
}
