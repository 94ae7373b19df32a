/*
 * system_tables.h: the tables that describe the node and the schema. They have is_system set, and
 * their rows are produced when they are read. They cannot be written. One set for each shard.
 */
#pragma once
#include "query/service.h"
#include "row/read.h"
#include "schema/schema.h"

#define RELEASE_VERSION "5.0.0"
#define CQL_VERSION "3.4.7"

struct store;

struct setting_value {
	const char *name;
	const char *value; /* NULL if it has none. */
};

/** What the rest of the node tells the tables. Borrowed. */
struct system_sources {
	const struct setting_value *settings;
	size_t setting_count;
	struct store *store; /* This shard's. */
	size_t cache_bytes;  /* The most that all shards' caches may take. */
	const char *snapshot_directory;
};

/** Copies @sources. */
struct system_tables *system_tables_new(const struct system_sources *sources);
void system_tables_free(struct system_tables *tables);

/**
 * Their keyspaces. Never changes. system_auth is also in the cluster's schema, which has its
 * replication and none of its tables.
 */
const struct schema *system_tables_schema(const struct system_tables *tables);
/** Whether system_virtual_schema describes @keyspace, rather than system_schema. */
bool keyspace_is_virtual(const char *keyspace);

/** coordinator_read() for one of them. Keys are encoded with the cluster's partitioner. Yields. */
MUST_USE struct error *system_tables_read(struct query_service *service, struct arena *arena,
					  const struct table *table,
					  const struct read_command *command,
					  struct read_result *result);
