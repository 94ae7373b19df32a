/* table_schema.c: createTable, alterTable, dropTable and listTables. */
#include "http/data/statement.h"
#include "http/data/tables/columns.h"
#include "http/data/tables/descriptors.h"
#include "http/data/tables/services.h"
#include "http/data/tables/tables.h"
#include "http/data/tables/values.h"
#include "schema/compact.h"

static struct error *
add_key_column(struct arena *arena, struct ast_definition *definition, struct slice name,
	       ast_names *key)
{
	vec_for_each(column, &definition->columns) {
		if (slice_equal(slice_of_string(column->name), name)) {
			column->type = type_syntax_frozen(arena, column->type);
			vec_push(arena, key, column->name);
			return NULL;
		}
	}
	return data_error(arena, DATA_PRIMARY_KEY_DEFINITION_INCORRECT,
			  "The primary key has %s, which is not among the columns",
			  data_quote(arena, name));
}

static struct error *
read_partition_sort(struct arena *arena, const struct json *sort, struct ast_definition *definition)
{
	json_for_each(member, sort) {
		bool descending;
		if (!json_to_direction(member, &descending))
			return data_error(arena, DATA_PRIMARY_KEY_DEFINITION_INCORRECT,
					  "%s in \"partitionSort\" must be 1 or -1",
					  data_quote(arena, member->key));
		TRY(add_key_column(arena, definition, member->key, &definition->key.clustering));
		vec_push(arena, &definition->clustering_order,
			 {arena_string(arena, member->key), descending});
	}
	return NULL;
}

static struct error *
read_primary_key(struct arena *arena, const struct json *key, struct ast_definition *definition)
{
	definition->key_count = 1;
	if (key != NULL && key->kind == JSON_STRING)
		return add_key_column(arena, definition, key->text, &definition->key.partition);
	const struct json *partition = NULL, *sort = NULL;
	if (key != NULL && key->kind == JSON_OBJECT) {
		TRY(data_check_members(arena, key, "\"primaryKey\"", "partitionBy partitionSort"));
		TRY(data_get(arena, key, "partitionBy", JSON_ARRAY, &partition));
		TRY(data_get(arena, key, "partitionSort", JSON_OBJECT, &sort));
	}
	if (partition == NULL || partition->count == 0)
		return data_error(arena, DATA_PRIMARY_KEY_DEFINITION_INCORRECT,
				  "\"primaryKey\" must be a column's name, or an object with names "
				  "in \"partitionBy\"");
	json_for_each(name, partition) {
		if (name->kind != JSON_STRING)
			return data_error(arena, DATA_PRIMARY_KEY_DEFINITION_INCORRECT,
					  "\"partitionBy\" takes names, not %s",
					  json_kind_name(name->kind));
		TRY(add_key_column(arena, definition, name->text, &definition->key.partition));
	}
	return sort != NULL ? read_partition_sort(arena, sort, definition) : NULL;
}

struct error *
tables_create(struct data_call *call)
{
	struct arena *arena = call->arena;
	const char *name;
	const struct json *definition, *columns;
	column_services services = {0};
	TRY(data_require_name(arena, call->arguments, "name", &name));
	struct data_statement *statement = data_statement_new(call, AST_CREATE_TABLE, name);
	struct ast_statement *syntax = &statement->syntax;
	TRY(data_get_boolean(arena, call->options, "ifNotExists", &syntax->if_not_exists));
	TRY(data_require(arena, call->arguments, "definition", JSON_OBJECT, &definition));
	TRY(data_check_members(arena, definition, "\"definition\"", "columns primaryKey"));
	TRY(data_require(arena, definition, "columns", JSON_OBJECT, &columns));
	TRY(descriptors_read(arena, columns, &syntax->definition.columns));
	TRY(services_add_declared(arena, &services, columns));
	TRY(read_primary_key(arena, data_member(definition, "primaryKey"), &syntax->definition));

	const struct table *rival = schema_table(call->schema, call->keyspace, name);
	if (rival != NULL && table_is_collection(rival))
		return data_error(arena, DATA_CANNOT_ADD_EXISTING_TABLE,
				  "\"%s\" is the name of a collection", name);
	struct result result;
	struct error *error = data_run(statement, &result);
	if (error != NULL && error->code == ERROR_ALREADY_EXISTS)
		return data_error(arena, DATA_CANNOT_ADD_EXISTING_TABLE,
				  "The table \"%s\" exists already", name);
	TRY(error);
	data_reply_ok(call);
	return result.kind == RESULT_SCHEMA_CHANGE ? services_store(call, name, &services) : NULL;
}

static struct error *
add_columns(struct data_call *call, const struct json *columns)
{
	struct data_statement *statement =
		data_statement_new(call, AST_ALTER_TABLE, call->table->name);
	struct ast_alter *alter = &statement->syntax.alter;
	column_services services = {0};
	alter->action = AST_ALTER_ADD;
	TRY(descriptors_read(call->arena, columns, &alter->columns));
	TRY(services_add_declared(call->arena, &services, columns));
	vec_for_each(column, &alter->columns) {
		const struct column *rival = table_column(call->table, column->name);
		if (rival != NULL)
			return data_error(call->arena, DATA_CANNOT_ADD_EXISTING_COLUMNS,
					  "The column %s exists already",
					  column_quoted(call->arena, rival));
	}
	TRY(data_run(statement, NULL));
	return services_store(call, call->table->name, &services);
}

