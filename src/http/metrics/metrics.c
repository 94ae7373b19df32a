#include "http/metrics/metrics.h"

#include "cluster/cluster.h"
#include "http/metrics/exposition.h"
#include "query/monitor/survey.h"
#include "runtime/counter_totals.h"
#include "runtime/runtime.h"

static void
put_gauge(struct buffer *out, const char *name, const char *help, uint64_t value)
{
	metric_declare(out, name, "gauge", help);
	metric_put(out, name, "", value);
}

static void
put_node(struct admin_call *call)
{
	const struct admin_target *target = call->target;
	const struct cluster_config *config = target->clusters[0]->config;
	struct buffer *out = call->out;
	const char *labels = metric_label(call->arena, "", "cluster_name", config->cluster_name);
	labels = metric_label(call->arena, labels, "datacenter", config->datacenter);
	metric_declare(out, "node_info", "gauge", "Always 1. The labels say where the node is.");
	metric_put(out, "node_info", metric_label(call->arena, labels, "rack", config->rack), 1);
	put_gauge(out, "ready", "1 while the node serves clients.", target->mode == NODE_NORMAL);
	put_gauge(out, "uptime_seconds", "Since the process started.",
		  (clock_monotonic_ns() - target->started_at) / SECOND);
	put_gauge(out, "shards", "Threads that serve requests.", core_count());
	put_gauge(out, "memory_limit_bytes", "The --memory setting.", target->memory_bytes);
}

static void
put_members(struct admin_call *call)
{
	const struct cluster *cluster = call->target->clusters[0];
	const struct ring *ring = cluster->state->ring;
	uint64_t up = 0, down = 0;
	for (size_t node = 0; node < ring->member_count; node++) {
		if (ring->members[node].state != MEMBER_REMOVED)
			++*(cluster->peers[node].alive ? &up : &down);
	}
	put_gauge(call->out, "nodes_up", "Members that this node can reach, with itself.", up);
	put_gauge(call->out, "nodes_down", "Members that this node takes to be down.", down);
}

static void
put_counters(struct admin_call *call)
{
	counter_totals totals = counter_totals_gather(call->arena);
	vec_for_each(total, &totals) {
		bool grows = total->kind == COUNTER_TOTAL;
		const char *name =
			arena_printf(call->arena, "%s%s", total->name, grows ? "_total" : "");
		metric_declare(call->out, name, grows ? "counter" : "gauge",
			       counter_help(total->name));
		metric_put(call->out, name, "", total->sum);
	}
}

static void
put_latencies(struct admin_call *call)
{
	static const char name[] = "request_duration_seconds";
	struct latencies latencies;
	survey_latencies(call->target->services, NULL, &latencies);
	metric_declare(call->out, name, "histogram",
		       "Statements and Data API commands that this node coordinated.");
	for (size_t kind = 0; kind < REQUEST_KINDS; kind++)
		metric_put_durations(call->out, name,
				     metric_label(call->arena, "", "kind", request_kind_name(kind)),
				     &latencies.nanoseconds[kind], 1);
}

struct error *
metrics_serve(struct admin_call *call)
{
	call->exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
	put_node(call);
	put_counters(call);
	if (call->target->mode < NODE_NORMAL)
		return NULL;
	put_members(call);
	put_latencies(call);
	metrics_put_tables(call);
	return NULL;
}
