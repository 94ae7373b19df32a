/* type_edits.c: CREATE, ALTER and DROP TYPE. */
#include "query/ddl/schema_edit.h"
#include "query/expr/type_syntax.h"
#include "types/type_name.h"

struct fields {
	VEC(const char *) names;
	VEC(const struct type *) types;
};

static struct fields
fields_of(struct arena *arena, const struct type *udt)
{
	struct fields fields = {0};
	for (size_t i = 0; i < udt->parameter_count; i++) {
		vec_push(arena, &fields.names, udt->field_names[i]);
		vec_push(arena, &fields.types, udt->parameters[i]);
	}
	return fields;
}

static struct error *
check_field_kind(struct schema_edit *edit, const struct ast_column *field)
{
	if (field->type->kind == AST_TYPE_USER &&
	    schema_type(edit->schema, edit->keyspace, field->type->name.name))
		return error_invalid(edit->arena,
				     "A user type cannot contain non-frozen UDTs: use frozen<%s>",
				     field->type->name.name);
	const struct type *type;
	if (type_from_syntax(edit->arena, edit->schema, edit->keyspace, field->type, &type) ==
		    NULL &&
	    type->kind == TYPE_COUNTER)
		return error_invalid(edit->arena, "A user type cannot contain counters");
	return NULL;
}

static struct error *
add_field(struct schema_edit *edit, struct fields *fields, const struct ast_column *field)
{
	const struct type *type;
	TRY(edit_check_column_count(edit, fields->names.count + 1));
	TRY(edit_check_name_length(edit, field->name));
	TRY(check_field_kind(edit, field));
	TRY(type_from_syntax(edit->arena, edit->schema, edit->keyspace, field->type, &type));
	if (type_uses_udt(type, edit->keyspace, edit->name))
		return error_invalid(edit->arena,
				     "Cannot add new field %s of type %s to user type %s.%s as it "
				     "would create a circular reference",
				     field->name, type_name(edit->arena, type), edit->keyspace,
				     edit->name);
	vec_push(edit->arena, &fields->names, field->name);
	vec_push(edit->arena, &fields->types, type);
	return NULL;
}

static struct error *
check_limits(struct schema_edit *edit, const struct type *type)
{
	if (type_is_within_limits(type))
		return NULL;
	return error_invalid(edit->arena,
			     "With this definition of %s a type would be more than %d levels deep "
			     "or have more than %d parts",
			     edit->name, TYPE_DEPTH_MAX, TYPE_NODES_MAX);
}

static struct error *
build_type(struct schema_edit *edit, const struct fields *fields, const struct type **udt)
{
	*udt = type_udt(edit->arena, edit->keyspace, edit->name, fields->names.items,
			fields->types.items, fields->names.count, false);
	for (size_t i = 0; i < fields->names.count; i++)
		if (type_field_index(*udt, fields->names.items[i]) != (int)i)
			return error_invalid(edit->arena, "Duplicate field name '%s' in type '%s'",
					     fields->names.items[i], edit->name);
	return check_limits(edit, *udt);
}

struct error *
edit_create_type(struct schema_edit *edit)
{
	TRY(edit_require_keyspace(edit));
	if (schema_type(edit->schema, edit->keyspace, edit->name))
		return edit->syntax->if_not_exists
			       ? NULL
			       : error_invalid(edit->arena,
					       "A user type with name '%s' already exists",
					       edit->name);
	TRY(edit_check_name_length(edit, edit->name));
	struct fields fields = {0};
	vec_for_each(field, &edit->syntax->definition.columns)
		TRY(add_field(edit, &fields, field));
	const struct type *udt;
	TRY(build_type(edit, &fields, &udt));
	schema_put_type(edit->change, udt);
	return NULL;
}

/** Whether any of @table's first @count columns uses the statement's type. */
static bool
table_uses_type(const struct schema_edit *edit, const struct table *table, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (type_uses_udt(table->columns[i].type, edit->keyspace, edit->name))
			return true;
	return false;
}

static struct error *
check_table_can_grow(struct schema_edit *edit, const struct table *table, const struct type *udt)
{
	const char *field = udt->field_names[udt->parameter_count - 1];
	const struct type *type = udt->parameters[udt->parameter_count - 1];
	/* The same key would get other bytes, and with them another token. */
	if (table_uses_type(edit, table, table->partition_key_count))
		return error_invalid(edit->arena,
				     "Cannot add new field %s of type %s to user type %s.%s as the "
				     "type is being used in partition key by the following tables: "
				     "%s.%s",
				     field, type_name(edit->arena, type), edit->keyspace,
				     edit->name, table->keyspace, table->name);
	if (type_contains(type, TYPE_DURATION) &&
	    table_uses_type(edit, table, table_key_count(table)))
		return error_invalid(edit->arena,
				     "duration type is not supported for PRIMARY KEY columns, and "
				     "the key of table %s uses %s",
				     table->name, edit->name);
	for (size_t i = 0; i < table->column_count; i++)
		TRY(check_limits(edit, type_replace_udt(edit->arena, table->columns[i].type, udt)));
	return NULL;
}

