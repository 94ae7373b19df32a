/* restore_roles.c: a role that exists is left as it is, so nobody's password or rights change. */
#include "coordinator/backup/restore.h"
#include "schema/role.h"

static bool
is_due(const struct schema *schema, const struct role *role)
{
	struct name_list parents = role->definition.member_of;
	for (size_t i = 0; i < parents.count; i++)
		if (schema_role(schema, parents.items[i]) == NULL)
			return false;
	return schema_role(schema, role->definition.name) == NULL;
}

static struct error *
decide(void *context, __attribute__((unused)) struct arena *arena, const struct schema *schema,
       struct buffer *change)
{
	const struct role *role = context;
	if (!is_due(schema, role))
		return NULL;
	schema_put_role(change, &role->definition);
	vec_for_each(grant, &role->grants)
		schema_put_grant(change, role->definition.name, *grant);
	return NULL;
}

struct error *
restore_roles(struct cluster *cluster, struct arena *arena, const struct schema *source,
	      note_vec *notes)
{
	for (size_t i = 0; i < source->role_count; i++) {
		const char *name = source->roles[i]->definition.name;
		if (schema_role(cluster->state->schema, name) != NULL)
			vec_push(arena, notes,
				 arena_printf(arena, "role %s exists, and stays as it is", name));
	}
	if (source->protection.level > cluster->state->schema->protection.level)
		vec_push(arena, notes,
			 "this cluster is more open than the one that was backed up; see --auth");
	/* Each comes after those that it is a member of. */
	for (bool has_advanced = true; has_advanced;) {
		has_advanced = false;
		for (size_t i = 0; i < source->role_count; i++) {
			if (!is_due(cluster->state->schema, source->roles[i]))
				continue;
			TRY(cluster_change_schema(cluster, arena, decide,
						  (void *)source->roles[i]));
			has_advanced = true;
		}
	}
	return NULL;
}
