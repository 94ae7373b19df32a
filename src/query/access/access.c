#include "query/access/access.h"

#include "cluster/cluster.h"

static bool
any_is_superuser(const role_vec *roles)
{
	vec_for_each(role, roles)
		if ((*role)->definition.is_superuser)
			return true;
	return false;
}

bool
role_is_superuser(struct arena *arena, const struct schema *schema, const struct role *role)
{
	role_vec lineage = role_lineage(arena, schema, role);
	return any_is_superuser(&lineage);
}

static const struct role *
role_of(const struct schema *schema, struct caller caller)
{
	const struct role *role = caller.name ? schema_role(schema, caller.name) : NULL;
	return role != NULL && role->id == caller.role ? role : NULL;
}

struct error *
rights_find(const struct cluster *cluster, const struct schema *schema, struct arena *arena,
	    struct caller caller, struct rights *rights)
{
	*rights = (struct rights){arena, schema, caller.name ?: "anonymous"};
	if (schema->protection.level == PROTECTION_NONE || caller.role == CALLER_SERVER.role) {
		rights->is_superuser = rights->has_every_grant = true;
		return NULL;
	}
	if (caller.role == 0)
		return error_unauthorized(arena, "You have not logged in");
	const struct role *role = role_of(schema, caller);
	if (role == NULL || !role->definition.can_login)
		return error_unauthorized(arena, "%s is no longer permitted to log in",
					  rights->name);
	rights->roles = role_lineage(arena, schema, role);
	rights->is_superuser = any_is_superuser(&rights->roles);
	rights->has_every_grant =
		rights->is_superuser || schema->protection.level < PROTECTION_PERMISSIONS;
	struct name_list allowed = role->definition.datacenters;
	const char *here = cluster->config->datacenter;
	if (allowed.count > 0 && !rights->is_superuser && !name_list_has(allowed, here))
		return error_unauthorized(arena, "You do not have access to this datacenter (%s)",
					  here);
	return NULL;
}

unsigned
rights_on(const struct rights *rights, struct resource resource)
{
	if (rights->has_every_grant)
		return PERMISSIONS_ALL;
	/* ALL KEYSPACES means the users' own: it does not show the hashes in system_auth. */
	bool is_system = resource.keyspace != NULL && keyspace_is_system(resource.keyspace);
	unsigned permissions = 0;
	do {
		vec_for_each(role, &rights->roles)
			permissions |= role_permissions_on(*role, resource);
	} while (resource_ascend(&resource) &&
		 !(is_system && resource.kind == RESOURCE_ALL_KEYSPACES));
	return permissions;
}

struct error *
rights_require(const struct rights *rights, unsigned permissions, struct resource resource)
{
	unsigned missing = permissions & ~rights_on(rights, resource);
	if (missing == 0)
		return NULL;
	return error_unauthorized(
		rights->arena, "User %s has no %s permission on %s or any of its parents",
		rights->name, permission_name(missing), resource_label(rights->arena, resource));
}

struct error *
access_check(const struct cluster *cluster, struct arena *arena, struct caller caller,
	     unsigned permissions, struct resource resource)
{
	struct rights rights;
	TRY(rights_find(cluster, cluster->state->schema, arena, caller, &rights));
	return rights_require(&rights, permissions, resource);
}

bool
table_has_masks(const struct table *table)
{
	for (uint32_t i = 0; i < table->column_count; i++)
		if (table->columns[i].mask.function != NULL)
			return true;
	return false;
}

struct error *
access_check_table(const struct cluster *cluster, struct arena *arena, struct caller caller,
		   unsigned permissions, const struct table *table)
{
	if (cluster->state->schema->protection.level == PROTECTION_NONE)
		return NULL;
	if ((permissions & PERMISSION_SELECT) && table_has_masks(table))
		permissions |= PERMISSION_UNMASK;
	return access_check(cluster, arena, caller, permissions,
			    resource_table(table->keyspace, table->name));
}

bool
access_meets_mask(const struct cluster *cluster, struct arena *arena, struct caller caller,
		  const struct table *const *tables, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (table_has_masks(tables[i]) &&
		    access_check(cluster, arena, caller, PERMISSION_UNMASK,
				 resource_table(tables[i]->keyspace, tables[i]->name)) != NULL)
			return true;
	return false;
}

void
access_grant_to_creator(struct buffer *change, const struct schema *schema, struct caller creator,
			struct resource resource)
{
	if (schema->protection.level < PROTECTION_PERMISSIONS || role_of(schema, creator) == NULL)
		return;
	schema_put_grant(change, creator.name,
			 (struct grant){resource, resource_permissions(resource.kind)});
	if (resource.kind != RESOURCE_KEYSPACE)
		return;
	resource.kind = RESOURCE_FUNCTIONS_IN;
	schema_put_grant(change, creator.name,
			 (struct grant){resource, resource_permissions(resource.kind)});
}
