/* execute.c: matching a request's values to a statement's variables, and running it. */
#include "base/hash_map.h"
#include "query/access/guard.h"
#include "query/monitor/monitor.h"
#include "query/statement.h"
#include "runtime/trace.h"

/* Of values that share a name, the first counts. A name may serve several markers. */
static NOINLINE struct error *
order_named_values(struct request *request, struct column_specs variables)
{
	SCOPED(hash_map_free) struct hash_map by_name = {0};
	for (size_t i = request->value_count; i-- > 0;)
		hash_map_put(&by_name, request->names[i], (void *)&request->values[i]);

	struct slice *ordered = arena_array(request->arena, struct slice, variables.count);
	for (size_t i = 0; i < variables.count; i++) {
		const char *name = variables.items[i].name;
		const struct slice *value = hash_map_get(&by_name, slice_of_string(name));
		if (value == NULL)
			return error_invalid(
				request->arena,
				"Invalid amount of bind variables: no value is named %s", name);
		ordered[i] = *value;
	}
	request->values = ordered;
	request->value_count = variables.count;
	request->names = NULL;
	return NULL;
}

struct error *
query_execute(struct query_service *service, struct request *request,
	      const struct prepared *prepared, struct result *result)
{
	if (unlikely(request->names != NULL))
		TRY(order_named_values(request, prepared->variables));
	if (unlikely(request->value_count != prepared->variables.count))
		return error_invalid(request->arena,
				     "Invalid amount of bind variables: there were %zu markers(?) "
				     "in CQL but %zu bound variables",
				     prepared->variables.count, request->value_count);
	TRACE("Executing statement at %s", consistency_name(request->consistency));
	struct plan *plan = plan_of(prepared);
	struct stopwatch watch = monitor_begin(service->monitor);
	struct error *error = likely(guard_has_cleared(service, plan, request->caller))
				      ? prepared->statement->execute(prepared->statement, service,
								     request, result)
				      : guard_execute(service, request, plan, result);
	if (unlikely(error != NULL || !monitor_record_quickly(service->monitor, watch, plan)))
		monitor_record_plan(service->monitor, watch, plan, request, error);
	return error;
}
