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

static bool
differ_beyond_generation(const struct table *a, const struct table *b)
{
	if (a == b)
		return false;
	SCOPED(arena_free) struct arena arena = {0};
	struct table_draft draft = table_draft_of(&arena, a);
	draft.generation = b->generation;
	return !table_draft_matches(&draft, b);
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
		else if (differ_beyond_generation(old, now))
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