static struct error *
drop_columns(struct data_call *call, const struct json *names)
{
	struct data_statement *statement =
		data_statement_new(call, AST_ALTER_TABLE, call->table->name);
	statement->syntax.alter.action = AST_ALTER_DROP;
	statement->syntax.alter.drops_any_type = true;
	json_for_each(name, names) {
		const struct column *column;
		TRY(column_named_by(call, name, &column));
		vec_push(call->arena, &statement->syntax.alter.columns, {column->name});
	}
	return data_run(statement, NULL);
}

/* @columns is an object of services to add, or an array of names to remove them from. */
static struct error *
change_services(struct data_call *call, const struct json *columns)
{
	bool adds = columns->kind == JSON_OBJECT;
	column_services services = {0};
	json_for_each(item, columns) {
		const struct column *column;
		TRY(adds ? column_named(call, item->key, &column)
			 : column_named_by(call, item, &column));
		if (!type_is_float_vector(column->type))
			return data_error(call->arena, DATA_COMMAND_FIELD_VALUE_INVALID,
					  "%s is not a vector", column_quoted(call->arena, column));
		TRY(services_add(call->arena, &services, column->name, adds ? item : NULL));
	}
	return services_store(call, call->table->name, &services);
}

struct error *
tables_alter(struct data_call *call)
{
	struct arena *arena = call->arena;
	const struct json *operation, *details, *columns;
	TRY(data_require(arena, call->arguments, "operation", JSON_OBJECT, &operation));
	TRY(data_check_members(arena, operation, "\"operation\"",
			       "add drop addVectorize dropVectorize"));
	if (operation->count != 1)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "\"operation\" must have one of add, drop, addVectorize and "
				  "dropVectorize");
	const char *verb = arena_string(arena, operation->first->key);
	bool adds = strcmp(verb, "add") == 0 || strcmp(verb, "addVectorize") == 0;
	TRY(data_require(arena, operation, verb, JSON_OBJECT, &details));
	TRY(data_check_members(arena, details, verb, "columns"));
	TRY(data_require(arena, details, "columns", adds ? JSON_OBJECT : JSON_ARRAY, &columns));
	if (columns->count == 0)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID, "\"columns\" is empty");
	data_reply_ok(call);
	if (strcmp(verb, "add") == 0)
		return add_columns(call, columns);
	if (strcmp(verb, "drop") == 0)
		return drop_columns(call, columns);
	return change_services(call, columns);
}

struct error *
tables_drop(struct data_call *call)
{
	const char *name;
	TRY(data_require_name(call->arena, call->arguments, "name", &name));
	struct data_statement *statement = data_statement_new(call, AST_DROP_TABLE, name);
	TRY(data_get_boolean(call->arena, call->options, "ifExists", &statement->syntax.if_exists));
	const struct table *table = schema_table(call->schema, call->keyspace, name);
	if (table != NULL && table_is_collection(table))
		return data_error(call->arena, DATA_CANNOT_DROP_UNKNOWN_TABLE,
				  "\"%s\" is a collection: use deleteCollection", name);
	if (table == NULL && !statement->syntax.if_exists)
		return data_error(call->arena, DATA_CANNOT_DROP_UNKNOWN_TABLE,
				  "There is no table \"%s\"", name);
	data_reply_ok(call);
	return data_run(statement, NULL);
}

static void
put_table(struct arena *arena, struct buffer *out, const struct table *table)
{
	json_open(out, NULL, '{');
	json_add_string(out, "name", table->name);
	json_open(out, "definition", '{');
	json_open(out, "columns", '{');
	for (uint32_t i = 0; i < table->column_count; i++)
		if (!table_hides_column(table, &table->columns[i]))
			descriptor_put(arena, out, table, &table->columns[i]);
	json_close(out, '}');
	json_open(out, "primaryKey", '{');
	json_open(out, "partitionBy", '[');
	for (uint32_t i = 0; i < table->partition_key_count; i++)
		json_add_string(out, NULL, table->columns[i].name);
	json_close(out, ']');
	json_open(out, "partitionSort", '{');
	for (uint32_t i = table->partition_key_count; i < primary_key_width(table); i++)
		json_add_integer(out, table->columns[i].name,
				 table->columns[i].descending ? -1 : 1);
	buffer_put_string(out, "}}}}");
}

struct error *
tables_list(struct data_call *call)
{
	bool explains = false;
	TRY(data_get_boolean(call->arena, call->options, "explain", &explains));
	const struct keyspace *keyspace = schema_keyspace(call->schema, call->keyspace);
	json_open(&call->status, "tables", '[');
	for (size_t i = 0; i < keyspace->table_count; i++) {
		const struct table *table = keyspace->tables[i];
		if (table_is_collection(table) || table->view != NULL)
			continue;
		if (explains)
			put_table(call->arena, &call->status, table);
		else
			json_add_string(&call->status, NULL, table->name);
	}
	json_close(&call->status, ']');
	return NULL;
}
