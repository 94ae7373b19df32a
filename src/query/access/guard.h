/* guard.h: what stands between a request and its plan. */
#pragma once
#include "cluster/cluster.h"
#include "query/plan.h"
#include "query/service.h"

/**
 * Whether @caller was allowed to run @plan, as it is, under the present schema. Any GRANT, REVOKE
 * or change of a role makes a new schema, so nothing has to be told of it.
 */
static inline bool
guard_has_cleared(const struct query_service *service, const struct plan *plan,
		  struct caller caller)
{
	const struct clearance *clearance = &plan->clearances[caller.role % PLAN_CLEARANCES];
	return clearance->role == caller.role &&
	       clearance->position == service->cluster->state->schema->position;
}

/** Refuse @plan unless the request's caller may run it. May set the request's is_masked. */
MUST_USE struct error *guard_admit(struct query_service *service, struct request *request,
				   struct plan *plan);
/** Admit it, run it behind its masks if need be, and audit it if it is of such a kind. Yields. */
MUST_USE struct error *guard_execute(struct query_service *service, struct request *request,
				     struct plan *plan, struct result *result);

/** What the audit log shows of @text, which was parsed to @syntax; NULL if it is not audited. */
const char *guard_audit_text(struct arena *arena, const struct ast_statement *syntax,
			     struct slice text);
