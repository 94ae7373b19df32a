/* keyspace_edits.c: CREATE, ALTER and DROP KEYSPACE. */
#include "query/ddl/replication_option.h"

/** What is wrong whatever the schema holds. *@replication is NULL if the statement has none. */
static struct error *
check_options(struct schema_edit *edit, const struct ast_option **replication)
{
	const ast_options *given = &edit->syntax->definition.options;
	vec_for_each(option, given)
		if (strcmp(option->name, "replication") != 0 &&
		    strcmp(option->name, "durable_writes") != 0)
			return option_unknown(edit->arena, option);
	*replication = option_find(given, "replication");
	if (*replication == NULL)
		return NULL;
	TRY(option_require_map(edit->arena, *replication));
	if ((*replication)->entries.count > 0 && option_entry(*replication, "class") == NULL)
		return error_config(edit->arena, "Missing replication strategy class");
	return NULL;
}

/** *@durable_writes stays as it is unless the statement sets it. */
static struct error *
read_durable_writes(struct schema_edit *edit, bool *durable_writes)
{
	const struct ast_option *option =
		option_find(&edit->syntax->definition.options, "durable_writes");
	return option ? option_boolean(edit->arena, option, durable_writes) : NULL;
}

struct error *
edit_create_keyspace(struct schema_edit *edit)
{
	const struct ast_option *option;
	TRY(check_options(edit, &option));
	if (option == NULL)
		return error_invalid(edit->arena, "Missing mandatory option 'replication'");
	if (schema_keyspace(edit->schema, edit->keyspace))
		return edit_refuse_existing(edit, "");
	bool durable_writes = true;
	TRY(read_durable_writes(edit, &durable_writes));
	struct option_map replication;
	TRY(replication_option_read(edit, option, (struct option_map){0}, &replication));
	schema_put_keyspace(edit->change, edit->keyspace, replication, durable_writes);
	return NULL;
}

struct error *
edit_alter_keyspace(struct schema_edit *edit)
{
	const struct keyspace *keyspace = schema_keyspace(edit->schema, edit->keyspace);
	const struct ast_option *option;
	TRY(check_options(edit, &option));
	if (keyspace == NULL)
		return edit->syntax->if_exists ? NULL : edit_require_keyspace(edit);

	bool durable_writes = keyspace->durable_writes;
	TRY(read_durable_writes(edit, &durable_writes));
	struct option_map replication = keyspace->replication;
	if (option && option->entries.count > 0)
		TRY(replication_option_read(edit, option, keyspace->replication, &replication));
	if (durable_writes != keyspace->durable_writes ||
	    !option_map_equal(replication, keyspace->replication))
		schema_put_keyspace(edit->change, edit->keyspace, replication, durable_writes);
	return NULL;
}

struct error *
edit_drop_keyspace(struct schema_edit *edit)
{
	if (schema_keyspace(edit->schema, edit->keyspace) == NULL)
		return edit->syntax->if_exists ? NULL : edit_require_keyspace(edit);
	schema_drop_keyspace(edit->change, edit->keyspace);
	return NULL;
}
