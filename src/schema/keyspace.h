/* keyspace.h: making keyspaces. Private to schema/, which changes one only while it is unshared. */
#pragma once
#include "schema/schema.h"

/** Empty, with one reference. */
struct keyspace *keyspace_new(const char *name, uint32_t slot);
/** With one reference. It shares the tables. */
struct keyspace *keyspace_copy(const struct keyspace *keyspace);

/** Takes over the reference, and drops the one to a table of the same name. */
void keyspace_put_table(struct keyspace *keyspace, const struct table *table);
void keyspace_remove_table(struct keyspace *keyspace, const char *name);
/** Copies @udt. */
void keyspace_put_type(struct keyspace *keyspace, const struct type *udt);
void keyspace_remove_type(struct keyspace *keyspace, const char *name);

/** The same two for the keyspaces of a schema. */
void schema_attach(struct schema *schema, const struct keyspace *keyspace);
void schema_detach(struct schema *schema, const char *name);
