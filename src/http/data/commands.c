#include "http/data/commands.h"

#include "http/data/collections/commands.h"
#include "http/data/collections/settings.h"
#include "http/data/keyspaces.h"
#include "http/data/tables/tables.h"

/* What a filter matched shows in the counts, as it does in a conditional write of CQL. */
#define READ_AND_WRITE (DATA_NEEDS_SELECT | DATA_NEEDS_MODIFY)

const struct data_command data_commands[] = {
	{"createKeyspace", DATA_ON_DATABASE, DATA_NEEDS_CREATE, data_create_keyspace,
	 "name options", "replication"},
	{"createNamespace", DATA_ON_DATABASE, DATA_NEEDS_CREATE, data_create_keyspace,
	 "name options", "replication"},
	{"dropKeyspace", DATA_ON_DATABASE, DATA_NEEDS_DROP, data_drop_keyspace, "name options"},
	{"dropNamespace", DATA_ON_DATABASE, DATA_NEEDS_DROP, data_drop_keyspace, "name options"},
	{"findKeyspaces", DATA_ON_DATABASE, DATA_NEEDS_LOGIN, data_find_keyspaces, "options"},
	{"findNamespaces", DATA_ON_DATABASE, DATA_NEEDS_LOGIN, data_find_namespaces, "options"},
	{"findEmbeddingProviders", DATA_ON_DATABASE, DATA_NEEDS_LOGIN,
	 data_find_embedding_providers, "options", "filterModelStatus"},
	{"findRerankingProviders", DATA_ON_DATABASE, DATA_NEEDS_LOGIN,
	 data_find_reranking_providers, "options", "filterModelStatus"},

	{"createCollection", DATA_ON_KEYSPACE, DATA_NEEDS_CREATE, collection_create, "name options",
	 COLLECTION_OPTIONS},
	{"findCollections", DATA_ON_KEYSPACE, DATA_NEEDS_LOGIN, collection_list, "options",
	 "explain"},
	{"deleteCollection", DATA_ON_KEYSPACE, DATA_NEEDS_DROP, collection_delete, "name options"},

	{"findOne", DATA_ON_COLLECTION, DATA_NEEDS_SELECT, documents_find_one,
	 "filter sort projection options", "includeSimilarity includeSortVector"},
	{"find", DATA_ON_COLLECTION, DATA_NEEDS_SELECT, documents_find,
	 "filter sort projection options",
	 "limit skip pageState includeSimilarity includeSortVector"},
	{"findAndRerank", DATA_ON_COLLECTION, DATA_NEEDS_SELECT, documents_find_and_rerank,
	 "filter sort projection options",
	 "limit hybridLimits rerankQuery rerankOn rerank includeScores includeSortVector"},
	{"countDocuments", DATA_ON_COLLECTION, DATA_NEEDS_SELECT, documents_count,
	 "filter options"},
	{"estimatedDocumentCount", DATA_ON_COLLECTION, DATA_NEEDS_SELECT, documents_estimate_count,
	 "options"},
	{"insertOne", DATA_ON_COLLECTION, DATA_NEEDS_MODIFY, documents_insert_one,
	 "document options"},
	{"insertMany", DATA_ON_COLLECTION, DATA_NEEDS_MODIFY, documents_insert_many,
	 "documents options", "ordered returnDocumentResponses"},
	{"updateOne", DATA_ON_COLLECTION, READ_AND_WRITE, documents_update_one,
	 "filter update sort options", "upsert"},
	{"updateMany", DATA_ON_COLLECTION, READ_AND_WRITE, documents_update_many,
	 "filter update options", "upsert pageState"},
	{"deleteOne", DATA_ON_COLLECTION, READ_AND_WRITE, documents_delete_one,
	 "filter sort options"},
	{"deleteMany", DATA_ON_COLLECTION, READ_AND_WRITE, documents_delete_many, "filter options"},
	{"findOneAndUpdate", DATA_ON_COLLECTION, READ_AND_WRITE, documents_find_one_and_update,
	 "filter update sort projection options", "upsert returnDocument"},
	{"findOneAndReplace", DATA_ON_COLLECTION, READ_AND_WRITE, documents_find_one_and_replace,
	 "filter replacement sort projection options", "upsert returnDocument"},
	{"findOneAndDelete", DATA_ON_COLLECTION, READ_AND_WRITE, documents_find_one_and_delete,
	 "filter sort projection options"},

	/* Tables, types and indexes. */
	{"createTable", DATA_ON_KEYSPACE, DATA_NEEDS_CREATE, tables_create,
	 "name definition options", "ifNotExists"},
	{"dropTable", DATA_ON_KEYSPACE, DATA_NEEDS_DROP, tables_drop, "name options", "ifExists"},
	{"listTables", DATA_ON_KEYSPACE, DATA_NEEDS_LOGIN, tables_list, "options", "explain"},
	{"createType", DATA_ON_KEYSPACE, DATA_NEEDS_CREATE, tables_create_type,
	 "name definition options", "ifNotExists"},
	{"alterType", DATA_ON_KEYSPACE, DATA_NEEDS_ALTER, tables_alter_type, "name add rename"},
	{"dropType", DATA_ON_KEYSPACE, DATA_NEEDS_DROP, tables_drop_type, "name options",
	 "ifExists"},
	{"listTypes", DATA_ON_KEYSPACE, DATA_NEEDS_LOGIN, tables_list_types, "options", "explain"},
	{"dropIndex", DATA_ON_KEYSPACE, DATA_NEEDS_ALTER, tables_drop_index, "name options",
	 "ifExists"},
	{"alterTable", DATA_ON_TABLE, DATA_NEEDS_ALTER, tables_alter, "operation"},
	{"createIndex", DATA_ON_TABLE, DATA_NEEDS_ALTER, tables_create_index,
	 "name definition indexType options", "ifNotExists"},
	{"createTextIndex", DATA_ON_TABLE, DATA_NEEDS_ALTER, tables_create_text_index,
	 "name definition indexType options", "ifNotExists"},
	{"createVectorIndex", DATA_ON_TABLE, DATA_NEEDS_ALTER, tables_create_vector_index,
	 "name definition indexType options", "ifNotExists"},
	{"listIndexes", DATA_ON_TABLE, DATA_NEEDS_LOGIN, tables_list_indexes, "options", "explain"},
	{"insertOne", DATA_ON_TABLE, DATA_NEEDS_MODIFY, tables_insert_one, "document"},
	{"insertMany", DATA_ON_TABLE, DATA_NEEDS_MODIFY, tables_insert_many, "documents options",
	 "ordered returnDocumentResponses"},
	{"find", DATA_ON_TABLE, DATA_NEEDS_SELECT, tables_find, "filter projection sort options",
	 "limit skip pageState includeSimilarity includeSortVector"},
	{"findOne", DATA_ON_TABLE, DATA_NEEDS_SELECT, tables_find_one,
	 "filter projection sort options", "includeSimilarity includeSortVector"},
	{"updateOne", DATA_ON_TABLE, DATA_NEEDS_MODIFY, tables_update_one, "filter update options"},
	{"deleteOne", DATA_ON_TABLE, DATA_NEEDS_MODIFY, tables_delete_one, "filter"},
	{"deleteMany", DATA_ON_TABLE, DATA_NEEDS_MODIFY, tables_delete_many, "filter"},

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
