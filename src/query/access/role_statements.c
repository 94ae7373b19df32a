#include "query/access/role_statements.h"

#include "cluster/cluster.h"
#include "query/access/login.h"
#include "query/system/system_tables.h"

struct role_statement {
	struct statement base;
	const struct ast_statement *syntax;
	const char *keyspace;
};

static bool
schema_has(const struct schema *schema, struct resource resource)
{
	switch (resource.kind) {
	case RESOURCE_TABLE:
		return schema_table(schema, resource.keyspace, resource.name) != NULL;
	case RESOURCE_ROLE:
		return schema_role(schema, resource.name) != NULL;
	default:
		return resource.keyspace == NULL || schema_keyspace(schema, resource.keyspace);
	}
}

struct error *
role_run_resource(const struct role_run *run, const char *noun, struct resource *resource)
{
	const struct ast_grant *grant = &run->petition.syntax->grant;
	const struct schema *schema = run->petition.rights.schema;
	*resource = petition_resource(&run->petition);
	if (grant->unknown_resource != NULL ||
	    !(schema_has(schema, *resource) ||
	      schema_has(system_tables_schema(run->service->system_tables), *resource)))
		return error_invalid(run->arena, "%s%s doesn't exist", noun,
				     grant->unknown_resource
					     ?: resource_label(run->arena, *resource));
	return NULL;
}

static struct role_run
begin_run(const struct statement *base, struct query_service *service, struct request *request)
{
	const struct role_statement *statement = container_of(base, struct role_statement, base);
	return (struct role_run){request->arena, service, request->caller,
				 .petition = {statement->syntax, statement->keyspace}};
}

/* Who may do it is judged again, since a rival change may have got in first. */
static struct error *
decide(void *context, struct arena *arena, const struct schema *schema, struct buffer *change)
{
	struct role_run *run = context;
	run->change = change;
	run->warning = NULL;
	TRY(authorize(run->service->cluster, schema, arena, run->caller, &run->petition));
	return role_run_change(run);
}

static struct error *
find_hash(struct role_run *run, struct request *request, struct password_hash *hash)
{
	const struct ast_role *role = &run->petition.syntax->role;
	run->password_hash = hash->text;
	if (role->is_hashed)
		return password_parse_hash(run->arena, role->password, hash);
	if (strlen(role->password) > PASSWORD_BYTES_USED)
		vec_push(run->arena, &request->warnings,
			 arena_printf(run->arena, "Only the first %d bytes of a password count",
				      PASSWORD_BYTES_USED));
	*hash = access_hash_password(run->service->access, slice_of_string(role->password));
	return NULL;
}

static struct error *
execute_change(const struct statement *base, struct query_service *service, struct request *request,
	       __attribute__((unused)) struct result *result)
{
	struct role_run run = begin_run(base, service, request);
	const struct ast_statement *syntax = run.petition.syntax;
	struct password_hash hash;
	if (syntax->kind <= AST_ALTER_ROLE && syntax->role.password != NULL)
		TRY(find_hash(&run, request, &hash));
	TRY(cluster_change_schema(service->cluster, request->arena, decide, &run));
	if (run.warning != NULL)
		vec_push(request->arena, &request->warnings, run.warning);
	return NULL;
}

static struct error *
execute_list(const struct statement *base, struct query_service *service, struct request *request,
	     struct result *result)
{
	struct role_run run = begin_run(base, service, request);
	TRY(rights_find(service->cluster, service->cluster->state->schema, run.arena, run.caller,
			&run.petition.rights));
	return role_run_list(&run, result);
}

struct error *
role_statement_plan(struct planner *planner, const struct ast_statement *syntax,
		    struct statement **planned)
{
	struct role_statement *statement = arena_new(planner->arena, struct role_statement);
	statement->syntax = syntax;
	statement->base.execute = syntax->kind >= AST_LIST_ROLES ? execute_list : execute_change;
	*planned = &statement->base;
	if (syntax->kind >= AST_GRANT && syntax->grant.resource.kind == RESOURCE_TABLE)
		return planner_keyspace(planner, syntax->grant.resource.keyspace,
					&statement->keyspace);
	return NULL;
}
