#include "schema/role_edits.h"

#include "base/text_codec.h"

static void
put_names(struct buffer *out, struct name_list names)
{
	buffer_put_varint(out, names.count);
	for (size_t i = 0; i < names.count; i++)
		buffer_put_text(out, names.items[i]);
}

static struct name_list
read_names(struct reader *in, struct arena *arena)
{
	size_t count = reader_count(in);
	const char **items = arena_array(arena, const char *, count);
	for (size_t i = 0; i < count; i++)
		items[i] = reader_text(in, arena);
	return (struct name_list){items, count};
}

/* An @id of 0 leaves it to the log. */
static void
put_role_edit(struct buffer *change, const struct role_definition *definition, uint64_t id)
{
	buffer_put_u8(change, EDIT_PUT_ROLE);
	buffer_put_varint(change, id);
	buffer_put_text(change, definition->name);
	buffer_put_text(change, definition->password_hash);
	buffer_put_u8(change, definition->is_superuser);
	buffer_put_u8(change, definition->can_login);
	put_names(change, definition->member_of);
	put_names(change, definition->datacenters);
}

void
schema_put_role(struct buffer *change, const struct role_definition *definition)
{
	put_role_edit(change, definition, 0);
}

void
schema_drop_role(struct buffer *change, const char *name)
{
	buffer_put_u8(change, EDIT_DROP_ROLE);
	buffer_put_text(change, name);
}

void
schema_put_grant(struct buffer *change, const char *role, struct grant grant)
{
	buffer_put_u8(change, EDIT_PUT_GRANT);
	buffer_put_text(change, role);
	buffer_put_u8(change, (uint8_t)grant.resource.kind);
	if (resource_has_keyspace(grant.resource.kind))
		buffer_put_text(change, grant.resource.keyspace);
	if (resource_has_name(grant.resource.kind))
		buffer_put_text(change, grant.resource.name);
	buffer_put_varint(change, grant.permissions);
}

void
schema_put_protection(struct buffer *change, const struct protection *protection)
{
	buffer_put_u8(change, EDIT_PUT_PROTECTION);
	buffer_put_u8(change, (uint8_t)protection->level);
	buffer_put(change, slice_of(protection->key, sizeof(protection->key)));
}

void
roles_write(struct buffer *out, const struct schema *schema)
{
	if (schema->protection.level != PROTECTION_NONE)
		schema_put_protection(out, &schema->protection);
	for (size_t i = 0; i < schema->role_count; i++) {
		const struct role *role = schema->roles[i];
		put_role_edit(out, &role->definition, role->id);
		vec_for_each(grant, &role->grants)
			schema_put_grant(out, role->definition.name, *grant);
	}
}

void
roles_inherit(struct schema *schema, const struct schema *previous)
{
	schema->protection = previous->protection;
	schema->roles = xcalloc(previous->role_count + 1, sizeof(void *));
	for (size_t i = 0; i < previous->role_count; i++) {
		((struct role *)previous->roles[i])->references++;
		schema->roles[schema->role_count++] = previous->roles[i];
	}
}

static struct name_list
copy_names(struct arena *arena, struct name_list names)
{
	const char **items = arena_array(arena, const char *, names.count);
	for (size_t i = 0; i < names.count; i++)
		items[i] = arena_strdup(arena, names.items[i]);
	return (struct name_list){items, names.count};
}

static void
define(struct role *role, struct role_definition definition)
{
	definition.name = arena_strdup(&role->arena, definition.name);
	definition.password_hash = arena_strdup(&role->arena, definition.password_hash);
	definition.member_of = copy_names(&role->arena, definition.member_of);
	definition.datacenters = copy_names(&role->arena, definition.datacenters);
	role->definition = definition;
}

static struct role *
role_new(uint64_t id, struct role_definition definition)
{
	struct role *role = xcalloc(1, sizeof(*role));
	role->references = 1;
	role->id = id;
	define(role, definition);
	return role;
}

static void
insert_grant(struct role *role, size_t at, struct grant grant)
{
	struct resource *resource = &grant.resource;
	if (resource->keyspace != NULL)
		resource->keyspace = arena_strdup(&role->arena, resource->keyspace);
	if (resource->name != NULL)
		resource->name = arena_strdup(&role->arena, resource->name);
	vec_push(&role->arena, &role->grants, grant);
	struct grant *place = &role->grants.items[at];
	memmove(place + 1, place, (role->grants.count - 1 - at) * sizeof(*place));
	*place = grant;
}

/* The role in place @at, copied first if another schema has it too. */
static struct role *
open_role(struct schema *schema, size_t at)
{
	const struct role *shared = schema->roles[at];
	if (shared->references == 1)
		return (struct role *)shared;
	struct role *role = role_new(shared->id, shared->definition);
	vec_for_each(grant, &shared->grants)
		insert_grant(role, role->grants.count, *grant);
	schema->roles[at] = role;
	role_unref(shared);
	return role;
}

