#include "http/monitoring.h"

#include <inttypes.h>

#include "runtime/runtime.h"

struct error *
monitoring_health(struct admin_call *call)
{
	if (call->target->mode == NODE_NORMAL)
		return NULL;
	return error_new(call->arena, ERROR_UNAVAILABLE, "the node is %s",
			 node_mode_name(call->target->mode));
}

struct metric {
	const char *name;
	enum counter_kind kind;
	uint64_t sum;
};

struct metrics {
	struct arena *arena;
	VEC(struct metric) all;
};

static void
add_counters(void *arg)
{
	struct metrics *metrics = arg;
	vec_for_each(counter, &core_counters()->all) {
		size_t index = 0;
		while (index < metrics->all.count &&
		       strcmp(metrics->all.items[index].name, counter->name) != 0)
			index++;
		if (index == metrics->all.count)
			vec_push(metrics->arena, &metrics->all,
				 (struct metric){counter->name, counter->kind});
		metrics->all.items[index].sum += *counter->value;
	}
}

struct error *
monitoring_metrics(struct admin_call *call)
{
	struct metrics metrics = {call->arena};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, add_counters, &metrics);
	call->exchange->content_type = "text/plain; version=0.0.4";
	vec_for_each(metric, &metrics.all)
		buffer_printf(call->out, "# TYPE manto_%s %s\nmanto_%s %" PRIu64 "\n", metric->name,
			      metric->kind == COUNTER_TOTAL ? "counter" : "gauge", metric->name,
			      metric->sum);
	return NULL;
}
