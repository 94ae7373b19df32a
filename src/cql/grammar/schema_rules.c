/* schema_rules.c: the grammar of CREATE, ALTER and DROP. */
#include "base/hash_map.h"
#include "cql/grammar/rules.h"

/** The object of the statement is none that Manto has: recognize it or fail. */
static void
rule_other_object(struct cursor *cursor, struct ast_statement *statement, const char *allowed)
{
	if (!word_is_among(cursor->token.spelling, allowed))
		cursor_reject(cursor);
	else if (sees(cursor, "FUNCTION"))
		rule_unsupported(cursor, statement, "User-defined functions");
	else if (sees(cursor, "AGGREGATE"))
		rule_unsupported(cursor, statement, "User-defined aggregates");
	else if (sees(cursor, "TRIGGER"))
		rule_unsupported(cursor, statement, "Triggers");
	else
		rule_unsupported(cursor, statement, FEATURE_IDENTITIES);
}

/** NULL if there is none. */
static struct ast_expr *
rule_mask(struct cursor *cursor)
{
	if (!take_quietly(cursor, "MASKED"))
		return NULL;
	require(cursor, "WITH");
	struct ast_expr *call = arena_new(cursor->arena, struct ast_expr);
	*call = (struct ast_expr){AST_EXPR_CALL, .name.name = "mask_default", .height = 1};
	if (!cursor_ahead_is(cursor, 1, "( .") && take(cursor, "DEFAULT"))
		return call;
	call->name = rule_function_name(cursor);
	if (cursor_ahead_is(cursor, 1, ")") && take_pair(cursor, "(", ")"))
		return call;
	const struct ast_expr *arguments = rule_tuple_literal(cursor);
	call->operands = arguments->operands;
	call->height = arguments->height;
	return call;
}

static struct ast_column
rule_field(struct cursor *cursor)
{
	struct ast_column field = {.name = cursor_name(cursor, "a field name")};
	field.type = rule_type(cursor);
	return field;
}

static struct ast_column
rule_column_definition(struct cursor *cursor)
{
	struct ast_column column = {.name = cursor_name(cursor, "a column name")};
	column.type = rule_type(cursor);
	column.is_static = take(cursor, "STATIC");
	column.mask = rule_mask(cursor);
	return column;
}

/** Names with commas between them, and a closing parenthesis. */
static void
rule_column_names(struct cursor *cursor, ast_names *names)
{
	do
		vec_push(cursor->arena, names, cursor_name(cursor, "a column name"));
	while (take(cursor, ","));
	require(cursor, ")");
}

static void
declare_key(struct ast_definition *table, struct ast_primary_key key)
{
	if (table->key_count++ == 0)
		table->key = key;
}

/** What follows PRIMARY KEY when it stands alone. */
static void
rule_key_columns(struct cursor *cursor, struct ast_definition *table)
{
	struct ast_primary_key key = {0};
	require(cursor, "(");
	if (take(cursor, "("))
		rule_column_names(cursor, &key.partition);
	else
		vec_push(cursor->arena, &key.partition, cursor_name(cursor, "a column name"));
	if (take(cursor, ","))
		rule_column_names(cursor, &key.clustering);
	else
		require(cursor, ")");
	declare_key(table, key);
}

static void
rule_table_element(struct cursor *cursor, struct ast_definition *table)
{
	if (take_pair(cursor, "PRIMARY", "KEY")) {
		rule_key_columns(cursor, table);
		return;
	}
	bool is_constraint = word_is_among(cursor->token.spelling, "CONSTRAINT FOREIGN");
	struct ast_column column = rule_column_definition(cursor);
	vec_push(cursor->arena, &table->columns, column);
	if (take_pair(cursor, "PRIMARY", "KEY")) {
		struct ast_primary_key key = {0};
		vec_push(cursor->arena, &key.partition, column.name);
		declare_key(table, key);
		if (sees(cursor, "("))
			cursor->advice = "Is a comma missing before PRIMARY KEY?";
	}
	if (is_constraint)
		cursor->advice = "CQL has no foreign keys or named constraints";
}

static void
rule_type_element(struct cursor *cursor, struct ast_definition *type)
{
	vec_push(cursor->arena, &type->columns, rule_field(cursor));
}

/** A list in parentheses, in which any comma may lack its element. */
static void
rule_body(struct cursor *cursor, struct ast_definition *definition,
	  void (*rule_element)(struct cursor *, struct ast_definition *))
{
	require(cursor, "(");
	rule_element(cursor, definition);
	while (take(cursor, ","))
		if (!sees(cursor, ",") && !sees(cursor, ")"))
			rule_element(cursor, definition);
	require(cursor, ")");
}

