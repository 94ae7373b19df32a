#include "http/probes.h"

#include "http/json_writer.h"
#include "runtime/runtime.h"

static struct error *
answer_with_mode(struct admin_call *call, bool is_good)
{
	const char *mode = node_mode_name(call->target->mode);
	if (!is_good)
		return error_new(call->arena, ERROR_UNAVAILABLE, "the node is %s", mode);
	json_open(call->out, NULL, '{');
	json_add_string(call->out, "mode", mode);
	json_close(call->out, '}');
	return NULL;
}

static void
do_nothing(void *unused)
{
	(void)unused;
}

struct error *
probe_health(struct admin_call *call)
{
	/* If any shard is stuck, the probe gets no answer. */
	core_call_all(do_nothing, NULL);
	return answer_with_mode(call, call->target->mode < NODE_DRAINED);
}

struct error *
probe_readiness(struct admin_call *call)
{
	return answer_with_mode(call, call->target->mode == NODE_NORMAL);
}
