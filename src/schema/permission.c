#include "schema/permission.h"

enum {
	OWNING = PERMISSION_ALTER | PERMISSION_DROP | PERMISSION_AUTHORIZE,
	ON_TABLE = OWNING | PERMISSION_SELECT | PERMISSION_MODIFY | PERMISSION_UNMASK |
		   PERMISSION_SELECT_MASKED,
	ON_TABLES = ON_TABLE | PERMISSION_CREATE,
	ON_ROLE = OWNING | PERMISSION_DESCRIBE,
	ON_ROLES = ON_ROLE | PERMISSION_CREATE,
	ON_FUNCTIONS = OWNING | PERMISSION_CREATE | PERMISSION_EXECUTE,
	ON_MBEANS = PERMISSION_SELECT | PERMISSION_MODIFY | PERMISSION_AUTHORIZE |
		    PERMISSION_DESCRIBE | PERMISSION_EXECUTE,
};

static const struct {
	const char *root;
	const char *noun;
	unsigned permissions;
	enum resource_kind parent; /* Itself at a root. */
} kinds[RESOURCE_KIND_COUNT] = {
	[RESOURCE_ALL_KEYSPACES] = {"data", "all keyspaces", ON_TABLES, RESOURCE_ALL_KEYSPACES},
	[RESOURCE_KEYSPACE] = {"data", "keyspace ", ON_TABLES, RESOURCE_ALL_KEYSPACES},
	[RESOURCE_TABLES_IN] = {"data", "all tables in ", ON_TABLES, RESOURCE_KEYSPACE},
	[RESOURCE_TABLE] = {"data", "table ", ON_TABLE, RESOURCE_TABLES_IN},
	[RESOURCE_ALL_ROLES] = {"roles", "all roles", ON_ROLES, RESOURCE_ALL_ROLES},
	[RESOURCE_ROLE] = {"roles", "role ", ON_ROLE, RESOURCE_ALL_ROLES},
	[RESOURCE_ALL_FUNCTIONS] = {"functions", "all functions", ON_FUNCTIONS,
				    RESOURCE_ALL_FUNCTIONS},
	[RESOURCE_FUNCTIONS_IN] = {"functions", "all functions in ", ON_FUNCTIONS,
				   RESOURCE_ALL_FUNCTIONS},
	[RESOURCE_ALL_MBEANS] = {"mbean", "all mbeans", ON_MBEANS, RESOURCE_ALL_MBEANS},
};

const char *
permission_name(unsigned permission)
{
	static const char *const names[] = {"CREATE", "ALTER",	      "DROP",	  "SELECT",
					    "MODIFY", "AUTHORIZE",    "DESCRIBE", "EXECUTE",
					    "UNMASK", "SELECT_MASKED"};
	ASSERT((permission & PERMISSIONS_ALL) != 0);
	return names[__builtin_ctz(permission)];
}

bool
resource_has_keyspace(enum resource_kind kind)
{
	return kinds[kind].parent != kind && kind != RESOURCE_ROLE;
}

bool
resource_has_name(enum resource_kind kind)
{
	return kind == RESOURCE_TABLE || kind == RESOURCE_ROLE;
}

unsigned
resource_permissions(enum resource_kind kind)
{
	return kinds[kind].permissions;
}

bool
resource_ascend(struct resource *resource)
{
	enum resource_kind parent = kinds[resource->kind].parent;
	if (parent == resource->kind)
		return false;
	*resource = (struct resource){parent,
				      resource_has_keyspace(parent) ? resource->keyspace : NULL};
	return true;
}

int
resource_compare(struct resource a, struct resource b)
{
	return COMPARE(a.kind, b.kind) ?: strcmp(a.keyspace ?: "", b.keyspace ?: "")
					       ?: strcmp(a.name ?: "", b.name ?: "");
}

const char *
resource_path(struct arena *arena, struct resource resource)
{
	const char *name = resource.kind == RESOURCE_TABLES_IN ? "*" : resource.name;
	return arena_printf(arena, "%s%s%s%s%s", kinds[resource.kind].root,
			    resource.keyspace ? "/" : "", resource.keyspace ?: "", name ? "/" : "",
			    name ?: "");
}

const char *
resource_label(struct arena *arena, struct resource resource)
{
	return arena_printf(arena, "<%s%s%s%s>", kinds[resource.kind].noun, resource.keyspace ?: "",
			    resource.kind == RESOURCE_TABLE ? "." : "", resource.name ?: "");
}
