#include "http/data/commands.h"

#include "http/data/keyspaces.h"

const struct data_command data_commands[] = {
	{"createKeyspace", DATA_ON_DATABASE, DATA_NEEDS_CREATE, data_create_keyspace,
	 "name options", "replication"},
	{"createNamespace", DATA_ON_DATABASE, DATA_NEEDS_CREATE, data_create_keyspace,
	 "name options", "replication"},
	{"dropKeyspace", DATA_ON_DATABASE, DATA_NEEDS_DROP, data_drop_keyspace, "name"},
	{"dropNamespace", DATA_ON_DATABASE, DATA_NEEDS_DROP, data_drop_keyspace, "name"},
	{"findKeyspaces", DATA_ON_DATABASE, DATA_NEEDS_LOGIN, data_find_keyspaces},
	{"findNamespaces", DATA_ON_DATABASE, DATA_NEEDS_LOGIN, data_find_namespaces},
	{"findEmbeddingProviders", DATA_ON_DATABASE, DATA_NEEDS_LOGIN,
	 data_find_embedding_providers, "options", "filterModelStatus"},
	{"findRerankingProviders", DATA_ON_DATABASE, DATA_NEEDS_LOGIN,
	 data_find_reranking_providers, "options", "filterModelStatus"},

	/* Collections. */

	/* Tables, types and indexes. */

	{NULL},
};

static NOINLINE struct error *
refuse(struct arena *arena, enum data_target target, struct slice name)
{
	static const char *const places[] = {"/v1", "A keyspace", "A collection", "A table"};
	enum data_error_code code = DATA_COMMAND_UNKNOWN;
	struct buffer known = buffer_in(arena);
	for (const struct data_command *row = data_commands; row->name != NULL; row++) {
		if (row->target == target)
			buffer_printf(&known, "%s%s", known.len > 0 ? ", " : "", row->name);
		else if (MIN(row->target, target) == DATA_ON_COLLECTION &&
			 slice_equal(slice_of_string(row->name), name))
			code = target == DATA_ON_TABLE ? DATA_UNSUPPORTED_TABLE_COMMAND
						       : DATA_UNSUPPORTED_COLLECTION_COMMAND;
	}
	return data_error(arena, code, "%s has no command %s. It takes: %s", places[target],
			  data_quote(arena, name), buffer_string(&known));
}

struct error *
data_command_find(struct arena *arena, enum data_target target, struct slice name,
		  const struct data_command **command)
{
	for (*command = data_commands; (*command)->name != NULL; ++*command)
		if ((*command)->target == target &&
		    slice_equal(slice_of_string((*command)->name), name))
			return NULL;
	return refuse(arena, target, name);
}
