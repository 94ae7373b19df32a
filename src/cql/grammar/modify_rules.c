/* modify_rules.c: the grammar of INSERT, UPDATE, DELETE and BATCH. */
#include "base/buffer.h"
#include "base/hash_map.h"
#include "cql/grammar/rules.h"

static void
rule_using(struct cursor *cursor, struct ast_using *using)
{
	if (!take(cursor, "USING"))
		return;
	do {
		if (take(cursor, "TTL")) {
			using->ttl = rule_integer_or_marker(cursor);
		} else {
			require(cursor, "TIMESTAMP");
			using->timestamp = rule_integer_or_marker(cursor);
		}
	} while (take(cursor, "AND"));
}

static void
rule_insert_json(struct cursor *cursor, struct ast_modify *insert)
{
	insert->json = rule_constant_or_marker(cursor, AST_CONSTANT_STRING, "a string");
	if (take(cursor, "DEFAULT") && !take(cursor, "NULL")) {
		require(cursor, "UNSET");
		insert->default_unset = true;
	}
}

static void
rule_insert_values(struct cursor *cursor, struct ast_modify *insert)
{
	if (sees(cursor, "VALUES"))
		cursor->advice = "An INSERT must name its columns";
	require(cursor, "(");
	do
		vec_push(cursor->arena, &insert->columns, cursor_column(cursor));
	while (take(cursor, ","));
	require(cursor, ")");
	require(cursor, "VALUES");
	require(cursor, "(");
	do
		vec_push(cursor->arena, &insert->values, rule_term(cursor));
	while (take(cursor, ","));
	require(cursor, ")");
	if (sees(cursor, ","))
		cursor->advice = "An INSERT writes one row: send several, or put them in a BATCH";
}

static void
rule_insert(struct cursor *cursor, struct ast_statement *statement)
{
	statement->kind = AST_INSERT;
	require(cursor, "INTO");
	statement->name = cursor_qualified_name(cursor, "table");
	if (take(cursor, "JSON"))
		rule_insert_json(cursor, &statement->modify);
	else
		rule_insert_values(cursor, &statement->modify);
	note_expected(cursor, "IF");
	statement->if_not_exists = take_if_not_exists(cursor);
	rule_using(cursor, &statement->modify.using);
}

/** The column on the right of an assignment, which must be the one on its left. */
static void
rule_same_column(struct cursor *cursor, const struct ast_assignment *assignment, const char *form)
{
	struct slice place = cursor->token.text;
	if (strcmp(cursor_column(cursor), assignment->target.column) != 0)
		cursor_fail(cursor, place, "Only expressions of the form %s are supported.", form);
}

/** What follows the equals sign in c = c + value and its kin. */
static void
rule_self_assignment(struct cursor *cursor, struct ast_assignment *assignment)
{
	bool subtracts = cursor_ahead_is(cursor, 1, "-");
	rule_same_column(cursor, assignment, subtracts ? "X = X -<value>" : "X = X +<value>");
	assignment->kind = subtracts ? AST_ASSIGN_SUBTRACT : AST_ASSIGN_ADD;
	/* In c = c -1 the sign is part of the number. */
	if (sees_constant(cursor, AST_CONSTANT_INTEGER)) {
		assignment->value = rule_constant(cursor);
		return;
	}
	cursor_advance(cursor);
	assignment->value = rule_term(cursor);
}

static bool
sees_self_assignment(const struct cursor *cursor)
{
	if (!column_is_ahead(cursor, 0))
		return false;
	struct lexeme next = cursor_look_ahead(cursor, 1);
	return word_is_among(next.spelling, "+ -") ||
	       lexeme_is_constant(&next, AST_CONSTANT_INTEGER);
}

static struct ast_assignment
rule_assignment(struct cursor *cursor)
{
	struct ast_assignment assignment = {.target = rule_target(cursor)};
	bool whole = assignment.target.kind == AST_TARGET_COLUMN;
	if (whole && take(cursor, "+="))
		assignment.kind = AST_ASSIGN_ADD;
	else if (whole && take(cursor, "-="))
		assignment.kind = AST_ASSIGN_SUBTRACT;
	else
		require(cursor, "=");

	bool may_refer_to_itself = whole && assignment.kind == AST_ASSIGN_SET;
	if (may_refer_to_itself && sees_self_assignment(cursor)) {
		rule_self_assignment(cursor, &assignment);
		return assignment;
	}
	assignment.value = rule_term(cursor);
	if (may_refer_to_itself && take_quietly(cursor, "+")) {
		assignment.kind = AST_ASSIGN_PREPEND;
		rule_same_column(cursor, &assignment, "X = <value> + X");
	}
	return assignment;
}

