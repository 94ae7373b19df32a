/* node.c: verbs about this node as a whole. */
#include "cluster/cluster.h"
#include "coordinator/lifecycle.h"
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "runtime/runtime.h"

static struct error *
run_info(struct admin_call *call)
{
	struct buffer *out = call->out;
	const struct cluster *cluster = call->target->clusters[0];
	json_open(out, NULL, '{');
	json_add_string(out, "mode", node_mode_name(call->target->mode));
	json_add_boolean(out, "serving", call->target->mode == NODE_NORMAL);
	json_add_count(out, "uptime_seconds",
		       (clock_monotonic_ns() - call->target->started_at) / SECOND);
	json_add_count(out, "memory_bytes", call->target->memory_bytes);
	json_add_count(out, "shards", core_count());
	json_add_string(out, "datacenter", cluster->config->datacenter);
	json_add_string(out, "rack", cluster->config->rack);
	if (call->target->mode >= NODE_NORMAL) {
		json_add_count(out, "load_bytes", admin_load_bytes(call->target));
		const struct member *self = cluster_member(cluster, cluster->self);
		json_add_string(out, "host_id", uuid_format(self->host_id).text);
		json_add_count(out, "token_count", self->token_count);
	}
	json_close(out, '}');
	return NULL;
}

static struct error *
run_init(struct admin_call *call)
{
	return cluster_init(call->target->clusters[0], call->arena);
}

static struct error *
run_drain(struct admin_call *call)
{
	return call->target->drain(call->target, call->arena);
}

static struct error *
run_reload_tls(struct admin_call *call)
{
	return call->target->reload_tls(call->target->tls_context, call->arena);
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

static struct error *
run_enable_handoff(struct admin_call *call)
{
	core_call_all(enable_handoff, call->target);
	return NULL;
}

static struct error *
run_disable_handoff(struct admin_call *call)
{
	core_call_all(disable_handoff, call->target);
	return NULL;
}

static void
report_info(struct arena *arena, const struct json *answer)
{
	static const struct report_field fields[] = {
		{"ID", "host_id", report_text},
		{"Mode", "mode", report_text},
		{"Gossip active", "serving", report_text},
		{"Native Transport active", "serving", report_text},
		{"Load", "load_bytes", report_bytes},
		{"Uptime (seconds)", "uptime_seconds", report_text},
		{"Memory", "memory_bytes", report_bytes},
		{"Shards", "shards", report_text},
		{"Data Center", "datacenter", report_text},
		{"Rack", "rack", report_text},
		{"Tokens", "token_count", report_text},
	};
	report_fields(arena, answer, "", 23, fields, ARRAY_SIZE(fields));
}

const struct admin_verb verb_info = {
	.name = "info",
	.help = "this node",
	.while_joining = true,
	.access = ADMIN_READ,
	.run = run_info,
	.report = report_info,
};

const struct admin_verb verb_init = {
	.name = "init",
	.help = "make a node that waits for its seeds found the cluster",
	.changes = true,
	.while_joining = true,
	.access = ADMIN_OPERATE,
	.run = run_init,
};

const struct admin_verb verb_drain = {
	.name = "drain",
	.help = "stop serving and flush, ahead of a restart",
	.changes = true,
	.access = ADMIN_OPERATE,
	.run = run_drain,
};

const struct admin_verb verb_reloadssl = {
	.name = "reloadssl",
	.help = "read the TLS certificates again now",
	.access = ADMIN_OPERATE,
	.changes = true,
	.while_joining = true,
	.run = run_reload_tls,
};

const struct admin_verb verb_enablehandoff = {
	.name = "enablehandoff",
	.help = "keep hints for replicas that miss writes",
	.changes = true,
	.access = ADMIN_OPERATE,
	.run = run_enable_handoff,
};

const struct admin_verb verb_disablehandoff = {
	.name = "disablehandoff",
	.help = "keep no more hints",
	.changes = true,
	.access = ADMIN_OPERATE,
	.run = run_disable_handoff,
};
