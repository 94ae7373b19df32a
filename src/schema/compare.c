/* compare.c: what differs between two schemas, in an order that drivers can follow. */
#include "schema/draft.h"
#include "schema/schema.h"
#include "types/type.h"

struct visitor {
	void (*visit)(void *context, const struct schema_difference *difference);
	void *context;
};

static void
report(struct visitor visitor, const char *change, const char *target,
       const struct keyspace *keyspace, const char *name)
{
	visitor.visit(visitor.context,
		      &(struct schema_difference){change, target, keyspace->name, name});
}

static struct slice
encode_without_generation(struct arena *arena, const struct table *table)
{
	struct table_draft draft = table_draft_of(arena, table);
	draft.generation = 0;
	struct buffer bytes = buffer_in(arena);
	table_draft_write(&bytes, &draft);
	return buffer_slice(&bytes);
}

static bool
same_definition(const struct table *a, const struct table *b)
{
	SCOPED(arena_free) struct arena arena = {0};
	return a == b || slice_equal(encode_without_generation(&arena, a),
				     encode_without_generation(&arena, b));
}

/* @after is NULL if the keyspace is gone. */
static void
report_dropped(struct visitor visitor, const struct keyspace *before, const struct keyspace *after)
{
	for (size_t i = 0; i < before->table_count; i++) {
		const struct table *old = before->tables[i];
		const struct table *now = after ? keyspace_table(after, old->name) : NULL;
		if (now == NULL || !uuid_equal(now->id, old->id))
			report(visitor, "DROPPED", "TABLE", before, old->name);
	}
	for (size_t i = 0; i < before->type_count; i++)
		if (after == NULL || keyspace_type(after, before->types[i]->name) == NULL)
			report(visitor, "DROPPED", "TYPE", before, before->types[i]->name);
	if (after == NULL)
		report(visitor, "DROPPED", "KEYSPACE", before, NULL);
}

/* @before is NULL if the keyspace is new. */
static void
report_put(struct visitor visitor, const struct keyspace *before, const struct keyspace *after)
{
	if (before == NULL)
		report(visitor, "CREATED", "KEYSPACE", after, NULL);
	else if (before->durable_writes != after->durable_writes ||
		 !option_map_equal(before->replication, after->replication))
		report(visitor, "UPDATED", "KEYSPACE", after, NULL);
	for (size_t i = 0; i < after->type_count; i++) {
		const struct type *now = after->types[i];
		const struct type *old = before ? keyspace_type(before, now->name) : NULL;
		if (old == NULL || !type_equal(old, now))
			report(visitor, old ? "UPDATED" : "CREATED", "TYPE", after, now->name);
	}
	for (size_t i = 0; i < after->table_count; i++) {
		const struct table *now = after->tables[i];
		const struct table *old = before ? keyspace_table(before, now->name) : NULL;
		if (old == NULL || !uuid_equal(old->id, now->id))
			report(visitor, "CREATED", "TABLE", after, now->name);
		else if (!same_definition(old, now))
			report(visitor, "UPDATED", "TABLE", after, now->name);
	}
}

void
schema_compare(const struct schema *before, const struct schema *after,
	       void (*visit)(void *context, const struct schema_difference *difference),
	       void *context)
{
	struct visitor visitor = {visit, context};
	for (size_t i = 0; i < before->keyspace_count; i++) {
		const struct keyspace *now = schema_keyspace(after, before->keyspaces[i]->name);
		if (now != before->keyspaces[i])
			report_dropped(visitor, before->keyspaces[i], now);
	}
	for (size_t i = 0; i < after->keyspace_count; i++) {
		const struct keyspace *old = schema_keyspace(before, after->keyspaces[i]->name);
		if (old != after->keyspaces[i])
			report_put(visitor, old, after->keyspaces[i]);
	}
}