static void
rule_keyspace(struct cursor *cursor, struct ast_statement *statement)
{
	statement->name.name = cursor_schema_name(cursor, "keyspace");
	if (statement->kind == AST_CREATE_KEYSPACE && !sees(cursor, "WITH"))
		cursor->advice = "A keyspace needs WITH replication = {'class': "
				 "'NetworkTopologyStrategy', 'replication_factor': 1}";
	require(cursor, "WITH");
	rule_options(cursor, &statement->definition.options, NULL);
}

static struct error *
check_repeats(struct arena *arena, const struct ast_statement *statement)
{
	const struct ast_definition *table = &statement->definition;
	const char *keyspace = statement->name.keyspace, *name = statement->name.name;
	name = keyspace ? arena_printf(arena, "%s.%s", keyspace, name) : name;
	SCOPED(hash_map_free) struct hash_map declared = {0};
	SCOPED(hash_map_free) struct hash_map ordered = {0};
	vec_for_each(column, &table->columns)
		if (hash_map_put(&declared, slice_of_string(column->name), arena))
			return error_invalid(arena,
					     "Duplicate column '%s' declaration for table '%s'",
					     column->name, name);
	vec_for_each(ordering, &table->clustering_order)
		if (hash_map_put(&ordered, slice_of_string(ordering->column), arena))
			return error_invalid(
				arena,
				"Duplicate column '%s' in CLUSTERING ORDER BY clause for "
				"table '%s'",
				ordering->column, name);
	if (table->key_count > 1)
		return error_invalid(arena,
				     "Multiple PRIMARY KEY specified for table '%s' (exactly one "
				     "required)",
				     name);
	return NULL;
}

static void
rule_create_table(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_definition *table = &statement->definition;
	statement->name = cursor_qualified_name(cursor, "table");
	struct slice place = cursor->previous;
	rule_body(cursor, table, rule_table_element);
	if (take(cursor, "WITH"))
		rule_options(cursor, &table->options, table);
	/* Cassandra's parser stops at a repeat, so that hides a syntax error after it. */
	const struct error *repeat = check_repeats(cursor->arena, statement);
	if (repeat == NULL)
		return;
	cursor->error = NULL;
	cursor_fail(cursor, place, "%s", repeat->message);
	cursor->error->code = repeat->code;
}

static void
rule_create_view(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_definition *view = &statement->definition;
	statement->name = cursor_qualified_name(cursor, "view");
	require(cursor, "AS");
	require(cursor, "SELECT");
	view->view_query = arena_new(cursor->arena, struct ast_statement);
	rule_view_query(cursor, view->view_query);
	require(cursor, "PRIMARY");
	require(cursor, "KEY");
	rule_key_columns(cursor, view);
	if (take(cursor, "WITH"))
		rule_options(cursor, &view->options, view);
	if (view->compact_storage)
		cursor_fail(cursor, cursor->previous,
			    "COMPACT STORAGE tables are not allowed starting with version 4.0");
}

static struct ast_index_target
rule_index_target(struct cursor *cursor)
{
	static const char *const words[] = {
		[AST_INDEX_VALUES] = "VALUES",
		[AST_INDEX_KEYS] = "KEYS",
		[AST_INDEX_ENTRIES] = "ENTRIES",
		[AST_INDEX_FULL] = "FULL",
	};
	struct ast_index_target target = {0};
	for (enum ast_index_part part = AST_INDEX_VALUES; part <= AST_INDEX_FULL; part++) {
		if (cursor_ahead_is(cursor, 1, "(") && take_pair(cursor, words[part], "(")) {
			target.part = part;
			break;
		}
	}
	target.column = cursor_column(cursor);
	if (target.part != AST_INDEX_COLUMN)
		require(cursor, ")");
	return target;
}

static void
rule_create_index(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_create_index *index = &statement->create_index;
	if (!take(cursor, "ON")) {
		index->index.name = cursor_schema_name(cursor, "index");
		require(cursor, "ON");
	}
	statement->name = cursor_qualified_name(cursor, "table");
	require(cursor, "(");
	if (!take(cursor, ")")) {
		do
			vec_push(cursor->arena, &index->targets, rule_index_target(cursor));
		while (take(cursor, ","));
		require(cursor, ")");
	}
	if (take(cursor, "USING"))
		index->class_name = cursor_string(cursor);
	if (take(cursor, "WITH"))
		rule_options(cursor, &index->options, NULL);
}

