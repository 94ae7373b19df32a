/* admin_node.c: endpoints about this node as a whole. */
#include <inttypes.h>

#include "cluster/cluster.h"
#include "coordinator/lifecycle.h"
#include "http/admin.h"
#include "http/json_writer.h"
#include "runtime/runtime.h"

const char *
node_mode_name(enum node_mode mode)
{
	static const char *const names[] = {"starting", "joining", "normal", "draining", "drained"};
	return names[mode];
}

struct error *
admin_health(struct admin_target *target, struct http_exchange *exchange)
{
	if (target->mode == NODE_NORMAL)
		return NULL;
	return error_new(exchange->arena, ERROR_UNAVAILABLE, "the node is %s",
			 node_mode_name(target->mode));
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
admin_metrics(struct admin_target *target, struct http_exchange *exchange)
{
	(void)target;
	struct metrics metrics = {exchange->arena};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, add_counters, &metrics);
	exchange->content_type = "text/plain; version=0.0.4";
	vec_for_each(metric, &metrics.all)
		buffer_printf(&exchange->response, "# TYPE manto_%s %s\nmanto_%s %" PRIu64 "\n",
			      metric->name, metric->kind == COUNTER_TOTAL ? "counter" : "gauge",
			      metric->name, metric->sum);
	return NULL;
}

struct error *
admin_info(struct admin_target *target, struct http_exchange *exchange)
{
	struct buffer *out = &exchange->response;
	const struct cluster *cluster = target->clusters[0];
	json_open(out, NULL, '{');
	json_add_string(out, "mode", node_mode_name(target->mode));
	json_add_boolean(out, "serving", target->mode == NODE_NORMAL);
	json_add_count(out, "uptime_seconds", (clock_monotonic_ns() - target->started_at) / SECOND);
	json_add_count(out, "memory_bytes", target->memory_bytes);
	json_add_count(out, "shards", core_count());
	json_add_string(out, "datacenter", cluster->config->datacenter);
	json_add_string(out, "rack", cluster->config->rack);
	if (target->mode >= NODE_NORMAL) {
		json_add_count(out, "load_bytes", admin_load_bytes(target, exchange->arena));
		const struct member *self = cluster_member(cluster, cluster->self);
		json_add_string(out, "host_id", uuid_format(self->host_id).text);
		json_add_count(out, "token_count", self->token_count);
	}
	json_close(out, '}');
	return NULL;
}

struct error *
admin_init(struct admin_target *target, struct http_exchange *exchange)
{
	return cluster_init(target->clusters[0], exchange->arena);
}

struct error *
admin_drain(struct admin_target *target, struct http_exchange *exchange)
{
	return target->drain(target, exchange->arena);
}

static void
enable_handoff(void *target)
{
	coordinator_set_handoff(((struct admin_target *)target)->coordinators[core_index()], true);
}

static void
disable_handoff(void *target)
{
	coordinator_set_handoff(((struct admin_target *)target)->coordinators[core_index()], false);
}

struct error *
admin_enable_handoff(struct admin_target *target, struct http_exchange *exchange)
{
	(void)exchange;
	core_call_all(enable_handoff, target);
	return NULL;
}

struct error *
admin_disable_handoff(struct admin_target *target, struct http_exchange *exchange)
{
	(void)exchange;
	core_call_all(disable_handoff, target);
	return NULL;
}
