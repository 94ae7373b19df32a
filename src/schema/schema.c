#include "schema/keyspace.h"
#include "schema/role_edits.h"
#include "types/type.h"

/* Keyspaces, tables and types are each kept in a heap array of pointers, sorted by name. */
#define NAME_OFFSET(array) offsetof(__typeof__(**(array)), name)
#define named_find(array, count, key)                                                              \
	find_named((const void **)(array), count, NAME_OFFSET(array), key)
#define named_replace(array, count, key, item)                                                     \
	replace_named((const void ***)(array), count, NAME_OFFSET(*(array)), key, item)

static const char *
name_of(const void *item, size_t offset)
{
	return *(const char *const *)((const char *)item + offset);
}

static size_t
lower_bound(const void **items, size_t count, size_t offset, const char *name)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		if (strcmp(name_of(items[middle], offset), name) < 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static const void *
find_named(const void **items, size_t count, size_t offset, const char *name)
{
	size_t at = lower_bound(items, count, offset, name);
	return at < count && strcmp(name_of(items[at], offset), name) == 0 ? items[at] : NULL;
}

/* Put @item, or nothing if it is NULL, under @name. Returns what was there. */
static const void *
replace_named(const void ***array, size_t *count, size_t offset, const char *name, const void *item)
{
	size_t at = lower_bound(*array, *count, offset, name);
	const void *old = find_named(*array, *count, offset, name);
	const void **items = *array = xrealloc(*array, (*count + 1) * sizeof(void *));
	if (old != NULL)
		memmove(&items[at], &items[at + 1], (--*count - at) * sizeof(void *));
	if (item != NULL) {
		memmove(&items[at + 1], &items[at], ((*count)++ - at) * sizeof(void *));
		items[at] = item;
	}
	return old;
}

struct keyspace *
keyspace_new(const char *name, uint32_t slot)
{
	struct keyspace *keyspace = xcalloc(1, sizeof(*keyspace));
	keyspace->references = 1;
	keyspace->name = arena_strdup(&keyspace->arena, name);
	keyspace->slot = slot;
	return keyspace;
}

struct keyspace *
keyspace_copy(const struct keyspace *keyspace)
{
	struct keyspace *copy = keyspace_new(keyspace->name, keyspace->slot);
	copy->replication = option_map_copy(&copy->arena, keyspace->replication);
	copy->durable_writes = keyspace->durable_writes;
	copy->types = xcalloc(keyspace->type_count + 1, sizeof(void *));
	for (size_t i = 0; i < keyspace->type_count; i++)
		copy->types[copy->type_count++] = type_copy(&copy->arena, keyspace->types[i]);
	copy->tables = xcalloc(keyspace->table_count + 1, sizeof(void *));
	for (size_t i = 0; i < keyspace->table_count; i++)
		copy->tables[copy->table_count++] = table_ref(keyspace->tables[i]);
	return copy;
}

static void
keyspace_unref(const struct keyspace *keyspace)
{
	struct keyspace *owned = (struct keyspace *)keyspace;
	if (owned == NULL || --owned->references > 0)
		return;
	for (size_t i = 0; i < owned->table_count; i++)
		table_unref(owned->tables[i]);
	free((void *)owned->tables);
	free((void *)owned->types);
	arena_free(&owned->arena);
	free(owned);
}

void
keyspace_put_table(struct keyspace *keyspace, const struct table *table)
{
	table_unref(named_replace(&keyspace->tables, &keyspace->table_count, table->name, table));
}

void
keyspace_remove_table(struct keyspace *keyspace, const char *name)
{
	table_unref(named_replace(&keyspace->tables, &keyspace->table_count, name, NULL));
}

void
keyspace_put_type(struct keyspace *keyspace, const struct type *udt)
{
	named_replace(&keyspace->types, &keyspace->type_count, udt->name,
		      type_copy(&keyspace->arena, udt));
}

void
keyspace_remove_type(struct keyspace *keyspace, const char *name)
{
	named_replace(&keyspace->types, &keyspace->type_count, name, NULL);
}

void
schema_attach(struct schema *schema, const struct keyspace *keyspace)
{
	keyspace_unref(named_replace(&schema->keyspaces, &schema->keyspace_count, keyspace->name,
				     keyspace));
}

void
schema_detach(struct schema *schema, const char *name)
{
	keyspace_unref(named_replace(&schema->keyspaces, &schema->keyspace_count, name, NULL));
}

const struct schema *
schema_new(void)
{
	struct schema *schema = xcalloc(1, sizeof(*schema));
	schema->references = 1;
	schema->version = uuid_from_name(SLICE_EMPTY);
	return schema;
}

const struct schema *
schema_ref(const struct schema *schema)
{
	((struct schema *)schema)->references++;
	return schema;
}

void
schema_unref(const struct schema *schema)
{
	struct schema *owned = (struct schema *)schema;
	if (owned == NULL || --owned->references > 0)
		return;
	for (size_t i = 0; i < owned->keyspace_count; i++)
		keyspace_unref(owned->keyspaces[i]);
	free((void *)owned->keyspaces);
	for (size_t i = 0; i < owned->role_count; i++)
		role_unref(owned->roles[i]);
	free((void *)owned->roles);
	hash_map_free(&owned->tables_by_id);
	arena_free(&owned->arena);
	free(owned);
}

void
schema_release(const struct schema **schema)
{
	schema_unref(*schema);
}

const struct keyspace *
schema_keyspace(const struct schema *schema, const char *name)
{
	return named_find(schema->keyspaces, schema->keyspace_count, name);
}

const struct table *
keyspace_table(const struct keyspace *keyspace, const char *name)
{
	return named_find(keyspace->tables, keyspace->table_count, name);
}

const struct table *
keyspace_table_with_index(const struct keyspace *keyspace, const char *name)
{
	for (size_t i = 0; i < keyspace->table_count; i++)
		if (table_index_named(keyspace->tables[i], name) != NULL)
			return keyspace->tables[i];
	return NULL;
}

const struct type *
keyspace_type(const struct keyspace *keyspace, const char *name)
{
	return named_find(keyspace->types, keyspace->type_count, name);
}

const struct table *
schema_table(const struct schema *schema, const char *keyspace, const char *name)
{
	const struct keyspace *found = schema_keyspace(schema, keyspace);
	return found ? keyspace_table(found, name) : NULL;
}

const struct type *
schema_type(const struct schema *schema, const char *keyspace, const char *name)
{
	const struct keyspace *found = schema_keyspace(schema, keyspace);
	return found ? keyspace_type(found, name) : NULL;
}

const struct table *
schema_table_by_id(const struct schema *schema, struct uuid id)
{
	return hash_map_get(&schema->tables_by_id, uuid_slice(&id));
}

bool
keyspace_is_system(const char *name)
{
	static const char *const names[] = {
		"system",	 "system_auth",	 "system_distributed",	  "system_schema",
		"system_traces", "system_views", "system_virtual_schema",
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}
