/* auth_tables.c: system_auth, which shows the schema's roles as Cassandra stores them. */
#include "cluster/cluster.h"
#include "query/system/rows.h"
#include "schema/role.h"

static void
for_each_role(struct system_rows *rows, void (*add)(struct system_rows *, const struct role *))
{
	const struct schema *schema = rows->state->schema;
	for (size_t i = 0; i < schema->role_count; i++)
		add(rows, schema->roles[i]);
}

static void
set_names(struct system_rows *rows, const char *column, struct name_list names)
{
	struct slice *items = arena_array(rows->arena, struct slice, names.count);
	for (size_t i = 0; i < names.count; i++)
		items[i] = slice_of_string(names.items[i]);
	rows_set_items(rows, column, items, names.count);
}

static void
add_role(struct system_rows *rows, const struct role *role)
{
	const struct role_definition *definition = &role->definition;
	rows_set_text(rows, "role", definition->name);
	rows_set_boolean(rows, "can_login", definition->can_login);
	rows_set_boolean(rows, "is_superuser", definition->is_superuser);
	set_names(rows, "member_of", definition->member_of);
	if (definition->password_hash[0] != '\0')
		rows_set_text(rows, "salted_hash", definition->password_hash);
	rows_add(rows);
}

static void
add_memberships(struct system_rows *rows, const struct role *role)
{
	for (size_t i = 0; i < role->definition.member_of.count; i++) {
		rows_set_text(rows, "role", role->definition.member_of.items[i]);
		rows_set_text(rows, "member", role->definition.name);
		rows_add(rows);
	}
}

/* For both tables of grants, of which the index lacks the permissions. */
static void
add_grants(struct system_rows *rows, const struct role *role)
{
	vec_for_each(grant, &role->grants) {
		struct name_list names = {0};
		permission_for_each(permission, grant->permissions)
			names = name_list_with(rows->arena, names, permission_name(permission));
		rows_set_text(rows, "role", role->definition.name);
		rows_set_text(rows, "resource", resource_path(rows->arena, grant->resource));
		if (table_column(rows->table, "permissions") != NULL)
			set_names(rows, "permissions", names);
		rows_add(rows);
	}
}

static void
add_datacenters(struct system_rows *rows, const struct role *role)
{
	rows_set_text(rows, "role",
		      resource_path(rows->arena, resource_role(role->definition.name)));
	set_names(rows, "dcs", role->definition.datacenters);
	rows_add(rows);
}

static void
fill_roles(struct system_rows *rows)
{
	for_each_role(rows, add_role);
}

static void
fill_members(struct system_rows *rows)
{
	for_each_role(rows, add_memberships);
}

static void
fill_grants(struct system_rows *rows)
{
	for_each_role(rows, add_grants);
}

static void
fill_datacenters(struct system_rows *rows)
{
	for_each_role(rows, add_datacenters);
}

const struct system_table auth_tables[] = {
	{"system_auth", "roles", "Each role, with the hash of its password",
	 "role text key, can_login boolean, is_superuser boolean, member_of set<text>, "
	 "salted_hash text",
	 fill_roles},
	{"system_auth", "role_members", "To whom each role is granted",
	 "role text key, member text asc", fill_members},
	{"system_auth", "role_permissions", "What each role is granted",
	 "role text key, resource text asc, permissions set<text>", fill_grants},
	/* The spelling is Cassandra's. */
	{"system_auth", "resource_role_permissons_index", "Who has grants on each resource",
	 "resource text key, role text asc", fill_grants},
	{"system_auth", "network_permissions", "The data centres that each role may use",
	 "role text key, dcs frozen<set<text>>", fill_datacenters},
	{"system_auth", "cidr_permissions", "Always empty",
	 "role text key, cidr_groups frozen<set<text>>"},
	{"system_auth", "cidr_groups", "Always empty",
	 "cidr_group text key, cidrs frozen<set<frozen<tuple<inet, smallint>>>>"},
	{"system_auth", "identity_to_role", "Always empty", "identity text key, role text"},
	{0},
};
