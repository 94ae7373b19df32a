#include "query/ddl/schema_edit.h"

#include <ctype.h>

#include "query/expr/type_syntax.h"
#include "types/type.h"
#include "types/type_name.h"

struct error *
edit_refuse_existing(struct schema_edit *edit, const char *table)
{
	if (edit->syntax->if_not_exists)
		return NULL;
	struct error *error =
		table[0] ? error_new(edit->arena, ERROR_ALREADY_EXISTS,
				     "Cannot add already existing table \"%s\" to keyspace \"%s\"",
				     table, edit->keyspace)
			 : error_new(edit->arena, ERROR_ALREADY_EXISTS,
				     "Cannot add existing keyspace \"%s\"", edit->keyspace);
	error->keyspace = arena_strdup(edit->arena, edit->keyspace);
	error->name = arena_strdup(edit->arena, table);
	return error;
}

struct error *
edit_require_keyspace(struct schema_edit *edit)
{
	if (schema_keyspace(edit->schema, edit->keyspace))
		return NULL;
	return error_invalid(edit->arena, "Keyspace '%s' doesn't exist", edit->keyspace);
}

struct error *
edit_check_column_count(struct schema_edit *edit, size_t count)
{
	if (count <= COLUMNS_MAX)
		return NULL;
	return error_invalid(
		edit->arena,
		"A table can have at most %d columns, and a type as many fields (got %zu)",
		COLUMNS_MAX, count);
}

struct error *
edit_check_name_length(struct schema_edit *edit, const char *name)
{
	if (strlen(name) <= MEMBER_NAME_MAX)
		return NULL;
	return error_invalid(edit->arena, "A name can be at most %d bytes long (got %zu)",
			     MEMBER_NAME_MAX, strlen(name));
}

struct error *
edit_column_type(struct schema_edit *edit, const struct ast_column *column,
		 const struct type **type)
{
	TRY(edit_check_name_length(edit, column->name));
	TRY(type_from_syntax(edit->arena, edit->schema, edit->keyspace, column->type, type));
	if ((*type)->kind != TYPE_UDT || (*type)->frozen)
		return NULL;
	for (size_t i = 0; i < (*type)->parameter_count; i++)
		if (type_is_multi_cell((*type)->parameters[i]))
			return error_invalid(
				edit->arena,
				"Non-frozen UDTs with nested non-frozen collections are "
				"not supported for column %s: use frozen<%s>",
				column->name, type_name(edit->arena, *type));
	return NULL;
}

bool
is_plain_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((uint8_t)*at) && *at != '_')
			return false;
	return name[0] != '\0';
}
