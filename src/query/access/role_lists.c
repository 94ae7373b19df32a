/* role_lists.c: LIST ROLES, LIST USERS and LIST PERMISSIONS. */
#include "query/access/role_rights.h"
#include "query/access/role_statements.h"
#include "types/composite.h"
#include "types/type.h"
#include "types/value.h"

struct listing {
	struct arena *arena;
	const struct schema *schema;
	const char *table;
	VEC(struct column_spec) columns;
	struct buffer rows;
	uint32_t count;
};

static void
add_column(struct listing *listing, const char *name, const struct type *type)
{
	vec_push(listing->arena, &listing->columns,
		 (struct column_spec){"system_auth", listing->table, name, type});
}

static void
put_text(struct listing *listing, const char *text)
{
	result_put_value(&listing->rows, slice_of_string(text));
}

static int
compare_roles(const void *a, const void *b)
{
	return strcmp((*(const struct role *const *)a)->definition.name,
		      (*(const struct role *const *)b)->definition.name);
}

/* By name: @role and those granted to it, or without a @role all. */
static role_vec
choose_roles(const struct listing *listing, const struct role *role, bool is_recursive)
{
	role_vec chosen = {0};
	if (role == NULL) {
		for (size_t i = 0; i < listing->schema->role_count; i++)
			vec_push(listing->arena, &chosen, listing->schema->roles[i]);
		return chosen;
	}
	chosen = role_lineage(listing->arena, listing->schema, role);
	if (!is_recursive)
		chosen.count = MIN(chosen.count, 1 + role->definition.member_of.count);
	qsort((void *)chosen.items, chosen.count, sizeof(void *), compare_roles);
	return chosen;
}

static const char *
datacenters_of(const struct listing *listing, const struct role *role)
{
	struct name_list names = role->definition.datacenters;
	if (!role->definition.can_login)
		return "n/a";
	if (names.count == 0 || role_is_superuser(listing->arena, listing->schema, role))
		return "ALL";
	struct buffer text = buffer_in(listing->arena);
	for (size_t i = 0; i < names.count; i++)
		buffer_printf(&text, "%s%s", i ? ", " : "", names.items[i]);
	return buffer_string(&text);
}

static void
list_roles(struct listing *listing, const role_vec *roles)
{
	const struct type *text = type_native(TYPE_TEXT), *boolean = type_native(TYPE_BOOLEAN);
	const struct type *options = type_map(listing->arena, text, text, true);
	listing->table = "roles";
	add_column(listing, "role", text);
	add_column(listing, "super", boolean);
	add_column(listing, "login", boolean);
	add_column(listing, "options", options);
	add_column(listing, "datacenters", text);
	vec_for_each(role, roles) {
		const struct role_definition *definition = &(*role)->definition;
		put_text(listing, definition->name);
		result_put_value(&listing->rows, value_of_boolean(definition->is_superuser));
		result_put_value(&listing->rows, value_of_boolean(definition->can_login));
		result_put_value(&listing->rows, composite_build(listing->arena, options, NULL, 0));
		put_text(listing, datacenters_of(listing, *role));
		listing->count++;
	}
}

static void
list_users(struct listing *listing, const role_vec *roles)
{
	listing->table = "users";
	add_column(listing, "name", type_native(TYPE_TEXT));
	add_column(listing, "super", type_native(TYPE_BOOLEAN));
	add_column(listing, "datacenters", type_native(TYPE_TEXT));
	vec_for_each(role, roles) {
		if (!(*role)->definition.can_login)
			continue;
		bool is_superuser = role_is_superuser(listing->arena, listing->schema, *role);
		put_text(listing, (*role)->definition.name);
		result_put_value(&listing->rows, value_of_boolean(is_superuser));
		put_text(listing, datacenters_of(listing, *role));
		listing->count++;
	}
}

static bool
is_asked_for(const struct ast_grant *list, struct resource asked, struct resource granted)
{
	if (!list->has_resource)
		return true;
	while (resource_compare(asked, granted) != 0)
		if (!list->is_recursive || !resource_ascend(&asked))
			return false;
	return true;
}

struct listed_grant {
	const char *path;
	struct grant grant;
};

static int
compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct listed_grant *)a)->path,
		      ((const struct listed_grant *)b)->path);
}

static void
list_grants_of(struct listing *listing, const struct role *role, const struct ast_grant *list,
	       struct resource asked)
{
	struct arena *arena = listing->arena;
	VEC(struct listed_grant) grants = {0};
	vec_for_each(grant, &role->grants)
		if (is_asked_for(list, asked, grant->resource))
			vec_push(arena, &grants,
				 (struct listed_grant){resource_path(arena, grant->resource),
						       *grant});
	if (grants.count > 1)
		qsort(grants.items, grants.count, sizeof(*grants.items), compare_paths);
	vec_for_each(listed, &grants) {
		const char *label = resource_label(arena, listed->grant.resource);
		permission_for_each(permission, listed->grant.permissions & list->permissions) {
			put_text(listing, role->definition.name);
			put_text(listing, role->definition.name);
			put_text(listing, label);
			put_text(listing, permission_name(permission));
			listing->count++;
		}
	}
}

static struct error *
list_permissions(struct listing *listing, const struct role_run *run, const struct role *of)
{
	static const char *const names[] = {"role", "username", "resource", "permission"};
	struct resource asked;
	TRY(role_run_resource(run, "", &asked));
	if (listing->schema->protection.level < PROTECTION_PERMISSIONS)
		return error_invalid(
			run->arena,
			"LIST PERMISSIONS operation is not supported by AllowAllAuthorizer");
	listing->table = "permissions";
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		add_column(listing, names[i], type_native(TYPE_TEXT));
	role_vec roles = choose_roles(listing, of, true);
	vec_for_each(role, &roles)
		list_grants_of(listing, *role, &run->petition.syntax->grant, asked);
	return NULL;
}

struct error *
role_run_list(struct role_run *run, struct result *result)
{
	const struct ast_statement *syntax = run->petition.syntax;
	const struct rights *rights = &run->petition.rights;
	struct listing listing = {run->arena, rights->schema, .rows = buffer_in(run->arena)};
	const char *name = syntax->name.name;
	const struct role *of = name ? schema_role(rights->schema, name) : NULL;
	if (name != NULL && of == NULL)
		return error_invalid(run->arena, "<role %s> doesn't exist", name);
	if (syntax->kind == AST_LIST_PERMISSIONS) {
		TRY(list_permissions(&listing, run, of));
	} else {
		if (of == NULL && !rights_see_all_roles(rights))
			of = rights->roles.items[0];
		role_vec roles = choose_roles(&listing, of, syntax->grant.is_recursive);
		(syntax->kind == AST_LIST_ROLES ? list_roles : list_users)(&listing, &roles);
	}
	if (listing.count > 0)
		*result = (struct result){RESULT_ROWS,
					  {listing.columns.items, listing.columns.count},
					  listing.count,
					  buffer_slice(&listing.rows)};
	return NULL;
}
