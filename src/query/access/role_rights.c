#include "query/access/role_rights.h"

static bool
is_or_inherits(const struct rights *rights, const char *name)
{
	vec_for_each(role, &rights->roles)
		if (strcmp((*role)->definition.name, name) == 0)
			return true;
	return false;
}

/* Cassandra's words, which do not say what is missing. */
static struct error *
require_privilege(const struct rights *rights, unsigned permission, struct resource resource)
{
	if (rights_on(rights, resource) & permission)
		return NULL;
	return error_unauthorized(
		rights->arena,
		"User %s does not have sufficient privileges to perform the requested operation",
		rights->name);
}

struct error *
authorize_create_role(const struct rights *rights, const struct ast_role *options)
{
	TRY(require_privilege(rights, PERMISSION_CREATE, resource_all(RESOURCE_ALL_ROLES)));
	if (options->superuser == AST_SWITCH_ON && !rights->is_superuser)
		return error_unauthorized(
			rights->arena, "Only superusers can create a role with superuser status");
	return NULL;
}

struct error *
authorize_on_role(const struct rights *rights, unsigned permission, const char *verb,
		  const char *name)
{
	TRY(require_privilege(rights, permission, resource_role(name)));
	const struct role *role = schema_role(rights->schema, name);
	if (role != NULL && !rights->is_superuser &&
	    role_is_superuser(rights->arena, rights->schema, role))
		return error_unauthorized(
			rights->arena, "Only superusers can %s a role with superuser status", verb);
	return NULL;
}

static const char *
alteration_fault(const struct rights *rights, const char *name, const struct ast_role *options)
{
	if (options->superuser != AST_SWITCH_ABSENT && is_or_inherits(rights, name))
		return "You aren't allowed to alter your own superuser status or that of a role "
		       "granted to you";
	if (rights->is_superuser)
		return NULL;
	if (options->superuser != AST_SWITCH_ABSENT)
		return "Only superusers are allowed to alter superuser status";
	if (options->has_datacenters)
		return "Only superusers are allowed to alter access to datacenters.";
	if (options->has_cidrs)
		return "Only superusers are allowed to alter access from CIDR groups.";
	if (options->login != AST_SWITCH_ABSENT && strcmp(name, rights->name) == 0)
		return "You aren't allowed to alter LOGIN";
	return NULL;
}

struct error *
authorize_alter_role(const struct rights *rights, const char *name, const struct ast_role *options)
{
	const char *fault = alteration_fault(rights, name, options);
	if (fault != NULL)
		return error_unauthorized(rights->arena, "%s", fault);
	if (strcmp(name, rights->name) == 0)
		return NULL;
	return authorize_on_role(rights, PERMISSION_ALTER, "alter", name);
}

bool
rights_see_all_roles(const struct rights *rights)
{
	return rights_on(rights, resource_all(RESOURCE_ALL_ROLES)) & PERMISSION_DESCRIBE;
}

struct error *
authorize_list_roles(const struct rights *rights, const char *name)
{
	if (name == NULL || rights_see_all_roles(rights) || is_or_inherits(rights, name) ||
	    schema_role(rights->schema, name) == NULL)
		return NULL;
	return error_unauthorized(rights->arena,
				  "You are not authorized to view roles granted to %s ", name);
}

struct error *
authorize_list_permissions(const struct rights *rights, const char *name)
{
	if (rights_see_all_roles(rights))
		return NULL;
	if (name != NULL && (is_or_inherits(rights, name) || !schema_role(rights->schema, name) ||
			     (rights_on(rights, resource_role(name)) & PERMISSION_DESCRIBE)))
		return NULL;
	return error_unauthorized(rights->arena, "You are not authorized to view %s's permissions",
				  name ?: "everyone");
}