static void
begin_create(struct cursor *cursor, struct ast_statement *statement, enum ast_statement_kind kind)
{
	statement->kind = kind;
	statement->if_not_exists = take_if_not_exists(cursor);
}

void
rule_create(struct cursor *cursor, struct ast_statement *statement)
{
	bool custom = sees(cursor, "CUSTOM");
	if (take_keyspace_keyword(cursor)) {
		begin_create(cursor, statement, AST_CREATE_KEYSPACE);
		rule_keyspace(cursor, statement);
	} else if (take_table_keyword(cursor)) {
		begin_create(cursor, statement, AST_CREATE_TABLE);
		rule_create_table(cursor, statement);
	} else if (take(cursor, "TYPE")) {
		begin_create(cursor, statement, AST_CREATE_TYPE);
		statement->name = rule_user_type_name(cursor);
		rule_body(cursor, &statement->definition, rule_type_element);
	} else if (take(cursor, "INDEX") || take_pair(cursor, "CUSTOM", "INDEX")) {
		begin_create(cursor, statement, AST_CREATE_INDEX);
		statement->create_index.custom = custom;
		rule_create_index(cursor, statement);
	} else if (take_pair(cursor, "MATERIALIZED", "VIEW")) {
		begin_create(cursor, statement, AST_CREATE_VIEW);
		rule_create_view(cursor, statement);
	} else if (sees(cursor, "OR") && take_pair(cursor, "OR", "REPLACE")) {
		rule_other_object(cursor, statement, "FUNCTION AGGREGATE");
	} else if (!rule_role(cursor, statement, AST_CREATE_ROLE)) {
		rule_other_object(cursor, statement, "FUNCTION AGGREGATE TRIGGER");
	}
}

static void
rule_renames(struct cursor *cursor, struct ast_alter *alter, const char *what)
{
	alter->action = AST_ALTER_RENAME;
	alter->lenient = take_if_exists(cursor);
	do {
		struct ast_rename rename = {.from = cursor_name(cursor, what)};
		require(cursor, "TO");
		rename.to = cursor_name(cursor, what);
		vec_push(cursor->arena, &alter->renames, rename);
	} while (take(cursor, "AND"));
}

static void
rule_alter_column(struct cursor *cursor, struct ast_alter *alter)
{
	alter->lenient = take_if_exists(cursor);
	struct ast_column column = {.name = cursor_column(cursor)};
	alter->action = AST_ALTER_COLUMN_MASK;
	if (!alter->lenient && take(cursor, "TYPE")) {
		alter->action = AST_ALTER_COLUMN_TYPE;
		column.type = rule_type(cursor);
	} else if (!take_pair(cursor, "DROP", "MASKED")) {
		column.mask = rule_mask(cursor);
		if (column.mask == NULL)
			reject_expecting(cursor, "MASKED");
	}
	vec_push(cursor->arena, &alter->columns, column);
}

static void
rule_add_columns(struct cursor *cursor, struct ast_alter *alter)
{
	alter->action = AST_ALTER_ADD;
	alter->lenient = take_if_not_exists(cursor);
	bool several = take(cursor, "(");
	do
		vec_push(cursor->arena, &alter->columns, rule_column_definition(cursor));
	while (several && take(cursor, ","));
	if (several)
		require(cursor, ")");
	else if (sees(cursor, ","))
		cursor->advice = "Put several columns in parentheses";
}

static void
rule_drop_columns(struct cursor *cursor, struct ast_alter *alter)
{
	alter->action = AST_ALTER_DROP;
	alter->lenient = take_if_exists(cursor);
	bool several = take(cursor, "(");
	do
		vec_push(cursor->arena, &alter->columns,
			 (struct ast_column){.name = cursor_name(cursor, "a column name")});
	while (several && take(cursor, ","));
	if (several)
		require(cursor, ")");
	if (!take_pair(cursor, "USING", "TIMESTAMP"))
		return;
	if (!sees_constant(cursor, AST_CONSTANT_INTEGER))
		reject_expecting(cursor, "an integer");
	alter->timestamp = rule_constant(cursor);
}

/** SQL's ADD COLUMN c int would otherwise read as a column called "column". */
static void
refuse_column_keyword(struct cursor *cursor)
{
	if (!cursor_ahead_is(cursor, 1, "COLUMN"))
		return;
	bool adds = sees(cursor, "ADD");
	struct lexeme extra = cursor_look_ahead(cursor, adds ? 3 : 2);
	if ((lexeme_is_name(&extra) || lexeme_is(&extra, "SET")) &&
	    !word_is_among(extra.spelling, "STATIC MASKED TYPE"))
		cursor_fail(cursor, cursor_look_ahead(cursor, 1).text,
			    "CQL has no COLUMN keyword: leave it out");
}