static bool
goes_with(struct resource granted, struct resource dropped)
{
	if (dropped.kind != RESOURCE_KEYSPACE)
		return resource_compare(granted, dropped) == 0;
	return granted.keyspace != NULL && strcmp(granted.keyspace, dropped.keyspace) == 0;
}

void
roles_forget(struct schema *schema, struct resource resource)
{
	for (size_t i = 0; i < schema->role_count; i++)
		for (size_t at = schema->roles[i]->grants.count; at-- > 0;) {
			if (!goes_with(schema->roles[i]->grants.items[at].resource, resource))
				continue;
			struct role *role = open_role(schema, i);
			vec_remove(&role->grants, at);
		}
}

/* The log position, and above it a count of the roles that this change has made before. */
static uint64_t
new_role_id(const struct schema *schema)
{
	const uint64_t step = UINT64_C(1) << 40;
	uint64_t id = schema->position;
	for (size_t i = 0; i < schema->role_count; i++)
		if (schema->roles[i]->id % step == schema->position)
			id = MAX(id, schema->roles[i]->id + step);
	return id;
}

static void
put_role(struct arena *arena, struct schema *schema, struct reader *in)
{
	uint64_t id = reader_varint(in) ?: new_role_id(schema);
	struct role_definition definition = {.name = reader_text(in, arena)};
	definition.password_hash = reader_text(in, arena);
	definition.is_superuser = reader_u8(in);
	definition.can_login = reader_u8(in);
	definition.member_of = read_names(in, arena);
	definition.datacenters = read_names(in, arena);
	size_t at = schema_role_place(schema, definition.name);
	if (schema_role(schema, definition.name) != NULL) {
		define(open_role(schema, at), definition);
		return;
	}
	schema->roles = xrealloc((void *)schema->roles, (schema->role_count + 1) * sizeof(void *));
	memmove((void *)&schema->roles[at + 1], (void *)&schema->roles[at],
		(schema->role_count++ - at) * sizeof(void *));
	schema->roles[at] = role_new(id, definition);
}

static struct error *
find_role(struct arena *arena, const struct schema *schema, const char *name, size_t *at)
{
	*at = schema_role_place(schema, name);
	return schema_role(schema, name) ? NULL
					 : error_invalid(arena, "Role %s doesn't exist", name);
}

static struct error *
drop_role(struct arena *arena, struct schema *schema, struct reader *in)
{
	const char *name = reader_text(in, arena);
	size_t at;
	TRY(find_role(arena, schema, name, &at));
	role_unref(schema->roles[at]);
	memmove((void *)&schema->roles[at], (void *)&schema->roles[at + 1],
		(--schema->role_count - at) * sizeof(void *));
	roles_forget(schema, resource_role(name));
	for (size_t i = 0; i < schema->role_count; i++) {
		if (!name_list_has(schema->roles[i]->definition.member_of, name))
			continue;
		struct role *member = open_role(schema, i);
		member->definition.member_of =
			name_list_without(&member->arena, member->definition.member_of, name);
	}
	return NULL;
}

static struct error *
put_grant(struct arena *arena, struct schema *schema, struct reader *in)
{
	const char *name = reader_text(in, arena);
	struct grant grant = {.resource.kind = reader_u8(in)};
	if (grant.resource.kind >= RESOURCE_KIND_COUNT) {
		reader_fail(in);
		return NULL;
	}
	if (resource_has_keyspace(grant.resource.kind))
		grant.resource.keyspace = reader_text(in, arena);
	if (resource_has_name(grant.resource.kind))
		grant.resource.name = reader_text(in, arena);
	grant.permissions = (unsigned)(reader_varint(in) & PERMISSIONS_ALL);

	size_t at;
	TRY(find_role(arena, schema, name, &at));
	struct role *role = open_role(schema, at);
	at = role_grant_place(role, grant.resource);
	if (role_permissions_on(role, grant.resource) != 0)
		vec_remove(&role->grants, at);
	if (grant.permissions != 0)
		insert_grant(role, at, grant);
	return NULL;
}

static void
put_protection(struct protection *protection, struct reader *in)
{
	protection->level = reader_u8(in);
	slice_store(protection->key, reader_bytes(in, sizeof(protection->key)));
	if (protection->level > PROTECTION_PERMISSIONS)
		reader_fail(in);
}

struct error *
roles_apply(struct arena *arena, struct schema *schema, uint8_t kind, struct reader *in)
{
	switch (kind) {
	case EDIT_PUT_ROLE:
		put_role(arena, schema, in);
		return NULL;
	case EDIT_DROP_ROLE:
		return drop_role(arena, schema, in);
	case EDIT_PUT_GRANT:
		return put_grant(arena, schema, in);
	case EDIT_PUT_PROTECTION:
		put_protection(&schema->protection, in);
		return NULL;
	default:
		reader_fail(in);
		return NULL;
	}
}
