/* role_rules.c: the grammar of roles, users, GRANT, REVOKE and LIST. */
#include "cql/grammar/rules.h"
#include "cql/print.h"

static const char *
rule_role_name(struct cursor *cursor)
{
	return sees_constant(cursor, AST_CONSTANT_STRING) ? cursor_string(cursor)
							  : cursor_schema_name(cursor, "role");
}

/* Unlike any other bare name, it keeps its case. */
static const char *
rule_user_name(struct cursor *cursor)
{
	if (cursor->token.kind == LEXEME_QUOTED_NAME)
		cursor_fail(cursor, cursor->token.text,
			    "Quoted strings are not supported for user names and USER is "
			    "deprecated, please use ROLE");
	struct lexeme token = cursor->token;
	const char *name = rule_role_name(cursor);
	return token.kind == LEXEME_WORD ? arena_string(cursor->arena, token.text) : name;
}

static void
refuse_repeat(struct cursor *cursor, bool is_repeated, const char *option)
{
	if (is_repeated)
		cursor_fail(cursor, cursor->previous, "Multiple definition for property '%s'",
			    option);
}

/** What follows PASSWORD. A role's has an equals sign, and a user's has none. */
static void
rule_password(struct cursor *cursor, struct ast_role *role, bool is_hashed, bool has_equals)
{
	if (role->password != NULL && role->is_hashed != is_hashed)
		cursor_fail(cursor, cursor->previous,
			    "Options 'password' and 'hashed password' are mutually exclusive");
	refuse_repeat(cursor, role->password != NULL, is_hashed ? "HASHED_PASSWORD" : "PASSWORD");
	if (has_equals)
		require(cursor, "=");
	role->is_hashed = is_hashed;
	role->password_at = (size_t)(cursor->token.text.ptr - cursor->text.ptr);
	role->password = cursor_string(cursor);
}

static void
rule_switch(struct cursor *cursor, const char *option, enum ast_switch *value)
{
	refuse_repeat(cursor, *value != AST_SWITCH_ABSENT, option);
	require(cursor, "=");
	if (!sees_constant(cursor, AST_CONSTANT_BOOLEAN)) {
		reject_expecting(cursor, "true or false");
		return;
	}
	*value = cursor->token.text.len == strlen("true") ? AST_SWITCH_ON : AST_SWITCH_OFF;
	cursor_advance(cursor);
}

/** What follows ACCESS. */
static void
rule_access(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_role *role = &statement->role;
	if (take(cursor, "FROM")) {
		role->has_cidrs = take_pair(cursor, "ALL", "CIDRS");
		if (role->has_cidrs)
			return;
		require(cursor, "CIDRS");
		rule_unsupported(cursor, statement, "CIDR groups");
		return;
	}
	refuse_repeat(cursor, role->has_datacenters, "DATACENTERS");
	role->has_datacenters = true;
	require(cursor, "TO");
	if (take_pair(cursor, "ALL", "DATACENTERS"))
		return;
	require(cursor, "DATACENTERS");
	require(cursor, "{");
	do
		vec_push(cursor->arena, &role->datacenters, cursor_string(cursor));
	while (take(cursor, ","));
	require(cursor, "}");
}

static void
rule_role_option(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_role *role = &statement->role;
	if (take(cursor, "PASSWORD")) {
		rule_password(cursor, role, false, true);
	} else if (take_pair(cursor, "HASHED", "PASSWORD")) {
		rule_password(cursor, role, true, true);
	} else if (take(cursor, "LOGIN")) {
		rule_switch(cursor, "LOGIN", &role->login);
	} else if (take(cursor, "SUPERUSER")) {
		rule_switch(cursor, "SUPERUSER", &role->superuser);
	} else if (take(cursor, "ACCESS")) {
		rule_access(cursor, statement);
	} else if (sees(cursor, "OPTIONS") && take_pair(cursor, "OPTIONS", "=")) {
		role->has_custom_options = true;
		rule_term(cursor);
	} else {
		cursor_reject(cursor);
	}
}

static void
rule_user_options(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_role *role = &statement->role;
	if (statement->kind == AST_CREATE_ROLE)
		role->login = AST_SWITCH_ON;
	if (take(cursor, "WITH")) {
		bool is_hashed = take(cursor, "HASHED");
		require(cursor, "PASSWORD");
		rule_password(cursor, role, is_hashed, false);
	}
	if (take(cursor, "SUPERUSER"))
		role->superuser = AST_SWITCH_ON;
	else if (take(cursor, "NOSUPERUSER"))
		role->superuser = AST_SWITCH_OFF;
}

bool
rule_role(struct cursor *cursor, struct ast_statement *statement, enum ast_statement_kind kind)
{
	bool is_user = take_quietly(cursor, "USER");
	if (!is_user && !take(cursor, "ROLE"))
		return false;
	statement->kind = kind;
	if (kind == AST_CREATE_ROLE)
		statement->if_not_exists = take_if_not_exists(cursor);
	else
		statement->if_exists = take_if_exists(cursor);
	statement->name.name = is_user ? rule_user_name(cursor) : rule_role_name(cursor);
	if (kind == AST_DROP_ROLE)
		return true;
	if (is_user) {
		rule_user_options(cursor, statement);
	} else if (take(cursor, "WITH")) {
		do
			rule_role_option(cursor, statement);
		while (take(cursor, "AND"));
	}
	return true;
}

static unsigned
rule_permission(struct cursor *cursor)
{
	permission_for_each(permission, PERMISSIONS_ALL) {
		if (take(cursor, permission_name(permission))) {
			take_quietly(cursor, "PERMISSION");
			return permission;
		}
	}
	cursor_reject(cursor);
	return 0;
}