static void
rule_alter_table(struct cursor *cursor, struct ast_alter *alter)
{
	refuse_column_keyword(cursor);
	if (take(cursor, "ADD")) {
		rule_add_columns(cursor, alter);
	} else if (take(cursor, "DROP")) {
		if (cursor_ahead_is(cursor, 1, "STORAGE") &&
		    take_pair(cursor, "COMPACT", "STORAGE"))
			alter->action = AST_ALTER_DROP_COMPACT;
		else
			rule_drop_columns(cursor, alter);
	} else if (take(cursor, "RENAME")) {
		if (sees(cursor, "TO"))
			cursor->advice = "A table cannot be renamed";
		rule_renames(cursor, alter, "a column name");
	} else if (take(cursor, "ALTER")) {
		rule_alter_column(cursor, alter);
	} else {
		require(cursor, "WITH");
		alter->action = AST_ALTER_OPTIONS;
		rule_options(cursor, &alter->options, NULL);
	}
}

static void
rule_alter_type(struct cursor *cursor, struct ast_alter *alter)
{
	if (take(cursor, "ADD")) {
		alter->action = AST_ALTER_ADD;
		alter->lenient = take_if_not_exists(cursor);
		vec_push(cursor->arena, &alter->columns, rule_field(cursor));
	} else if (take(cursor, "RENAME")) {
		rule_renames(cursor, alter, "a field name");
	} else {
		require(cursor, "ALTER");
		alter->action = AST_ALTER_COLUMN_TYPE;
		struct ast_column field = {.name = cursor_name(cursor, "a field name")};
		require(cursor, "TYPE");
		field.type = rule_type(cursor);
		vec_push(cursor->arena, &alter->columns, field);
	}
}

static void
begin_change(struct cursor *cursor, struct ast_statement *statement, enum ast_statement_kind kind)
{
	statement->kind = kind;
	statement->if_exists = take_if_exists(cursor);
}

void
rule_alter(struct cursor *cursor, struct ast_statement *statement)
{
	if (take_keyspace_keyword(cursor)) {
		begin_change(cursor, statement, AST_ALTER_KEYSPACE);
		rule_keyspace(cursor, statement);
	} else if (take_table_keyword(cursor)) {
		begin_change(cursor, statement, AST_ALTER_TABLE);
		statement->name = cursor_qualified_name(cursor, "table");
		rule_alter_table(cursor, &statement->alter);
	} else if (take(cursor, "TYPE")) {
		begin_change(cursor, statement, AST_ALTER_TYPE);
		statement->name = rule_user_type_name(cursor);
		rule_alter_type(cursor, &statement->alter);
	} else if (take_pair(cursor, "MATERIALIZED", "VIEW")) {
		begin_change(cursor, statement, AST_ALTER_VIEW);
		statement->name = cursor_qualified_name(cursor, "view");
		require(cursor, "WITH");
		rule_options(cursor, &statement->definition.options, NULL);
	} else if (!rule_role(cursor, statement, AST_ALTER_ROLE)) {
		cursor_reject(cursor);
	}
}

void
rule_drop(struct cursor *cursor, struct ast_statement *statement)
{
	if (take_keyspace_keyword(cursor)) {
		begin_change(cursor, statement, AST_DROP_KEYSPACE);
		statement->name.name = cursor_schema_name(cursor, "keyspace");
	} else if (take_table_keyword(cursor)) {
		begin_change(cursor, statement, AST_DROP_TABLE);
		statement->name = cursor_qualified_name(cursor, "table");
	} else if (take(cursor, "TYPE")) {
		begin_change(cursor, statement, AST_DROP_TYPE);
		statement->name = rule_user_type_name(cursor);
	} else if (take(cursor, "INDEX")) {
		begin_change(cursor, statement, AST_DROP_INDEX);
		statement->name = cursor_qualified_name(cursor, "index");
	} else if (take_pair(cursor, "MATERIALIZED", "VIEW")) {
		begin_change(cursor, statement, AST_DROP_VIEW);
		statement->name = cursor_qualified_name(cursor, "view");
	} else if (!rule_role(cursor, statement, AST_DROP_ROLE)) {
		rule_other_object(cursor, statement, "FUNCTION AGGREGATE TRIGGER IDENTITY");
	}
}
