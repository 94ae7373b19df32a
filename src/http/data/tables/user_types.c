/* user_types.c: createType, alterType, dropType and listTypes. */
#include "http/data/statement.h"
#include "http/data/tables/columns.h"
#include "http/data/tables/descriptors.h"
#include "http/data/tables/tables.h"
#include "query/describe/create_text.h"
#include "types/type.h"

static struct error *
require_fields(struct arena *arena, const struct json *object, const struct json **fields)
{
	TRY(data_check_members(arena, object, data_quote(arena, object->key), "fields"));
	return data_require(arena, object, "fields", JSON_OBJECT, fields);
}

static struct error *
read_fields(struct arena *arena, const struct json *object, ast_columns *columns)
{
	const struct json *fields;
	TRY(require_fields(arena, object, &fields));
	TRY(descriptors_read(arena, fields, columns));
	vec_for_each(field, columns)
		field->type = type_syntax_frozen(arena, field->type);
	return NULL;
}

struct error *
tables_create_type(struct data_call *call)
{
	struct arena *arena = call->arena;
	const char *name;
	const struct json *definition;
	TRY(data_require_name(arena, call->arguments, "name", &name));
	struct data_statement *statement = data_statement_new(call, AST_CREATE_TYPE, name);
	struct ast_statement *syntax = &statement->syntax;
	TRY(data_get_boolean(arena, call->options, "ifNotExists", &syntax->if_not_exists));
	TRY(data_require(arena, call->arguments, "definition", JSON_OBJECT, &definition));
	TRY(read_fields(arena, definition, &syntax->definition.columns));
	if (!syntax->if_not_exists && schema_type(call->schema, call->keyspace, name) != NULL)
		return data_error(arena, DATA_CANNOT_ADD_EXISTING_TYPE,
				  "The type \"%s\" exists already", name);
	data_reply_ok(call);
	return data_run(statement, NULL);
}

static struct error *
read_renames(struct arena *arena, const struct json *object, struct ast_alter *alter)
{
	const struct json *fields;
	TRY(require_fields(arena, object, &fields));
	json_for_each(field, fields) {
		struct ast_rename rename;
		if (field->kind != JSON_STRING)
			return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
					  "The new name of %s must be a string",
					  data_quote(arena, field->key));
		TRY(member_name_read(arena, field->key, &rename.from));
		TRY(member_name_read(arena, field->text, &rename.to));
		vec_push(arena, &alter->renames, rename);
	}
	return NULL;
}

struct error *
tables_alter_type(struct data_call *call)
{
	struct arena *arena = call->arena;
	const char *name;
	const struct json *add = NULL, *rename = NULL;
	struct ast_alter adding = {AST_ALTER_ADD}, renaming = {AST_ALTER_RENAME};
	TRY(data_require_name(arena, call->arguments, "name", &name));
	TRY(data_get(arena, call->arguments, "add", JSON_OBJECT, &add));
	TRY(data_get(arena, call->arguments, "rename", JSON_OBJECT, &rename));
	if (add != NULL)
		TRY(read_fields(arena, add, &adding.columns));
	if (rename != NULL)
		TRY(read_renames(arena, rename, &renaming));
	if (adding.columns.count + renaming.renames.count == 0)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "alterType needs fields to \"add\" or to \"rename\"");

	struct data_statement *statement = data_statement_new(call, AST_ALTER_TYPE, name);
	statement->syntax.alter = renaming;
	if (renaming.renames.count > 0)
		TRY(data_run(statement, NULL));
	/* CQL adds one field at a time. */
	vec_for_each(field, &adding.columns) {
		statement = data_statement_new(call, AST_ALTER_TYPE, name);
		statement->syntax.alter = (struct ast_alter){AST_ALTER_ADD, .columns = {field, 1}};
		TRY(data_run(statement, NULL));
	}
	data_reply_ok(call);
	return NULL;
}

struct error *
tables_drop_type(struct data_call *call)
{
	const char *name;
	TRY(data_require_name(call->arena, call->arguments, "name", &name));
	struct data_statement *statement = data_statement_new(call, AST_DROP_TYPE, name);
	TRY(data_get_boolean(call->arena, call->options, "ifExists", &statement->syntax.if_exists));
	if (!statement->syntax.if_exists && schema_type(call->schema, call->keyspace, name) == NULL)
		return data_error(call->arena, DATA_CANNOT_DROP_UNKNOWN_TYPE,
				  "There is no type \"%s\"", name);
	data_reply_ok(call);
	return data_run(statement, NULL);
}

/* Clients expect the fields of a listed type to be native. */
static void
put_type(struct arena *arena, struct buffer *out, const struct type *udt)
{
	struct buffer cql = buffer_in(arena);
	create_text_type(&cql, udt);
	bool is_flat = udt->depth <= 1;
	json_open(out, NULL, '{');
	if (is_flat)
		descriptor_put_udt(out, udt);
	else
		json_add_string(out, "udtName", udt->name);
	descriptor_put_support(out, is_flat, buffer_string(&cql));
	json_close(out, '}');
}

struct error *
tables_list_types(struct data_call *call)
{
	bool explains = false;
	TRY(data_get_boolean(call->arena, call->options, "explain", &explains));
	const struct keyspace *keyspace = schema_keyspace(call->schema, call->keyspace);
	json_open(&call->status, "types", '[');
	for (size_t i = 0; i < keyspace->type_count; i++) {
		if (explains)
			put_type(call->arena, &call->status, keyspace->types[i]);
		else
			json_add_string(&call->status, NULL, keyspace->types[i]->name);
	}
	json_close(&call->status, ']');
	return NULL;
}
