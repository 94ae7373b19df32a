/* role.h: who may log in and what they may do. Part of a schema, and as immutable. */
#pragma once
#include "base/buffer.h"
#include "base/vec.h"
#include "schema/permission.h"
#include "schema/schema.h"

struct grant {
	struct resource resource;
	unsigned permissions; /* Never none. */
};

struct name_list {
	const char *const *items; /* Ascending. */
	size_t count;
};

/** What CREATE ROLE, ALTER ROLE and the granting of roles set. */
struct role_definition {
	const char *name;
	const char *password_hash; /* Empty if it has none. */
	bool is_superuser;
	bool can_login;
	struct name_list member_of;
	struct name_list datacenters; /* None means all. */
};

/** Shared by the schemas in which it did not change. */
struct role {
	size_t references;
	struct arena arena;

	/* No other role ever gets it, not even a later one of the same name. */
	uint64_t id;
	struct role_definition definition;
	VEC(struct grant) grants; /* By resource. */
};

/** NULL if there is none. */
const struct role *schema_role(const struct schema *schema, const char *name);
/** What @role itself was granted on exactly @resource. */
unsigned role_permissions_on(const struct role *role, struct resource resource);

typedef VEC(const struct role *) role_vec;

/** @role, then all that it inherits from, once each. */
role_vec role_lineage(struct arena *arena, const struct schema *schema, const struct role *role);

bool name_list_has(struct name_list list, const char *name);
/** These two borrow the names. */
struct name_list name_list_with(struct arena *arena, struct name_list list, const char *name);
struct name_list name_list_without(struct arena *arena, struct name_list list, const char *name);

/* Edits, as in change.h. Dropping a keyspace, a table or a role also drops the grants on it. */

/** A role that exists keeps its id and its grants. */
void schema_put_role(struct buffer *change, const struct role_definition *definition);
/** Its members lose it. */
void schema_drop_role(struct buffer *change, const char *name);
/** Replace what @role has on the resource; the grant may be of no permissions. */
void schema_put_grant(struct buffer *change, const char *role, struct grant grant);
void schema_put_protection(struct buffer *change, const struct protection *protection);
