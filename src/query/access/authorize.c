#include "query/access/authorize.h"

#include "cql/lexer.h"
#include "query/access/masked_use.h"
#include "query/access/role_rights.h"

static const char *
keyspace_of(const struct petition *petition, const struct ast_statement *syntax)
{
	return syntax->name.keyspace ?: petition->keyspace;
}

static struct error *
require_on_table(const struct rights *rights, unsigned permissions, const struct table *table)
{
	return rights_require(rights, permissions, resource_table(table->keyspace, table->name));
}

static const struct table *
base_of(const struct schema *schema, const struct table *table)
{
	return table != NULL && table->view != NULL ? schema_table_by_id(schema, table->view->base)
						    : NULL;
}

/* What drivers read in order to connect. */
static bool
is_read_by_all(struct resource table)
{
	if (strcmp(table.keyspace, "system") == 0)
		return word_is_among(table.name,
				     "local peers peers_v2 size_estimates table_estimates");
	return strcmp(table.keyspace, "system_schema") == 0 ||
	       strcmp(table.keyspace, "system_virtual_schema") == 0;
}

/* Only the client that asked for a trace is told its id, which cannot be guessed. */
static bool
names_trace(const struct ast_select *select)
{
	vec_for_each(relation, &select->where)
		if (relation->target.kind == AST_TARGET_COLUMN &&
		    strcmp(relation->target.column, "session_id") == 0 &&
		    (relation->op == AST_OP_EQ || relation->op == AST_OP_IN))
			return true;
	return false;
}

static bool
any_table_has_masks(const struct schema *schema)
{
	for (size_t i = 0; i < schema->table_count; i++)
		if (table_has_masks(schema->tables[i]))
			return true;
	return false;
}

static struct error *
authorize_system_read(const struct rights *rights, const struct ast_select *select,
		      struct resource table)
{
	bool is_trace = strcmp(table.keyspace, "system_traces") == 0;
	if (is_read_by_all(table) || (is_trace && names_trace(select)))
		return NULL;
	TRY(rights_require(rights, PERMISSION_SELECT, table));
	/* These quote what others have written, to any table. */
	if ((is_trace || strcmp(table.name, "prepared_statements") == 0) &&
	    any_table_has_masks(rights->schema))
		return rights_require(rights, PERMISSION_UNMASK,
				      resource_all(RESOURCE_ALL_KEYSPACES));
	return NULL;
}

static struct error *
refuse_masked_use(const struct rights *rights, const struct ast_statement *syntax,
		  const struct table *table)
{
	const char *columns = masked_columns_probed(rights->arena, table, syntax);
	if (columns == NULL || (rights_on(rights, resource_table(table->keyspace, table->name)) &
				(PERMISSION_UNMASK | PERMISSION_SELECT_MASKED)))
		return NULL;
	return error_unauthorized(rights->arena,
				  "User %s has no UNMASK nor SELECT_MASKED permission on table "
				  "%s.%s, cannot query masked columns [%s]",
				  rights->name, table->keyspace, table->name, columns);
}

static struct error *
authorize_masked_read(struct petition *petition, const struct ast_statement *syntax,
		      const struct table *table)
{
	const struct rights *rights = &petition->rights;
	if (table == NULL || !table_has_masks(table) ||
	    (rights_on(rights, resource_table(table->keyspace, table->name)) & PERMISSION_UNMASK))
		return NULL;
	petition->is_masked = true;
	return refuse_masked_use(rights, syntax, table);
}

static struct error *
authorize_select(struct petition *petition, struct resource named, const struct table *table)
{
	const struct rights *rights = &petition->rights;
	if (keyspace_is_system(named.keyspace))
		return authorize_system_read(rights, &petition->syntax->select, named);
	const struct table *base = base_of(rights->schema, table);
	TRY(base ? require_on_table(rights, PERMISSION_SELECT, base)
		 : rights_require(rights, PERMISSION_SELECT, named));
	return authorize_masked_read(petition, petition->syntax, table);
}

static struct error *
authorize_write(struct petition *petition, const struct ast_statement *syntax)
{
	const struct rights *rights = &petition->rights;
	const struct schema *schema = rights->schema;
	struct resource named = resource_table(keyspace_of(petition, syntax), syntax->name.name);
	const struct table *table = schema_table(schema, named.keyspace, named.name);
	TRY(rights_require(rights, PERMISSION_MODIFY, named));
	if (syntax->if_exists || syntax->if_not_exists || syntax->modify.conditions.count > 0) {
		TRY(rights_require(rights, PERMISSION_SELECT, named));
		TRY(authorize_masked_read(petition, syntax, table));
	}
	for (size_t i = 0; table != NULL && i < schema->view_count; i++) {
		if (!table_is_view_of(schema->views[i], table))
			continue;
		TRY(rights_require(rights, PERMISSION_SELECT, named));
		TRY(require_on_table(rights, PERMISSION_MODIFY, schema->views[i]));
	}
	return NULL;
}

static struct error *
authorize_alter_table(const struct petition *petition, struct resource named,
		      const struct table *table)
{
	bool lifts_mask = table != NULL && alteration_lifts_mask(table, &petition->syntax->alter);
	return rights_require(&petition->rights,
			      PERMISSION_ALTER | (lifts_mask ? PERMISSION_UNMASK : 0), named);
}

