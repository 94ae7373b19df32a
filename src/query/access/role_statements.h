/* role_statements.h: CREATE, ALTER and DROP ROLE, GRANT, REVOKE and LIST. */
#pragma once
#include "query/access/authorize.h"
#include "query/statement.h"

/** Like a schema statement, it is checked when it runs. */
MUST_USE struct error *role_statement_plan(struct planner *planner,
					   const struct ast_statement *syntax,
					   struct statement **statement);

/* The rest is private to role_statements.c, role_changes.c and role_lists.c. */

/** One statement against one version of the schema, which its petition has. Nothing yields. */
struct role_run {
	struct arena *arena;
	struct query_service *service;
	struct caller caller;
	struct petition petition;
	const char *password_hash; /* NULL unless it sets one. */
	struct buffer *change;	   /* Left empty if there is nothing to do. */
	const char *warning;
};

MUST_USE struct error *role_run_change(struct role_run *run);
MUST_USE struct error *role_run_list(struct role_run *run, struct result *result);

/** That of a GRANT, REVOKE or LIST of permissions; else an error that begins with @noun. */
MUST_USE struct error *role_run_resource(const struct role_run *run, const char *noun,
					 struct resource *resource);
