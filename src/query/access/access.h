/* access.h: whether a caller may do something, by the shard's present schema. Nothing yields. */
#pragma once
#include "base/error.h"
#include "query/access/caller.h"
#include "schema/role.h"

struct cluster;

#define error_unauthorized(arena, ...) error_new(arena, ERROR_UNAUTHORIZED, __VA_ARGS__)

/** A caller's standing under one schema. It borrows that, so it does not outlast a yield. */
struct rights {
	struct arena *arena;
	const struct schema *schema;
	const char *name;
	role_vec roles;	      /* Its own, then those it inherits. None if it is not a role. */
	bool is_superuser;    /* By itself or by inheritance. */
	bool has_every_grant; /* It is a superuser, or permissions are not in force. */
};

/** Unauthorized unless @caller may use this node at all. @schema is usually the present one. */
MUST_USE struct error *rights_find(const struct cluster *cluster, const struct schema *schema,
				   struct arena *arena, struct caller caller,
				   struct rights *rights);
/** Those on @resource and on its parents. */
unsigned rights_on(const struct rights *rights, struct resource resource);
/** Unauthorized unless it has all of @permissions. */
MUST_USE struct error *rights_require(const struct rights *rights, unsigned permissions,
				      struct resource resource);
/** Whether @role is a superuser, by itself or by inheritance. */
bool role_is_superuser(struct arena *arena, const struct schema *schema, const struct role *role);

/* For work that does not go through query_execute(), which checks plans by itself. */

/** With no @permissions, only that the caller may use this node. */
MUST_USE struct error *access_check(const struct cluster *cluster, struct arena *arena,
				    struct caller caller, unsigned permissions,
				    struct resource resource);
/** The same for the rows of @table. As no mask is applied, SELECT may also take UNMASK. */
MUST_USE struct error *access_check_table(const struct cluster *cluster, struct arena *arena,
					  struct caller caller, unsigned permissions,
					  const struct table *table);
/** Whether one of @tables has a mask that @caller may not see behind. */
bool access_meets_mask(const struct cluster *cluster, struct arena *arena, struct caller caller,
		       const struct table *const *tables, size_t count);
/** Append to @change, which creates @resource, the edits that give its creator all on it. */
void access_grant_to_creator(struct buffer *change, const struct schema *schema,
			     struct caller creator, struct resource resource);

bool table_has_masks(const struct table *table);
