/* role_edits.h: applying edits to the roles of a schema that is in the making. Private. */
#pragma once
#include "base/error.h"
#include "base/reader.h"
#include "schema/role.h"

/** The numbers are stored, and lie apart from those in change.c. */
enum role_edit_kind {
	EDIT_PUT_ROLE = 32,
	EDIT_DROP_ROLE,
	EDIT_PUT_GRANT,
	EDIT_PUT_PROTECTION,
};

/** Where the role or the grant is, or would be put. */
size_t schema_role_place(const struct schema *schema, const char *name);
size_t role_grant_place(const struct role *role, struct resource resource);
void role_unref(const struct role *role);

/** Give the new @schema the roles and the protection of @previous. */
void roles_inherit(struct schema *schema, const struct schema *previous);
/** Apply the edit that follows @kind in @in, or fail @in. */
MUST_USE struct error *roles_apply(struct arena *arena, struct schema *schema, uint8_t kind,
				   struct reader *in);
/** Drop the grants on @resource, and for a keyspace those on all that is in it. */
void roles_forget(struct schema *schema, struct resource resource);
/** As the edits that build them. */
void roles_write(struct buffer *out, const struct schema *schema);
