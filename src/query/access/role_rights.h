/* role_rights.h: who may create, change, grant and list roles. The roles need not exist. */
#pragma once
#include "cql/ast.h"
#include "query/access/access.h"

MUST_USE struct error *authorize_create_role(const struct rights *rights,
					     const struct ast_role *options);
MUST_USE struct error *authorize_alter_role(const struct rights *rights, const char *name,
					    const struct ast_role *options);
/** It takes @permission on the role, and a superuser to @verb one that is a superuser. */
MUST_USE struct error *authorize_on_role(const struct rights *rights, unsigned permission,
					 const char *verb, const char *name);
/** @name is the role after OF, or NULL. */
MUST_USE struct error *authorize_list_roles(const struct rights *rights, const char *name);
MUST_USE struct error *authorize_list_permissions(const struct rights *rights, const char *name);

/** Whether it may see every role, and not only its own. */
bool rights_see_all_roles(const struct rights *rights);