static unsigned
rule_permissions(struct cursor *cursor)
{
	if (take(cursor, "ALL")) {
		take_quietly(cursor, "PERMISSIONS");
		return PERMISSIONS_ALL;
	}
	unsigned permissions = 0;
	do
		permissions |= rule_permission(cursor);
	while (take(cursor, ","));
	return permissions;
}

static struct resource
rule_all_in_keyspace(struct cursor *cursor, enum resource_kind kind)
{
	require(cursor, "IN");
	require(cursor, "KEYSPACE");
	return (struct resource){kind, cursor_schema_name(cursor, "keyspace")};
}

/** What follows ALL. */
static struct resource
rule_all_of_a_kind(struct cursor *cursor)
{
	if (take(cursor, "TABLES"))
		return rule_all_in_keyspace(cursor, RESOURCE_TABLES_IN);
	if (take(cursor, "FUNCTIONS"))
		return sees(cursor, "IN") ? rule_all_in_keyspace(cursor, RESOURCE_FUNCTIONS_IN)
					  : resource_all(RESOURCE_ALL_FUNCTIONS);
	if (take(cursor, "ROLES"))
		return resource_all(RESOURCE_ALL_ROLES);
	if (take(cursor, "MBEANS"))
		return resource_all(RESOURCE_ALL_MBEANS);
	require(cursor, "KEYSPACES");
	return resource_all(RESOURCE_ALL_KEYSPACES);
}

static const char *
rule_function_signature(struct cursor *cursor)
{
	struct ast_name name = rule_function_name(cursor);
	struct buffer label = buffer_in(cursor->arena);
	buffer_printf(&label, "<function %s%s%s(", name.keyspace ?: "", name.keyspace ? "." : "",
		      name.name);
	require(cursor, "(");
	for (bool more = !sees(cursor, ")"); more;) {
		const struct ast_type *type = rule_type(cursor);
		if (cursor->error == NULL)
			cql_print_type(&label, type);
		more = take(cursor, ",");
		buffer_put_string(&label, more ? ", " : "");
	}
	require(cursor, ")");
	buffer_put_string(&label, ")>");
	return buffer_string(&label);
}

/* ALL, ROLE, FUNCTION and MBEAN may also be a table's name, unless another name follows. */
static void
rule_resource(struct cursor *cursor, struct ast_grant *grant)
{
	struct lexeme next = cursor_look_ahead(cursor, 1);
	bool is_keyword = lexeme_is_name(&next) || lexeme_is_constant(&next, AST_CONSTANT_STRING);
	grant->has_resource = true;
	if (is_keyword && take(cursor, "ALL")) {
		grant->resource = rule_all_of_a_kind(cursor);
	} else if (is_keyword && take(cursor, "ROLE")) {
		grant->resource = resource_role(rule_role_name(cursor));
	} else if (is_keyword && take_quietly(cursor, "FUNCTION")) {
		grant->resource = resource_all(RESOURCE_ALL_FUNCTIONS);
		grant->unknown_resource = rule_function_signature(cursor);
	} else if (is_keyword &&
		   (take_quietly(cursor, "MBEAN") || take_quietly(cursor, "MBEANS"))) {
		grant->resource = resource_all(RESOURCE_ALL_MBEANS);
		grant->unknown_resource =
			arena_printf(cursor->arena, "<mbean %s>", cursor_string(cursor));
	} else if (take_keyspace_keyword(cursor)) {
		grant->resource = resource_keyspace(cursor_schema_name(cursor, "keyspace"));
	} else {
		take_table_keyword(cursor);
		struct ast_name table = cursor_qualified_name(cursor, "table");
		grant->resource = resource_table(table.keyspace, table.name);
	}
}

static const char *
resource_class(enum resource_kind kind)
{
	return kind <= RESOURCE_TABLE	       ? "DataResource"
	       : kind <= RESOURCE_ROLE	       ? "RoleResource"
	       : kind <= RESOURCE_FUNCTIONS_IN ? "FunctionResource"
					       : "JMXResource";
}

void
rule_grant(struct cursor *cursor, struct ast_statement *statement, bool revokes)
{
	struct ast_grant *grant = &statement->grant;
	const char *preposition = revokes ? "FROM" : "TO";
	if (cursor_ahead_is(cursor, 1, preposition)) {
		statement->kind = revokes ? AST_REVOKE_ROLE : AST_GRANT_ROLE;
		grant->role = rule_role_name(cursor);
	} else {
		statement->kind = revokes ? AST_REVOKE : AST_GRANT;
		grant->permissions = rule_permissions(cursor);
		require(cursor, "ON");
		rule_resource(cursor, grant);
		grant->permissions &= resource_permissions(grant->resource.kind);
		if (grant->permissions == 0)
			cursor_fail(cursor, cursor->previous,
				    "Resource type %s does not support any of the requested "
				    "permissions",
				    resource_class(grant->resource.kind));
	}
	require(cursor, preposition);
	statement->name.name = rule_role_name(cursor);
}

void
rule_list(struct cursor *cursor, struct ast_statement *statement)
{
	struct ast_grant *list = &statement->grant;
	if (take(cursor, "USERS")) {
		statement->kind = AST_LIST_USERS;
		return;
	}
	statement->kind = take(cursor, "ROLES") ? AST_LIST_ROLES : AST_LIST_PERMISSIONS;
	if (statement->kind == AST_LIST_PERMISSIONS) {
		list->permissions = rule_permissions(cursor);
		if (take(cursor, "ON"))
			rule_resource(cursor, list);
	}
	if (take(cursor, "OF"))
		statement->name.name = rule_role_name(cursor);
	list->is_recursive = !take(cursor, "NORECURSIVE");
}