static struct error *
alter_add(struct schema_edit *edit, const struct type *old)
{
	const struct ast_column *field = &edit->syntax->alter.columns.items[0];
	TRY(check_field_kind(edit, field));
	if (type_field_index(old, field->name) >= 0)
		return edit->syntax->alter.lenient
			       ? NULL
			       : error_invalid(
					 edit->arena,
					 "Cannot add field %s to type %s.%s: a field with name "
					 "%s already exists",
					 field->name, edit->keyspace, edit->name, field->name);
	struct fields fields = fields_of(edit->arena, old);
	const struct type *udt;
	TRY(add_field(edit, &fields, field));
	TRY(build_type(edit, &fields, &udt));

	const struct keyspace *keyspace = schema_keyspace(edit->schema, edit->keyspace);
	for (size_t i = 0; i < keyspace->type_count; i++)
		TRY(check_limits(edit, type_replace_udt(edit->arena, keyspace->types[i], udt)));
	for (size_t i = 0; i < keyspace->table_count; i++)
		TRY(check_table_can_grow(edit, keyspace->tables[i], udt));
	schema_put_type(edit->change, udt);
	return NULL;
}

/** The renames apply at once, so two fields can swap names. */
static struct error *
alter_rename(struct schema_edit *edit, const struct type *old)
{
	const struct ast_alter *alter = &edit->syntax->alter;
	TRY(edit_check_column_count(edit, alter->renames.count));
	struct fields fields = fields_of(edit->arena, old);
	bool changed = false;
	vec_for_each(rename, &alter->renames) {
		int index = type_field_index(old, rename->from);
		/* The misspelling is Cassandra's, and its tests match it. */
		if (index < 0 && !alter->lenient)
			return error_invalid(edit->arena, "Unkown field %s in user type %s.%s",
					     rename->from, edit->keyspace, edit->name);
		if (index < 0)
			continue;
		TRY(edit_check_name_length(edit, rename->to));
		fields.names.items[index] = rename->to;
		changed |= strcmp(rename->from, rename->to) != 0;
	}
	const struct type *udt;
	TRY(build_type(edit, &fields, &udt));
	if (changed)
		schema_put_type(edit->change, udt);
	return NULL;
}

struct error *
edit_alter_type(struct schema_edit *edit)
{
	const struct type *udt = schema_type(edit->schema, edit->keyspace, edit->name);
	if (udt == NULL)
		return edit->syntax->if_exists
			       ? NULL
			       : error_invalid(edit->arena, "Type %s.%s doesn't exist",
					       edit->keyspace, edit->name);
	if (edit->syntax->alter.action == AST_ALTER_ADD)
		return alter_add(edit, udt);
	if (edit->syntax->alter.action == AST_ALTER_RENAME)
		return alter_rename(edit, udt);
	return error_invalid(edit->arena, "Altering field types is no longer supported");
}

/** @users is a list of @noun. */
static struct error *
refuse_if_used(struct schema_edit *edit, const char *noun, struct buffer *users)
{
	if (users->len == 0)
		return NULL;
	return error_invalid(edit->arena,
			     "Cannot drop user type '%s.%s' as it is still used by %s %s",
			     edit->keyspace, edit->name, noun, buffer_string(users));
}

struct error *
edit_drop_type(struct schema_edit *edit)
{
	const struct type *udt = schema_type(edit->schema, edit->keyspace, edit->name);
	if (udt == NULL)
		return edit->syntax->if_exists
			       ? NULL
			       : error_invalid(edit->arena, "Type '%s.%s' doesn't exist",
					       edit->keyspace, edit->name);
	const struct keyspace *keyspace = schema_keyspace(edit->schema, edit->keyspace);
	struct buffer users = buffer_in(edit->arena);
	for (size_t i = 0; i < keyspace->type_count; i++)
		if (keyspace->types[i] != udt &&
		    type_uses_udt(keyspace->types[i], edit->keyspace, edit->name))
			buffer_put_listed(&users, keyspace->types[i]->name);
	TRY(refuse_if_used(edit, "user types", &users));
	for (size_t i = 0; i < keyspace->table_count; i++)
		if (table_uses_type(edit, keyspace->tables[i], keyspace->tables[i]->column_count))
			buffer_put_listed(&users, keyspace->tables[i]->name);
	TRY(refuse_if_used(edit, "tables", &users));
	schema_drop_type(edit->change, edit->keyspace, edit->name);
	return NULL;
}
