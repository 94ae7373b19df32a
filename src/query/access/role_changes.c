/* role_changes.c: what a statement does to the roles, in Cassandra's order and words. */
#include "cluster/cluster.h"
#include "query/access/role_statements.h"
#include "query/system/system_tables.h"

enum {
	ROLE_NAME_BYTES_MAX = 1024,
	GRANTABLE_ON_SYSTEM = PERMISSION_SELECT | PERMISSION_DESCRIBE | PERMISSION_ALTER,
};

static const struct role *
find_role(const struct role_run *run, const char *name)
{
	return schema_role(run->petition.rights.schema, name);
}

static struct error *
set_datacenters(struct role_run *run, const ast_names *names, struct role_definition *definition)
{
	definition->datacenters = (struct name_list){0};
	vec_for_each(name, names) {
		if (ring_find_datacenter(run->service->cluster->state->ring, *name) < 0)
			return error_invalid(run->arena,
					     "Invalid value(s) for DATACENTERS '[%s]',All values "
					     "must be valid datacenters",
					     *name);
		definition->datacenters =
			name_list_with(run->arena, definition->datacenters, *name);
	}
	return NULL;
}

static struct error *
set_options(struct role_run *run, struct role_definition *definition)
{
	const struct ast_role *options = &run->petition.syntax->role;
	if (options->has_custom_options)
		return error_invalid(run->arena, "org.apache.cassandra.auth.CassandraRoleManager "
						 "doesn't support OPTIONS");
	definition->password_hash = run->password_hash ?: definition->password_hash;
	if (options->superuser != AST_SWITCH_ABSENT)
		definition->is_superuser = options->superuser == AST_SWITCH_ON;
	if (options->login != AST_SWITCH_ABSENT)
		definition->can_login = options->login == AST_SWITCH_ON;
	return options->has_datacenters ? set_datacenters(run, &options->datacenters, definition)
					: NULL;
}

static struct error *
create_role(struct role_run *run, const char *name)
{
	struct role_definition definition = {name, ""};
	if (name[0] == '\0')
		return error_invalid(run->arena, "Role name can't be an empty string");
	if (strlen(name) > ROLE_NAME_BYTES_MAX)
		return error_invalid(run->arena, "A role's name can be at most %d bytes long",
				     ROLE_NAME_BYTES_MAX);
	TRY(set_options(run, &definition));
	if (find_role(run, name) != NULL)
		return run->petition.syntax->if_not_exists
			       ? NULL
			       : error_invalid(run->arena, "%s already exists", name);
	schema_put_role(run->change, &definition);
	access_grant_to_creator(run->change, run->petition.rights.schema, run->caller,
				resource_role(name));
	return NULL;
}

static struct error *
alter_role(struct role_run *run, const char *name)
{
	const struct ast_role *options = &run->petition.syntax->role;
	const struct role *role = find_role(run, name);
	struct role_definition definition = role ? role->definition : (struct role_definition){0};
	TRY(set_options(run, &definition));
	if (options->password == NULL && options->superuser == AST_SWITCH_ABSENT &&
	    options->login == AST_SWITCH_ABSENT && !options->has_datacenters && !options->has_cidrs)
		return error_invalid(run->arena, "ALTER [ROLE|USER] can't be empty");
	if (role != NULL)
		schema_put_role(run->change, &definition);
	else if (!run->petition.syntax->if_exists)
		return error_invalid(run->arena, "Role %s doesn't exist", name);
	return NULL;
}

static struct error *
drop_role(struct role_run *run, const char *name)
{
	if (find_role(run, name) == NULL)
		return run->petition.syntax->if_exists
			       ? NULL
			       : error_invalid(run->arena, "%s doesn't exist", name);
	if (strcmp(name, run->petition.rights.name) == 0)
		return error_invalid(run->arena, "Cannot DROP primary role for current login");
	schema_drop_role(run->change, name);
	return NULL;
}

static struct error *
refuse_member(struct role_run *run, const struct role *member, const struct role *of)
{
	role_vec lineage = role_lineage(run->arena, run->petition.rights.schema, member);
	vec_for_each(role, &lineage)
		if (*role == of)
			return error_invalid(run->arena, "%s is a member of %s",
					     member->definition.name, of->definition.name);
	return NULL;
}

static struct error *
change_membership(struct role_run *run, const char *grantee_name, bool revokes)
{
	const char *name = run->petition.syntax->grant.role;
	const struct role *role = find_role(run, name), *grantee = find_role(run, grantee_name);
	if (role == NULL || grantee == NULL)
		return error_invalid(run->arena, "%s doesn't exist", role ? grantee_name : name);
	struct role_definition definition = grantee->definition;
	if (!revokes) {
		TRY(refuse_member(run, grantee, role));
		TRY(refuse_member(run, role, grantee));
		definition.member_of = name_list_with(run->arena, definition.member_of, name);
	} else if (name_list_has(definition.member_of, name)) {
		definition.member_of = name_list_without(run->arena, definition.member_of, name);
	} else {
		return error_invalid(run->arena, "%s is not a member of %s", grantee_name, name);
	}
	schema_put_role(run->change, &definition);
	return NULL;
}

static const char *
permission_list(struct arena *arena, unsigned permissions)
{
	struct buffer names = buffer_in(arena);
	permission_for_each(permission, permissions)
		buffer_put_listed(&names, permission_name(permission));
	return buffer_string(&names);
}

static struct error *
change_permissions(struct role_run *run, const char *name, bool revokes)
{
	struct arena *arena = run->arena;
	unsigned asked = run->petition.syntax->grant.permissions;
	const struct role *role = find_role(run, name);
	if (role == NULL)
		return error_invalid(arena, "Role %s doesn't exist", name);
	struct resource resource;
	TRY(role_run_resource(run, "Resource ", &resource));
	if (run->petition.rights.schema->protection.level < PROTECTION_PERMISSIONS)
		return error_invalid(arena, "%s operation is not supported by AllowAllAuthorizer",
				     revokes ? "REVOKE" : "GRANT");
	if (!revokes && resource.keyspace != NULL && keyspace_is_system(resource.keyspace) &&
	    !keyspace_is_virtual(resource.keyspace) && (asked & ~(unsigned)GRANTABLE_ON_SYSTEM))
		return error_unauthorized(arena,
					  "Granting permissions on system keyspaces is "
					  "strictly limited, this operation is not permitted");

	unsigned before = role_permissions_on(role, resource);
	unsigned after = revokes ? before & ~asked : before | asked;
	unsigned needless = asked & ~(before ^ after);
	if (needless != 0)
		run->warning =
			arena_printf(arena, "Role '%s' was %s granted %s on %s", name,
				     revokes ? "not" : "already", permission_list(arena, needless),
				     resource_label(arena, resource));
	if (after != before)
		schema_put_grant(run->change, name, (struct grant){resource, after});
	return NULL;
}

struct error *
role_run_change(struct role_run *run)
{
	const struct ast_statement *syntax = run->petition.syntax;
	switch (syntax->kind) {
	case AST_CREATE_ROLE:
		return create_role(run, syntax->name.name);
	case AST_ALTER_ROLE:
		return alter_role(run, syntax->name.name);
	case AST_DROP_ROLE:
		return drop_role(run, syntax->name.name);
	case AST_GRANT_ROLE:
	case AST_REVOKE_ROLE:
		return change_membership(run, syntax->name.name, syntax->kind == AST_REVOKE_ROLE);
	default:
		return change_permissions(run, syntax->name.name, syntax->kind == AST_REVOKE);
	}
}
