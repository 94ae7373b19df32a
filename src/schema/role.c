#include "schema/role_edits.h"

const struct role *
schema_role(const struct schema *schema, const char *name)
{
	size_t at = schema_role_place(schema, name);
	return at < schema->role_count && strcmp(schema->roles[at]->definition.name, name) == 0
		       ? schema->roles[at]
		       : NULL;
}

size_t
schema_role_place(const struct schema *schema, const char *name)
{
	size_t low = 0;
	for (size_t high = schema->role_count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(schema->roles[middle]->definition.name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t
role_grant_place(const struct role *role, struct resource resource)
{
	size_t low = 0;
	for (size_t high = role->grants.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (resource_compare(role->grants.items[middle].resource, resource) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

unsigned
role_permissions_on(const struct role *role, struct resource resource)
{
	size_t at = role_grant_place(role, resource);
	return at < role->grants.count &&
			       resource_compare(role->grants.items[at].resource, resource) == 0
		       ? role->grants.items[at].permissions
		       : 0;
}

role_vec
role_lineage(struct arena *arena, const struct schema *schema, const struct role *role)
{
	role_vec lineage = {0};
	vec_push(arena, &lineage, role);
	if (role->definition.member_of.count == 0)
		return lineage;
	bool *is_listed = arena_array(arena, bool, schema->role_count);
	for (size_t next = 0; next < lineage.count; next++) {
		struct name_list parents = lineage.items[next]->definition.member_of;
		for (size_t i = 0; i < parents.count; i++) {
			size_t at = schema_role_place(schema, parents.items[i]);
			if (at == schema->role_count || is_listed[at] ||
			    strcmp(schema->roles[at]->definition.name, parents.items[i]) != 0)
				continue;
			is_listed[at] = true;
			vec_push(arena, &lineage, schema->roles[at]);
		}
	}
	return lineage;
}

void
role_unref(const struct role *role)
{
	struct role *owned = (struct role *)role;
	if (--owned->references > 0)
		return;
	arena_free(&owned->arena);
	free(owned);
}

bool
name_list_has(struct name_list list, const char *name)
{
	for (size_t i = 0; i < list.count; i++)
		if (strcmp(list.items[i], name) == 0)
			return true;
	return false;
}

struct name_list
name_list_with(struct arena *arena, struct name_list list, const char *name)
{
	if (name_list_has(list, name))
		return list;
	const char **items = arena_array(arena, const char *, list.count + 1);
	size_t at = 0;
	for (size_t i = 0; i < list.count; i++) {
		bool is_before = strcmp(list.items[i], name) < 0;
		items[i + !is_before] = list.items[i];
		at += is_before;
	}
	items[at] = name;
	return (struct name_list){items, list.count + 1};
}

struct name_list
name_list_without(struct arena *arena, struct name_list list, const char *name)
{
	const char **items = arena_array(arena, const char *, list.count);
	size_t count = 0;
	for (size_t i = 0; i < list.count; i++)
		if (strcmp(list.items[i], name) != 0)
			items[count++] = list.items[i];
	return (struct name_list){items, count};
}