static bool
replaces_column(const struct ast_assignment *assignment)
{
	return assignment->kind == AST_ASSIGN_SET && assignment->target.kind == AST_TARGET_COLUMN;
}

/** Whether @seen already had the field that @target names. A NUL keeps its key from a column's. */
static bool
repeats_field(struct arena *arena, struct hash_map *seen, struct ast_target *target)
{
	if (target->kind != AST_TARGET_FIELD)
		return false;
	struct buffer key = buffer_in(arena);
	buffer_printf(&key, "%s%c%s", target->column, '\0', target->field);
	return hash_map_put(seen, buffer_slice(&key), target) != NULL;
}

/** A column or a field that is given a whole new value can have no other assignment. */
static void
check_assignments(struct cursor *cursor, const struct ast_modify *update)
{
	if (update->assignments.count == 1)
		return;
	struct hash_map by_column = {0};
	vec_for_each(assignment, &update->assignments) {
		const char *column = assignment->target.column;
		const struct ast_assignment *earlier =
			hash_map_put(&by_column, slice_of_string(column), assignment);
		if (repeats_field(cursor->arena, &by_column, &assignment->target) ||
		    (earlier && (replaces_column(earlier) || replaces_column(assignment))))
			cursor_fail(cursor, cursor->previous,
				    "Multiple incompatible setting of column %s", column);
	}
	hash_map_free(&by_column);
}

static void
rule_where_and_if(struct cursor *cursor, struct ast_statement *statement)
{
	if (sees_end(cursor))
		cursor->advice = "A write names its rows by key; TRUNCATE empties a whole table";
	require(cursor, "WHERE");
	rule_where(cursor, &statement->modify.where);
	if (!take(cursor, "IF"))
		return;
	/* A column may be called "exists". */
	if (!cursor_ahead_is(cursor, 1, "= != < <= > >= IN CONTAINS [ .") && take(cursor, "EXISTS"))
		statement->if_exists = true;
	else
		rule_conditions(cursor, &statement->modify.conditions);
}

static void
rule_update(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_modify *update = &statement->modify;
	statement->kind = AST_UPDATE;
	statement->name = cursor_qualified_name(cursor, "table");
	rule_using(cursor, &update->using);
	require(cursor, "SET");
	do
		vec_push(cursor->arena, &update->assignments, rule_assignment(cursor));
	while (take(cursor, ","));
	check_assignments(cursor, update);
	rule_where_and_if(cursor, statement);
}

static void
rule_delete(struct cursor *cursor, struct ast_statement *statement)
{
	statement->kind = AST_DELETE;
	if (!take(cursor, "FROM")) {
		do
			vec_push(cursor->arena, &statement->modify.deletions, rule_target(cursor));
		while (take(cursor, ","));
		require(cursor, "FROM");
	}
	statement->name = cursor_qualified_name(cursor, "table");
	if (take_pair(cursor, "USING", "TIMESTAMP"))
		statement->modify.using.timestamp = rule_integer_or_marker(cursor);
	rule_where_and_if(cursor, statement);
}

bool
rule_modification(struct cursor *cursor, struct ast_statement *statement)
{
	if (take(cursor, "INSERT"))
		rule_insert(cursor, statement);
	else if (take(cursor, "UPDATE"))
		rule_update(cursor, statement);
	else if (take(cursor, "DELETE"))
		rule_delete(cursor, statement);
	else
		return false;
	return true;
}

void
rule_batch(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_batch *batch = &statement->batch;
	statement->kind = AST_BATCH;
	if (take(cursor, "UNLOGGED"))
		batch->kind = AST_BATCH_UNLOGGED;
	else if (take(cursor, "COUNTER"))
		batch->kind = AST_BATCH_COUNTER;
	require(cursor, "BATCH");
	rule_using(cursor, &batch->using);
	for (;;) {
		struct ast_statement *member = arena_new(cursor->arena, struct ast_statement);
		if (!rule_modification(cursor, member))
			break;
		vec_push(cursor->arena, &batch->statements, member);
		take_quietly(cursor, ";");
	}
	require(cursor, "APPLY");
	require(cursor, "BATCH");
}