static struct error *
authorize_create_view(const struct petition *petition, const char *keyspace)
{
	const struct rights *rights = &petition->rights;
	const char *name = petition->syntax->definition.view_query->name.name;
	const struct table *base = schema_table(rights->schema, keyspace, name);
	TRY(rights_require(rights, PERMISSION_ALTER, resource_table(keyspace, name)));
	return base ? refuse_masked_use(rights, petition->syntax, base) : NULL;
}

/* An index or a view that does not exist is the statement's own to report. */
static struct error *
require_alter_if_any(const struct rights *rights, const struct table *table)
{
	return table ? require_on_table(rights, PERMISSION_ALTER, table) : NULL;
}

static const struct table *
table_with_index(const struct schema *schema, struct resource index)
{
	const struct keyspace *keyspace = schema_keyspace(schema, index.keyspace);
	return keyspace ? keyspace_table_with_index(keyspace, index.name) : NULL;
}

/* There is no default, so that a new kind of statement does not compile without a rule. */
static struct error *
authorize_kind(struct petition *petition)
{
	const struct ast_statement *syntax = petition->syntax;
	const struct rights *rights = &petition->rights;
	struct resource named = resource_table(keyspace_of(petition, syntax), syntax->name.name);
	const struct table *table =
		named.keyspace && named.name
			? schema_table(rights->schema, named.keyspace, named.name)
			: NULL;
	switch (syntax->kind) {
	case AST_USE:
	case AST_DESCRIBE:
		return NULL;
	case AST_SELECT:
		return authorize_select(petition, named, table);
	case AST_INSERT:
	case AST_UPDATE:
	case AST_DELETE:
		return authorize_write(petition, syntax);
	case AST_BATCH:
		vec_for_each(member, &syntax->batch.statements)
			TRY(authorize_write(petition, *member));
		return NULL;
	case AST_TRUNCATE:
		return rights_require(rights, PERMISSION_MODIFY, named);
	case AST_CREATE_KEYSPACE:
		return rights_require(rights, PERMISSION_CREATE,
				      resource_all(RESOURCE_ALL_KEYSPACES));
	case AST_ALTER_KEYSPACE:
		return rights_require(rights, PERMISSION_ALTER, resource_keyspace(named.name));
	case AST_DROP_KEYSPACE:
		return rights_require(rights, PERMISSION_DROP, resource_keyspace(named.name));
	case AST_CREATE_TABLE:
	case AST_CREATE_TYPE:
		return rights_require(rights, PERMISSION_CREATE,
				      resource_tables_in(named.keyspace));
	case AST_ALTER_TYPE:
		return rights_require(rights, PERMISSION_ALTER, resource_tables_in(named.keyspace));
	case AST_DROP_TYPE:
		return rights_require(rights, PERMISSION_DROP, resource_tables_in(named.keyspace));
	case AST_ALTER_TABLE:
		return authorize_alter_table(petition, named, table);
	case AST_DROP_TABLE:
		return rights_require(rights, PERMISSION_DROP, named);
	case AST_CREATE_INDEX:
		return rights_require(rights, PERMISSION_ALTER, named);
	case AST_DROP_INDEX:
		return require_alter_if_any(rights, table_with_index(rights->schema, named));
	case AST_CREATE_VIEW:
		return authorize_create_view(petition, named.keyspace);
	case AST_ALTER_VIEW:
	case AST_DROP_VIEW:
		return require_alter_if_any(rights, base_of(rights->schema, table));
	case AST_CREATE_ROLE:
		return authorize_create_role(rights, &syntax->role);
	case AST_ALTER_ROLE:
		return authorize_alter_role(rights, named.name, &syntax->role);
	case AST_DROP_ROLE:
		return authorize_on_role(rights, PERMISSION_DROP, "drop", named.name);
	case AST_GRANT_ROLE:
	case AST_REVOKE_ROLE:
		return authorize_on_role(rights, PERMISSION_AUTHORIZE, "grant or revoke",
					 syntax->grant.role);
	case AST_GRANT:
	case AST_REVOKE:
		TRY(rights_require(rights, PERMISSION_AUTHORIZE, petition_resource(petition)));
		return rights_require(rights, syntax->grant.permissions,
				      petition_resource(petition));
	case AST_LIST_ROLES:
	case AST_LIST_USERS:
		return authorize_list_roles(rights, named.name);
	case AST_LIST_PERMISSIONS:
		return authorize_list_permissions(rights, named.name);
	case AST_UNSUPPORTED:
		break;
	}
	UNREACHABLE();
}

struct error *
authorize(const struct cluster *cluster, const struct schema *schema, struct arena *arena,
	  struct caller caller, struct petition *petition)
{
	TRY(rights_find(cluster, schema, arena, caller, &petition->rights));
	bool is_on_roles = petition->syntax->kind >= AST_CREATE_ROLE;
	if (is_on_roles && schema->protection.level == PROTECTION_NONE)
		return error_unauthorized(arena,
					  "You have to be logged in and not anonymous to "
					  "perform this request. Start the node with --auth");
	return is_on_roles || !petition->rights.has_every_grant ? authorize_kind(petition) : NULL;
}

struct resource
petition_resource(const struct petition *petition)
{
	struct resource resource = petition->syntax->grant.resource;
	if (resource.kind == RESOURCE_TABLE && resource.keyspace == NULL)
		resource.keyspace = petition->keyspace;
	return resource;
}
