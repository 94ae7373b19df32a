/* execute.c: running one INSERT, UPDATE or DELETE. */
#include "query/modify/commit.h"

struct error *
modify_execute(const struct statement *statement, struct query_service *service,
	       struct request *request, struct result *result)
{
	const struct modify *modify = container_of(statement, struct modify, statement);
	struct write write = {service, request, .timestamp = NO_TIMESTAMP};
	struct change change;
	TRY(change_bind(&write, modify, request->values, &change));
	if (modify->precondition != PRECONDITION_NONE)
		return commit_conditional(&write, &change, 1, result);
	result->kind = RESULT_VOID;
	return commit_plain(&write, &change, 1, false);
}
