/* schema.h: all keyspaces, types, tables and roles at one moment. Immutable; one shard's. */
#pragma once
#include "base/hash_map.h"
#include "schema/table.h"

#define SIMPLE_STRATEGY "org.apache.cassandra.locator.SimpleStrategy"
#define NETWORK_TOPOLOGY_STRATEGY "org.apache.cassandra.locator.NetworkTopologyStrategy"
#define LOCAL_STRATEGY "org.apache.cassandra.locator.LocalStrategy"

/** Shared by the schemas in which nothing in it changed. */
struct keyspace {
	size_t references;
	struct arena arena;

	const char *name;
	/* A full "class", and "replication_factor" or a number for each data centre. */
	struct option_map replication;
	bool durable_writes;
	uint32_t slot; /* Small, unique within a schema, and kept until the keyspace is dropped. */

	const struct type **types; /* By name, and not frozen. */
	size_t type_count;
	const struct table **tables; /* By name. */
	size_t table_count;
};

/** Each level includes the one before. */
enum protection_level {
	PROTECTION_NONE,
	PROTECTION_LOGINS,
	PROTECTION_PERMISSIONS,
};

/** It is the cluster's, so that no node can be left open by its own settings. */
struct protection {
	enum protection_level level;
	uint8_t key[32]; /* Seals what clients carry from node to node. */
};

/** Hold a reference across a yield. A table that did not change is the same pointer. */
struct schema {
	size_t references;
	struct arena arena;

	uint64_t position;		   /* In the metadata log, of its last change. */
	struct uuid version;		   /* What drivers compare. */
	const struct keyspace **keyspaces; /* By name. */
	size_t keyspace_count;
	const struct table **tables; /* Of every keyspace. */
	size_t table_count;
	const struct table **views; /* Those of the tables that are materialized views. */
	size_t view_count;
	struct hash_map tables_by_id;

	struct protection protection;
	const struct role **roles; /* By name. See role.h. */
	size_t role_count;
};

/** Empty, with one reference. */
const struct schema *schema_new(void);
const struct schema *schema_ref(const struct schema *schema);
/** NULL is ignored. */
void schema_unref(const struct schema *schema);
/** For SCOPED. */
void schema_release(const struct schema **schema);

/* These give NULL if there is none, and take no reference. */
const struct keyspace *schema_keyspace(const struct schema *schema, const char *name);
const struct table *schema_table(const struct schema *schema, const char *keyspace,
				 const char *name);
const struct table *schema_table_by_id(const struct schema *schema, struct uuid id);
const struct type *schema_type(const struct schema *schema, const char *keyspace, const char *name);
const struct table *keyspace_table(const struct keyspace *keyspace, const char *name);
const struct table *keyspace_table_with_index(const struct keyspace *keyspace, const char *name);
const struct type *keyspace_type(const struct keyspace *keyspace, const char *name);

/**
 * Whether @name is one of the server's own keyspaces, which users cannot define or alter. Of these
 * only system_traces is in the cluster's schema and stores rows; query/system has the rest.
 */
bool keyspace_is_system(const char *name);

/** As the native protocol's event has it. */
struct schema_difference {
	const char *change; /* "CREATED", "UPDATED" or "DROPPED". */
	const char *target; /* "KEYSPACE", "TABLE" or "TYPE". */
	const char *keyspace;
	const char *name; /* NULL for a keyspace. */
};

/** Call @visit for each thing that differs. A truncated table does not. */
void schema_compare(const struct schema *before, const struct schema *after,
		    void (*visit)(void *context, const struct schema_difference *difference),
		    void *context);
