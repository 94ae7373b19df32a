#include "http/data/call.h"

#include "query/service.h"
#include "runtime/http_server.h"

#define PLACE_WAIT_MAX (10 * SECOND)

bool
data_call_try_hold_much(struct data_call *call)
{
	if (!call->may_hold_much)
		call->may_hold_much = semaphore_try_acquire(&call->service->large_reads, 1);
	return call->may_hold_much;
}

struct error *
data_call_hold_much(struct data_call *call, struct arena *arena)
{
	if (call->may_hold_much)
		return NULL;
	if (!semaphore_acquire_until(&call->service->large_reads, 1,
				     deadline_after(PLACE_WAIT_MAX)))
		return error_new(arena, ERROR_OVERLOADED,
				 "Too many commands hold large documents at once; retry it later");
	/* Another of its fibers may have taken one meanwhile. */
	if (call->may_hold_much)
		semaphore_release(&call->service->large_reads, 1);
	call->may_hold_much = true;
	return NULL;
}

void
data_call_hold_little(struct data_call *call)
{
	if (call->may_hold_much)
		semaphore_release(&call->service->large_reads, 1);
	call->may_hold_much = false;
	call->fetched_bytes = 0;
}

struct error *
data_call_check_client(const struct data_call *call, struct arena *arena)
{
	if (!*call->request.client_has_left && !http_client_has_left(call->exchange))
		return NULL;
	return error_new(arena, ERROR_OVERLOADED,
			 "The search was given up: the node is stopping, or the client has closed "
			 "its connection");
}
