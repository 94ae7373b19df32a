/*
 * change.h: edits that lead from one schema to the next, as the bytes that the metadata log holds.
 *
 * Each function appends an edit to @change. They apply in order, all or none. "Put" creates or
 * replaces. CQL's rules are the caller's to check; only what would break a schema is refused here.
 */
#pragma once
#include "base/error.h"
#include "schema/draft.h"
#include "schema/schema.h"

void schema_put_keyspace(struct buffer *change, const char *name, struct option_map replication,
			 bool durable_writes);
/** With all that is in it. */
void schema_drop_keyspace(struct buffer *change, const char *name);
/** A table with a new id gets the change's position as its generation; another keeps its own. */
void schema_put_table(struct buffer *change, const struct table_draft *draft);
void schema_drop_table(struct buffer *change, struct uuid id);
/** Raise its generation, and its views', to the change's position. */
void schema_truncate_table(struct buffer *change, struct uuid id);
/** Also updates the types and tables that use @udt. */
void schema_put_type(struct buffer *change, const struct type *udt);
void schema_drop_type(struct buffer *change, const char *keyspace, const char *name);

/** What @change, at log position @position, makes of @schema. *@next has one reference. */
MUST_USE struct error *schema_apply(struct arena *arena, const struct schema *schema,
				    struct slice change, uint64_t position,
				    const struct schema **next);

/** All of @schema. */
void schema_write(struct buffer *out, const struct schema *schema);
/** *@schema has one reference. Tables that are the same in @known (may be NULL) are shared. */
MUST_USE struct error *schema_read(struct arena *arena, struct slice bytes,
				   const struct schema *known, const struct schema **schema);
