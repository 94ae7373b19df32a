/* keyspace_edits.c: CREATE, ALTER and DROP KEYSPACE. */
#include "query/ddl/replication_option.h"

/** *@replication stays NULL, and *@durable_writes as it is, unless the statement has them. */
static struct error *
read_options(struct schema_edit *edit, const struct ast_option **replication, bool *durable_writes)
{
	vec_for_each(option, &edit->syntax->definition.options) {
		if (strcmp(option->name, "replication") == 0) {
			TRY(option_require_map(edit->arena, option));
			*replication = option;
		} else if (strcmp(option->name, "durable_writes") == 0) {
			TRY(option_boolean(edit->arena, option, durable_writes));
		} else {
			return option_unknown(edit->arena, option);
		}
	}
	return NULL;
}

struct error *
edit_create_keyspace(struct schema_edit *edit)
{
	const struct ast_option *option = NULL;
	bool durable_writes = true;
	TRY(read_options(edit, &option, &durable_writes));
	if (option == NULL)
		return error_invalid(edit->arena, "Missing mandatory option 'replication'");
	if (schema_keyspace(edit->schema, edit->keyspace))
		return edit_refuse_existing(edit, "");
	struct option_map replication;
	TRY(replication_option_read(edit, option, (struct option_map){0}, &replication));
	schema_put_keyspace(edit->change, edit->keyspace, replication, durable_writes);
	return NULL;
}

struct error *
edit_alter_keyspace(struct schema_edit *edit)
{
	const struct keyspace *keyspace = schema_keyspace(edit->schema, edit->keyspace);
	const struct ast_option *option = NULL;
	bool durable_writes = keyspace && keyspace->durable_writes;
	TRY(read_options(edit, &option, &durable_writes));
	if (keyspace == NULL)
		return edit->syntax->if_exists ? NULL : edit_require_keyspace(edit);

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
