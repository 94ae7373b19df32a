/* chosen_tables.h: the tables that a verb's arguments name. */
#pragma once
#include "base/uuid.h"
#include "http/admin.h"

#define TABLES_ARGUMENTS "[KEYSPACE [TABLE]...]"

/** Copied out, since a table belongs to one shard and one version of the schema. */
struct chosen_table {
	struct uuid id;
	const char *keyspace;
	const char *name;
};

typedef VEC(struct chosen_table) chosen_tables;

chosen_tables admin_all_tables(const struct admin_call *call);
/** By the arguments keyspace, and tables or table. The keyspace may be "KEYSPACE.TABLE". */
MUST_USE struct error *admin_choose_tables(const struct admin_call *call, chosen_tables *tables);

/** The running shard's. */
struct store *admin_store(const struct admin_target *target);
/** In the running shard's schema, until the caller yields; NULL if it has been dropped. */
const struct table *admin_table(const struct admin_target *target, struct uuid id);

typedef struct error *table_task_fn(void *context, struct arena *arena, struct store *store,
				    struct uuid table);

/** Run @task on all shards at once, unless the table has been dropped. Yields. */
MUST_USE struct error *admin_on_shards(struct admin_call *call, const struct chosen_table *table,
				       table_task_fn *task, void *context);

/** What this node stores of all tables, in memory and in files. Yields. */
uint64_t admin_load_bytes(const struct admin_target *target);
